"""The timeline page: a week, or one day, with a row for each job."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from whenabouts.options.parse.moments import parse_date
from whenabouts.options.parse.zones import find_zone
from whenabouts.options.problems import read_named
from whenabouts.queries.timeline.building import job_lanes, usual_zone
from whenabouts.queries.timeline.parts import Period
from whenabouts.rules.instants import to_datetime
from whenabouts.web import render
from whenabouts.web.inputs import whole_number
from whenabouts.web.timeline_drawing import Drawing

JOBS_A_PAGE = 20
WEEK = 7


def timeline(request: Request) -> Response:
    workspace = request.state.scheduler._context
    asked = {
        name: text
        for name in ("week", "day", "zone", "q", "page")
        if (text := request.query_params.get(name, "").strip())
    }
    page = whole_number("page", asked.pop("page", 1))
    if "zone" in asked:
        zone = ZoneInfo(read_named("zone", asked["zone"], find_zone))
    else:
        zone = usual_zone(workspace)
    now = workspace.handle.clock.now()
    period = _period(asked, to_datetime(now, zone).date(), zone)
    offset = (page - 1) * JOBS_A_PAGE
    lanes, more = job_lanes(workspace, period, asked.get("q", ""), JOBS_A_PAGE, offset)
    drawing, step = Drawing(period, now), timedelta(period.days)
    return render.page(
        request,
        "timeline.html",
        drawing=drawing,
        rows=[drawing.row(lane) for lane in lanes],
        unit="week" if period.days == WEEK else "day",
        earlier=period.first - step,
        later=period.first + step,
        asked=asked,
        kept={name: asked[name] for name in ("q", "zone") if name in asked}
        | ({"page": str(page)} if page > 1 else {}),
        page_number=page,
        more=more,
    )


def _period(asked: dict[str, str], today: date, zone: ZoneInfo) -> Period:
    if "day" in asked:
        return Period(parse_date(asked["day"]), 1, zone)
    day = parse_date(asked["week"]) if "week" in asked else today
    return Period(day - timedelta(day.weekday()), WEEK, zone)


ROUTES = [Route("/timeline", timeline)]
