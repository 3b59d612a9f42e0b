"""The routes, behind their guard."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from whenabouts.errors import WhenaboutsError
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade
from whenabouts.web import api
from whenabouts.web.errors import handle_error
from whenabouts.web.guard.middleware import Guard
from whenabouts.web.monitoring import StoreCollector
from whenabouts.web.pages.absences import absences_page
from whenabouts.web.pages.job import job_page
from whenabouts.web.pages.overview import overview_page
from whenabouts.web.pages.playground import playground_page
from whenabouts.web.pages.timeline import timeline_page


def build_app(scheduler: Scheduler, token: str | None) -> ASGIApp:
    """With no token, the caller must check who is asking, and that a form is not forged."""
    static = StaticFiles(directory=Path(__file__).parent / "static")
    app = Starlette(
        routes=[
            *api.ROUTES,
            Route("/metrics", StoreCollector(Facade(scheduler)).response),
            Route("/", overview_page, methods=["GET", "POST"]),
            # A form is sent to its own page, so an error is shown at an address that reloads.
            Route("/jobs/{name:path}", job_page, methods=["GET", "POST"]),
            Route("/absences", absences_page, methods=["GET", "POST"]),
            Route("/timeline", timeline_page),
            Route("/playground", playground_page),
            Mount("/static", static),
        ],
        exception_handlers={WhenaboutsError: handle_error, HTTPException: handle_error},
    )
    return Guard(app, scheduler, token)
