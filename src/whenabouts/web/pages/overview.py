"""The overview: what needs attention, and the list of jobs."""

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.scheduler.facade import PAGE_SIZE, PROBLEMS_A_PAGE
from whenabouts.web.pages import render
from whenabouts.web.requests import facade_of, whole_number


def overview_page(request: Request) -> Response:
    query = request.query_params
    status, search = query.get("status") or None, query.get("q", "").strip()
    page = whole_number("page", query.get("page", 1))
    attention_page = whole_number("attention", query.get("attention", 1))
    view = facade_of(request).overview(status, search, page, attention_page)
    return render.page(
        request,
        "overview.html",
        view=view,
        wanted=status,
        search=search,
        first=(view.page - 1) * PAGE_SIZE + 1,
        first_concern=(view.attention.page - 1) * PROBLEMS_A_PAGE + 1,
    )
