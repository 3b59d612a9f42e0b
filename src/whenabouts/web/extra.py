"""Whether the extra `web` is installed."""

from importlib.util import find_spec

from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message


def require_extra(*also: str) -> None:
    for module in ("starlette", "jinja2", "prometheus_client", *also):
        if find_spec(module) is None:
            raise WhenaboutsError(Message("api.needs_extra", module=module))
