"""A form that is sent twice acts once."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio
from starlette.requests import Request
from starlette.types import Message as Event
from starlette.types import Send

MAX_REMEMBERED = 200


@dataclass
class _Sending:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    answer: list[Event] | None = None


class SentForms:
    """The answers to the newest forms. Each copy of a form on a page has its own `form_id`."""

    def __init__(self) -> None:
        self._forms: OrderedDict[bytes, _Sending] = OrderedDict()

    async def answer(
        self, request: Request, handle: Callable[[Send], Awaitable[None]], send: Send
    ) -> None:
        """A repeat waits for the first sending, and gets the same answer."""
        if "form_id" not in request.state.form:
            return await handle(send)
        sending = self._sending(request)
        events: list[Event] = []

        async def keep(event: Event) -> None:
            events.append(event)

        async with sending.lock:
            if sending.answer is None:
                await handle(keep)
                # A form that was refused has done nothing, so it may be tried again.
                if events[0]["status"] < 400:
                    sending.answer = events
        for event in sending.answer or events:
            await send(dict(event))
        return None

    def _sending(self, request: Request) -> _Sending:
        key = hashlib.sha256(json.dumps([str(request.url), request.state.form]).encode()).digest()
        sending = self._forms.setdefault(key, _Sending())
        if len(self._forms) > MAX_REMEMBERED:
            self._forms.popitem(last=False)
        return sending
