"""The timeline page: a week, or one day, with a row for each job."""

from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import ScheduleError
from whenabouts.options.parse.moments import parse_date
from whenabouts.options.parse.zones import find_zone, zone_names
from whenabouts.options.problems import read_named
from whenabouts.rules.instants import to_datetime
from whenabouts.scheduler.facade import Period
from whenabouts.timezones import load_zone
from whenabouts.web.pages import render
from whenabouts.web.pages.drawing import Drawing
from whenabouts.web.requests import facade_of, whole_number

PAGE_SIZE = 20
WEEK = 7


def timeline_page(request: Request) -> Response:
    facade = facade_of(request)
    asked = {
        name: text
        for name in ("week", "day", "zone", "q", "chain", "page")
        if (text := request.query_params.get(name, "").strip())
    }
    page = whole_number("page", asked.pop("page", 1))
    typed_zone, unit = asked.get("zone", ""), "day" if "day" in asked else "week"
    # A bad zone or date gets a message beside its box, and the usual one is shown meanwhile.
    problems = {}
    try:
        zone = load_zone(read_named("zone", typed_zone, find_zone)) if typed_zone else None
    except ScheduleError as error:
        problems["zone"], zone = error.render(), None
        del asked["zone"]
    zone, now = zone or facade.usual_zone(), facade.now()
    day = to_datetime(now, zone).date()
    try:
        day = parse_date(asked[unit]) if unit in asked else day
    except ScheduleError as error:
        problems["date"] = error.render()
        del asked[unit]
    if unit == "day":
        period = Period(day, 1, zone)
    else:
        period = Period(day - timedelta(day.weekday()), WEEK, zone)
    if "q" in asked:
        asked.pop("chain", None)  # A search is of all jobs.
    offset = (page - 1) * PAGE_SIZE
    lanes, more = facade.job_lanes(
        period, asked.get("q", ""), PAGE_SIZE, offset, asked.get("chain")
    )
    drawing, step = Drawing(period, now), timedelta(period.days)
    # The parameters that links to other days and weeks carry along.
    kept: dict[str, str] = {name: asked[name] for name in ("q", "zone", "chain") if name in asked}
    if page > 1:
        kept["page"] = str(page)
    return render.page(
        request,
        "timeline.html",
        400 if problems else 200,
        problems=problems,
        typed_zone=typed_zone,
        zones=zone_names(),
        day=day,
        drawing=drawing,
        rows=[drawing.row(lane) for lane in lanes],
        unit=unit,
        earlier=period.first - step,
        later=period.first + step,
        asked=asked,
        kept=kept,
        page_number=page,
        more=more,
    )
