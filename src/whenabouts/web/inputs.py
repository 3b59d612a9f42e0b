"""Reading a page's form and query."""

import re

from starlette.requests import Request

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import shown


def field(request: Request, name: str) -> str:
    return str(request.state.form.get(name, [""])[0])


def whole_number(name: str, text: str, most: int) -> int:
    if re.fullmatch(r"[0-9]{1,19}", text.strip()) and 1 <= int(text) <= most:
        return int(text)
    raise ScheduleError(Message("web.bad_number", name=name, most=most, value=shown(text)))


def chosen_action(request: Request, choices: tuple[str, ...]) -> str:
    if (action := field(request, "action")) not in choices:
        raise ScheduleError(Message("web.bad_action", value=shown(action), choices=choices))
    return action
