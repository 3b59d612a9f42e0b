"""Reading the values of a form or a query."""

import re

from starlette.requests import Request

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import shown

LARGEST_NUMBER = 1_000_000_000


def field(request: Request, name: str) -> str:
    return str(request.state.form.get(name, [""])[0])


def whole_number(name: str, value: object, least: int = 1, most: int = LARGEST_NUMBER) -> int:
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
