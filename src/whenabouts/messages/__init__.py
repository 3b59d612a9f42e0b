"""Text for people, kept as a key and fields until someone reads it."""

from whenabouts.messages.language import LANGUAGES, current_language, pick_language, speaking
from whenabouts.messages.message import Message

__all__ = ["LANGUAGES", "Message", "current_language", "pick_language", "speaking"]
