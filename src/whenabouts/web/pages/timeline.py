"""The timeline page: a week, or one day, with a row for each job."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.options.parse.moments import parse_date
from whenabouts.options.parse.zones import find_zone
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
        for name in ("week", "day", "zone", "q", "page")
        if (text := request.query_params.get(name, "").strip())
    }
    page = whole_number("page", asked.pop("page", 1))
    if "zone" in asked:
        zone = load_zone(read_named("zone", asked["zone"], find_zone))
    else:
        zone = facade.usual_zone()
    now = facade.now()
    period = _period(asked, to_datetime(now, zone).date(), zone)
    offset = (page - 1) * PAGE_SIZE
    lanes, more = facade.job_lanes(period, asked.get("q", ""), PAGE_SIZE, offset)
    drawing, step = Drawing(period, now), timedelta(period.days)
    # The parameters that links to other days and weeks carry along.
    kept: dict[str, str] = {name: asked[name] for name in ("q", "zone") if name in asked}
    if page > 1:
        kept["page"] = str(page)
    return render.page(
        request,
        "timeline.html",
        drawing=drawing,
        rows=[drawing.row(lane) for lane in lanes],
        unit="week" if period.days == WEEK else "day",
        earlier=period.first - step,
        later=period.first + step,
        asked=asked,
        kept=kept,
        page_number=page,
        more=more,
    )


def _period(asked: dict[str, str], today: date, zone: ZoneInfo) -> Period:
    if "day" in asked:
        return Period(parse_date(asked["day"]), 1, zone)
    day = parse_date(asked["week"]) if "week" in asked else today
    return Period(day - timedelta(day.weekday()), WEEK, zone)
