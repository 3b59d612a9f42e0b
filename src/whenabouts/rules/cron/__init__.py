"""Cron expressions: see docs/cron.md."""

from whenabouts.rules.cron.firing import Cron
from whenabouts.rules.cron.parse import parse_cron

__all__ = ["Cron", "parse_cron"]
