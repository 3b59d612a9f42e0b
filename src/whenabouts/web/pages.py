"""The overview, and the routes of the job and absence pages."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from whenabouts.queries.overview import CONCERNS_A_PAGE, PAGE_SIZE, overview
from whenabouts.web import render
from whenabouts.web.absence_page import absence_page
from whenabouts.web.inputs import whole_number
from whenabouts.web.job_page import job_page


def overview_page(request: Request) -> Response:
    query = request.query_params
    status, search = query.get("status") or None, query.get("q", "").strip()
    page = whole_number("page", query.get("page", 1))
    concerns_page = whole_number("attention", query.get("attention", 1))
    view = overview(request.state.scheduler._ready(), status, search, page, concerns_page)
    first = (view.page - 1) * PAGE_SIZE + 1
    return render.page(
        request,
        "overview.html",
        view=view,
        wanted=status,
        search=search,
        first=first,
        first_concern=(view.attention.page - 1) * CONCERNS_A_PAGE + 1,
    )


# A form is sent to its own page, so a refusal is shown at an address that can be refreshed.
ROUTES = [
    Route("/", overview_page),
    Route("/jobs/{name:path}", job_page, methods=["GET", "POST"]),
    Route("/absences", absence_page, methods=["GET", "POST"]),
]
