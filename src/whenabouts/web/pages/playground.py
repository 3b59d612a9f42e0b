"""The playground: a typed schedule in words, as moments, on a timeline and as a job file."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.toml import toml_key, toml_value
from whenabouts.messages import Message, current_language
from whenabouts.options.parse.values import read_name
from whenabouts.options.problems import read_named
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.wording.until import humanize_until
from whenabouts.schedule import Schedule
from whenabouts.scheduler.facade import Period, schedule_lane, schedule_options
from whenabouts.timezones import load_zone
from whenabouts.web.pages import render
from whenabouts.web.pages.drawing import Drawing
from whenabouts.web.pages.formats import clock, date_name, weekday_name
from whenabouts.web.requests import facade_of

# Each option with a sample of how it is written. The seed is a secret, and is not asked for.
GROUPS = {
    "cadence": {
        "when": "every weekday at about 9",
        "daily": "9am..5pm",
        "cron": "0 9 * * MON",
        "every": "15m",
        "random": "2h..3d",
        "once": "tomorrow 9am",
    },
    "pair": {
        "checkin": "07:30..08:10",
        "checkout": "16:30..17:10",
        "session": "9h",
        "extra": "10m",
    },
    "days": {
        "on_days": "every other Friday",
        "roll": "next",
    },
    "draw": {
        "times": "3",
        "min_gap": "1h",
        "spread": "blocks",
        "chance": "50%",
        "between": "09:00..18:00",
        "jitter": "20m",
    },
    "limits": {
        "timezone": "Europe/Berlin",
        "calendar": "weekdays",
        "not_before": "2030-01-01",
        "not_after": "2030-12-31",
        "max_runs": "10",
    },
}
EXAMPLES = {
    "payroll": {"when": "last working day of the month at about 10", "calendar": "US"},
    "survey": {"daily": "09:00..21:00", "times": "4", "min_gap": "90m"},
    "rent": {"on_days": "the 1st of the month", "roll": "next", "daily": "8am", "calendar": "DE"},
    "office": {"checkin": "07:30..08:10", "calendar": "DE-BY", "timezone": "Europe/Berlin"},
    "short_friday": {
        "checkin": "about 8",
        "checkout": "Mon-Thu=about 17, Fri=about 14, eve=about 12",
        "session": "any",
        "on_days": "weekdays",
        "calendar": "DE-BY",
    },
    "backup": {"cron": "0 2 * * *", "jitter": "2h"},
    "nudge": {"random": "3h..1d", "between": "9am..6pm", "max_runs": "10"},
    "drill": {"daily": "10:00..16:00", "chance": "50%", "calendar": "weekdays"},
}
_FIELDS = ("name", *(name for group in GROUPS.values() for name in group))
_MOMENTS_LISTED = 8
_DAYS_DRAWN = 7


def playground_page(request: Request) -> Response:
    query = request.query_params
    typed = {name: query[name] for name in _FIELDS if query.get(name, "").strip()}
    if not any(name in query for name in _FIELDS):
        typed = EXAMPLES["survey"]
    form = {"groups": GROUPS, "examples": EXAMPLES, "typed": typed}
    try:
        if "seed" in query:
            raise ScheduleError(Message("timeline.no_seed"))
        result = _result(request, typed) if typed else {}
    except ScheduleError as error:
        return render.page(request, "playground.html", 400, problem=error.render(), **form)
    return render.page(request, "playground.html", 200, **form, **result)


def _result(request: Request, typed: Mapping[str, str]) -> dict[str, Any]:
    facade = facade_of(request)
    options: dict[str, Any] = dict(typed)
    name = read_named("name", options.pop("name", "my-job"), read_name)
    options["timezone"] = options.get("timezone") or facade.usual_zone().key
    schedule = Schedule(**options)
    now, zone = facade.now(), load_zone(schedule.timezone)
    moment = to_datetime(now, zone)
    slots = list(islice(schedule.upcoming(moment), _MOMENTS_LISTED))
    period = Period(moment.date(), _DAYS_DRAWN, zone)
    if slots and slots[0].at >= to_datetime(period.end):
        period = Period(slots[0].local.date(), _DAYS_DRAWN, zone)
    drawing = Drawing(period, now)
    return {
        "words": schedule.describe(),
        "warnings": schedule.warnings,
        "moments": [
            (
                slot,
                f"{weekday_name(slot.local)} {date_name(slot.local)} {slot.local.year}",
                clock(slot.local),
                humanize_until(slot.at, to_datetime(now), current_language()),
            )
            for slot in slots
        ],
        "drawing": drawing,
        "rows": [drawing.row(schedule_lane(schedule, period, now))],
        "snippet": _snippet(name, schedule),
    }


def _snippet(name: str, schedule: Schedule) -> str:
    options = schedule_options(schedule) | {"command": "echo hello"}
    lines = [f"{key} = {toml_value(value)}" for key, value in options.items() if value is not None]
    return "\n".join([f"[jobs.{toml_key(name)}]", *lines, ""])
