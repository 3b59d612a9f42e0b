"""The dashboard, the HTTP API and the metrics, as one ASGI app. Needs the extra `web`."""

from typing import TYPE_CHECKING

from whenabouts.messages import Message

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from whenabouts.scheduler import Scheduler

__all__ = ["create_app"]


def create_app(scheduler: "Scheduler", *, token: str | None = None) -> "ASGIApp":
    """An app to serve or mount. It opens nothing, and neither starts nor stops `scheduler`.

    The token is `token`, else `WHENABOUTS_TOKEN`, else a new one, which is logged.
    """
    from whenabouts.web.serving import require_extra

    require_extra()
    from whenabouts import log
    from whenabouts.web.app import build_app
    from whenabouts.web.guard.token import choose_token

    token, is_new = choose_token(token)
    if is_new:
        log.warn(Message("api.made_token", token=token))
    return build_app(scheduler, token)
