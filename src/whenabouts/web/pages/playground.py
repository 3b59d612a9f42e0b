"""The playground: a typed schedule in words, as moments, on a timeline and as a job file."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.options.definitions import OPTIONS, Defaults
from whenabouts.options.parse.values import read_name
from whenabouts.options.parse.zones import zone_names
from whenabouts.options.problems import read_named
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.wording.until import humanize_until
from whenabouts.schedule import Schedule
from whenabouts.scheduler.facade import Period, schedule_lane
from whenabouts.timezones import load_zone
from whenabouts.web.pages import render
from whenabouts.web.pages.drawing import Drawing
from whenabouts.web.pages.formats import clock, date_name, weekday_name
from whenabouts.web.pages.snippet import snippet
from whenabouts.web.requests import facade_of

# Each option with a sample of how it is written. The seed is a secret, and is not asked for.
# The options of chains are left out too: they need other jobs. `when` has a box of its own.
GROUPS = {
    "cadence": {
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
_FIELDS = ("name", "when", *(name for group in GROUPS.values() for name in group))
_SELECTS = {name: OPTIONS[name].selects for name in _FIELDS[1:] if OPTIONS[name].selects}
# The cadences that each field belongs to. A field that is not here goes with all.
_BELONGS_TO = {
    **{name: OPTIONS[name].only_with for name in _FIELDS[1:] if OPTIONS[name].only_with},
    **{name: (cadence,) for name, cadence in _SELECTS.items()},
}
_MOMENTS_LISTED = 8
_DAYS_DRAWN = 7


def playground_page(request: Request) -> Response:
    query = request.query_params
    typed = {name: query[name] for name in _FIELDS if query.get(name, "").strip()}
    typed = _with_one_cadence(typed, query.get("cadence"))
    try:
        defaults, file_is_broken = facade_of(request).file_calendars(), False
    except ScheduleError:
        defaults, file_is_broken = Defaults(), True
    form = {
        "groups": GROUPS,
        "examples": EXAMPLES,
        "typed": typed,
        "selects": _SELECTS,
        "belongs_to": _BELONGS_TO,
        "cadence": next((_SELECTS[name] for name in typed if name in _SELECTS), ""),
        "choices": {"calendar": [*defaults.calendars, "weekdays"], "timezone": zone_names()},
        "file_is_broken": file_is_broken,
    }
    try:
        if "seed" in query:
            raise ScheduleError(Message("timeline.no_seed"))
        result = _result(request, typed, defaults) if typed else {}
    except ScheduleError as error:
        return render.page(request, "playground.html", 400, problem=error.render(), **form)
    return render.page(request, "playground.html", 200, **form, **result)


def _with_one_cadence(typed: dict[str, str], before: str | None) -> dict[str, str]:
    """Drops the fields of the cadence that the form had before, once another is filled in."""
    new = {_SELECTS[name] for name in typed if name in _SELECTS} - {before}
    if not before or len(new) != 1:
        return typed
    return {name: text for name, text in typed.items() if new <= {*_BELONGS_TO.get(name, new)}}


def _result(request: Request, typed: Mapping[str, str], defaults: Defaults) -> dict[str, Any]:
    facade = facade_of(request)
    options: dict[str, Any] = dict(typed)
    name = read_named("name", options.pop("name", "my-job"), read_name)
    options["timezone"] = options.get("timezone") or facade.usual_zone().key
    if "when" in options and "cron" not in options:
        with suppress(ScheduleError):  # The first box also takes a cron expression.
            OPTIONS["cron"].kind.read(options["when"])
            options["cron"] = options.pop("when")
    if "calendar" in options:
        calendar = read_named("calendar", options["calendar"], defaults.calendar)
        options["calendar"] = calendar or "every day"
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
        "snippet": snippet(name, schedule, options.get("when")),
    }
