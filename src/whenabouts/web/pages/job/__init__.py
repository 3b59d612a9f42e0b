"""One job's page: `show.py` draws it, and `forms.py` answers its buttons."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from whenabouts.web.pages import render
from whenabouts.web.pages.job.forms import answer
from whenabouts.web.pages.job.show import show


def job_page(request: Request) -> Response:
    name = request.path_params["name"] or request.query_params.get("name")
    if not name:
        return RedirectResponse(render.url(request, "/"), 303)
    return answer(request, name) if request.method == "POST" else show(request, name)
