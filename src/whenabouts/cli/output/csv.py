"""History as CSV, in which no cell is taken for a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from typing import Any

from whenabouts.cli.output import terminal
from whenabouts.records import Record, as_json
from whenabouts.rules.statuses import Outcome
from whenabouts.timezones import load_zone

_FIELDS = [field.name for field in fields(Record)]
_COMPUTED = ("slot_local", "started_local", "finished_local", "late_seconds")
# Newer fields come last, so that no column moves under a spreadsheet that reads it.
_FIRST_NEWER = _FIELDS.index("output") + 1
COLUMNS = (*_FIELDS[:_FIRST_NEWER], *_COMPUTED, *_FIELDS[_FIRST_NEWER:])
# Some spreadsheets drop leading blanks, or read the full-width signs as the plain ones.
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠\t\r]")


def history_lines(records: Iterable[Record]) -> Iterator[str]:
    on_terminal = terminal.width() is not None
    yield ",".join(COLUMNS)
    for record in records:
        moments = (record.slot, record.started_at, record.finished_at)
        computed = [*(_local(at, record.timezone) for at in moments), _lateness(record)]
        values = as_json(record) | dict(zip(_COMPUTED, computed, strict=True))
        if record.result is not None:
            values["result"] = json.dumps(record.result, ensure_ascii=False)
        row = io.StringIO()
        # Quoted text stays one cell where a spreadsheet also splits at semicolons.
        writer = csv.writer(row, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_cell(values[column], on_terminal) for column in COLUMNS)
        yield row.getvalue().removesuffix("\r\n")


def _cell(value: Any, on_terminal: bool) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = f"'{value}" if _FORMULA.match(value) else value
    return terminal.escape(text) if on_terminal else text


def _local(moment: datetime | None, zone: str) -> str | None:
    """With no offset, because only then does a spreadsheet read it as a time."""
    try:
        return f"{moment.astimezone(load_zone(zone)):%Y-%m-%d %H:%M:%S}" if moment else None
    except (KeyError, ValueError, OSError):
        return None  # a zone that this machine lacks; the UTC columns still hold the time


def _lateness(record: Record) -> float | None:
    if record.started_at is None or record.outcome == Outcome.SKIPPED:
        return None
    return round((record.started_at - record.slot).total_seconds(), 3)
