"""The `whenabouts` logger. A record's `msg` is a `Message`, whose key names the event."""

import logging

from whenabouts.escaping import escape
from whenabouts.messages import Message

logger = logging.getLogger("whenabouts")
info, warn, error = logger.info, logger.warning, logger.error


class _EscapedMessage(Message):
    __slots__ = ()

    def __str__(self) -> str:
        return escape(super().__str__())


def _escape_record(record: logging.LogRecord) -> bool:
    """The host's handlers may write to a terminal, and a job's error may hold any text."""
    if isinstance(record.msg, Message):
        record.msg = _EscapedMessage(record.msg.key, **record.msg.fields)
    elif (text := _escape_lines(record.getMessage())) != record.getMessage():
        record.msg, record.args = text, ()
    if record.exc_info:
        # A formatter uses this text in place of making its own.
        record.exc_text = _escape_lines(logging.Formatter().formatException(record.exc_info))
    return True


def _escape_lines(text: str) -> str:
    return "\n".join(map(escape, text.split("\n")))


logger.addFilter(_escape_record)
