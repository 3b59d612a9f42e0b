"""An API request's parameters, from its query and its JSON body."""

import re
from typing import Any

from starlette.requests import Request

from whenabouts.messages import Message
from whenabouts.options.parse.values import read_switch, read_text
from whenabouts.options.problems import read_named, shown
from whenabouts.web.faults import HttpError
from whenabouts.web.inputs import LARGEST_NUMBER, whole_number


class Parameters:
    """Refuses a name that is not `known`: a slip must not pass for a request that worked."""

    def __init__(self, request: Request, *known: str) -> None:
        self._given: dict[str, Any] = {**request.query_params, **request.state.json}
        if "jobs" not in request.state.json and "jobs" in request.query_params:
            self._given["jobs"] = request.query_params.getlist("jobs")
        known = (*known, "lang")
        for name in self._given:
            if name not in known:
                raise _refusal("api.unknown_parameter", name=shown(name), known=list(known))

    def text(self, name: str) -> str | None:
        value = self._given.get(name)
        if value is None or value == "":
            return None
        if not isinstance(value, str):
            raise _refusal("api.bad_text", name=name, value=shown(value))
        return str(read_named(name, value, read_text))

    def required_text(self, name: str) -> str:
        if (text := self.text(name)) is None:
            raise _refusal("api.missing", name=name)
        return text

    def moment(self, name: str) -> str | None:
        """The `+` of an offset arrives as a space unless the caller encoded it."""
        text = self.text(name)
        return text and re.sub(r"(T[0-9:.]+) ([0-9]{2}:?[0-9]{2})$", r"\1+\2", text)

    def number(self, name: str, default: int, least: int, most: int = LARGEST_NUMBER) -> int:
        return whole_number(name, self._given.get(name, default), least, most)

    def switch(self, name: str) -> bool:
        value = self._given.get(name)
        if value is None or value == "":
            return value == ""
        try:
            return read_switch(value)
        except ValueError:
            raise _refusal("api.bad_switch", name=name, value=shown(value)) from None

    def job_names(self) -> list[str] | None:
        """Must be given, so that no absence covers every job by an oversight."""
        if "jobs" not in self._given:
            raise _refusal("api.missing_jobs")
        value = self._given["jobs"]
        names = [value] if isinstance(value, str) else value
        if names is None or (isinstance(names, list) and all(isinstance(n, str) for n in names)):
            return names
        raise _refusal("api.bad_names", value=shown(value))


def _refusal(key: str, **fields: Any) -> HttpError:
    return HttpError(400, Message(key, **fields))
