"""Reading a request: its scheduler, its address under the mount prefix, and its values."""

import re
from urllib.parse import quote, urlencode

from starlette.requests import Request

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import shown
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade

MAX_NUMBER = 1_000_000_000


def scheduler_of(request: Request) -> Scheduler:
    scheduler: Scheduler = request.state.scheduler
    return scheduler


def facade_of(request: Request) -> Facade:
    return Facade(scheduler_of(request))


def prefix(request: Request) -> str:
    """Percent-encoded, with no slash at its end."""
    return quote(request.scope["whenabouts.root"])


def own_path(request: Request) -> str:
    """The path without the mount prefix."""
    path: str = request.scope["path"]
    root = request.scope["whenabouts.root"]
    if f"{path}/".startswith(f"{root}/"):
        path = path.removeprefix(root)
    return path or "/"


def is_for_programs(request: Request) -> bool:
    return f"{own_path(request)}/".startswith(("/api/", "/metrics/"))


def query_without(request: Request, name: str) -> str:
    return urlencode(
        [(key, value) for key, value in request.query_params.multi_items() if key != name]
    )


def address_without_token(request: Request) -> str:
    """Always on this site: a browser would read a leading `//` as another host."""
    query = query_without(request, "token")
    path = quote(own_path(request).lstrip("/"))
    return f"{prefix(request)}/{path}{'?' if query else ''}{query}"


def field(request: Request, name: str) -> str:
    return str(request.state.form.get(name, [""])[0])


def whole_number(name: str, value: object, least: int = 1, most: int = MAX_NUMBER) -> int:
    text = str(value).strip() if isinstance(value, str | int) else ""
    if re.fullmatch(r"[0-9]{1,19}", text) and least <= int(text) <= most:
        return int(text)
    raise ScheduleError(
        Message("api.bad_number", name=name, value=shown(value), least=least, most=most)
    )


def chosen_action(request: Request, choices: tuple[str, ...]) -> str:
    if (action := field(request, "action")) not in choices:
        raise ScheduleError(Message("web.bad_action", value=shown(action), choices=choices))
    return action
