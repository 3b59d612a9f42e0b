"""The routes, behind their guard."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from whenabouts.errors import WhenaboutsError
from whenabouts.scheduler import Scheduler
from whenabouts.web import api, metrics, pages, playground, timeline
from whenabouts.web.faults import explain_fault
from whenabouts.web.guard.middleware import Guard


def build_app(scheduler: Scheduler, token: str) -> ASGIApp:
    static = StaticFiles(directory=Path(__file__).parent / "static")
    app = Starlette(
        routes=[
            *api.ROUTES,
            *metrics.routes(scheduler),
            *pages.ROUTES,
            *timeline.ROUTES,
            *playground.ROUTES,
            Mount("/static", static),
        ],
        exception_handlers={
            WhenaboutsError: explain_fault,
            HTTPException: explain_fault,
        },
    )
    return Guard(app, scheduler, token)
