"""How long until a moment."""

from datetime import datetime

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.instants import DAY, HOUR, MINUTE, SECOND, to_instant
from whenabouts.rules.wording.phrases import amount, spaced


def humanize_until(at: datetime | str, now: datetime, language: str = "en") -> str:
    """`in 45s`, `in 3h 12m`, `now` or `overdue`, never rounded up. `at` may be RFC 3339 text."""
    moment = _read(at) if isinstance(at, str) else at
    return _wait(to_instant(moment) - to_instant(now)).render(language)


def _wait(left: int) -> Message:
    if left < 0:
        return Message("words.overdue")
    if left < SECOND:
        return Message("words.now")
    if left < MINUTE:
        parts = [amount(left // SECOND, "s")]
    elif left < HOUR:
        parts = [amount(left // MINUTE, "m")]
    elif left < DAY:
        parts = [amount(left // HOUR, "h"), amount(left % HOUR // MINUTE, "m")]
    else:
        parts = [amount(left // DAY, "d"), amount(left % DAY // HOUR, "h")]
    return Message("words.wait", length=spaced(parts))


def _read(text: str) -> datetime:
    try:
        # RFC 3339 allows a lower-case `t` and `z`.
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ScheduleError(Message("words.not_an_instant", value=text[:80]))
    return moment
