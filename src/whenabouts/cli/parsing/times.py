"""Times as they are typed after `--after` and `--since`."""

from datetime import UTC, datetime
from pathlib import Path

from whenabouts.errors import JobNotFound, ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_moment, parse_since
from whenabouts.rules.instants import to_datetime, to_instant
from whenabouts.scheduler import Scheduler
from whenabouts.timezones import load_zone


def read_after(text: str | None, zone: str) -> int:
    if text is None or text.strip().lower() == "now":
        return to_instant(datetime.now(UTC))
    try:
        return parse_moment(text, load_zone(zone))
    except ScheduleError as error:
        problem = Message("cli.bad_value", flag="--after", problem=error.context or error.reason)
        raise ScheduleError(error.reason, problem) from None


def read_since(text: str, zone: str) -> datetime:
    """A time, or a duration ago."""
    try:
        return to_datetime(parse_since(text, load_zone(zone), to_instant(datetime.now(UTC))))
    except ScheduleError as error:
        raise ScheduleError(error.reason, Message("cli.bad_since", value=text)) from None


def zone_for_input(scheduler: Scheduler, name: str | None, file: Path | None) -> str:
    """The zone of a time with no offset: the stored job's, else the file's, else the default."""
    from whenabouts.jobfile.load import read_job_file
    from whenabouts.options.parse.zones import default_zone, find_zone

    try:
        if name is not None:
            return scheduler.get(name).timezone
    except (JobNotFound, StoreError):
        pass  # a removed job has history, and one that was never applied has a preview
    given = read_job_file(file).defaults.options.get("timezone") if file else None
    return find_zone(given) if given else default_zone()
