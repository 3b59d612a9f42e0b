"""The app on a server of its own, on a thread beside the scheduler."""

import errno
import ipaddress
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message

if TYPE_CHECKING:
    from whenabouts.scheduler import Scheduler

LOOPBACK = "127.0.0.1"
_SHUTDOWN_SECONDS = 2


def require_extra(*also: str) -> None:
    """Says how to install the extra `web` if one of its modules is missing."""
    for module in ("starlette", "jinja2", "prometheus_client", *also):
        if find_spec(module) is None:
            raise WhenaboutsError(Message("api.needs_extra", module=module))


class Served(NamedTuple):
    url: str
    """With no slash at its end."""
    token: str
    token_is_new: bool
    is_local: bool


@contextmanager
def serving(
    scheduler: "Scheduler", host: str | None, port: int, token: str | None = None
) -> Iterator[Served]:
    """The port is bound before the block begins. Port 0 is any free one."""
    require_extra("uvicorn")
    import uvicorn

    from whenabouts.web.app import build_app
    from whenabouts.web.forwarded import behind_proxy
    from whenabouts.web.guard.token import choose_token

    token, is_new = choose_token(token)
    config = uvicorn.Config(
        behind_proxy(build_app(scheduler, token)),
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    # Off the main thread, uvicorn leaves the signals alone.
    server = uvicorn.Server(config)
    with _listen(host or LOOPBACK, port) as listener, _only_errors_logged():
        address, port = listener.getsockname()[:2]
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            is_local = ipaddress.ip_address(address).is_loopback
            yield Served(_url(address, port), token, is_new, is_local)
        finally:
            server.should_exit = True
            thread.join(_SHUTDOWN_SECONDS + 1)


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # IPv4 if the host has such an address.
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=512)
    except (socket.gaierror, UnicodeError):
        raise WhenaboutsError(Message("api.unknown_host", host=host)) from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise WhenaboutsError(Message("api.port_taken", host=host, port=port)) from None
        problem = os.strerror(error.errno or 0)
        reason = Message("api.cannot_listen", host=host, port=port, problem=problem)
        raise WhenaboutsError(reason) from None
    # Connections inherit this; without it each small answer waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(address: str, port: int) -> str:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _only_errors_logged() -> Iterator[None]:
    """Drops the access log, and sends uvicorn's errors to our logger, which never blocks."""
    logger, forward = logging.getLogger("uvicorn"), logging.Handler(logging.ERROR)
    forward.emit = logging.getLogger("whenabouts").handle  # type: ignore[method-assign]
    propagate, logger.propagate = logger.propagate, False
    logger.addHandler(forward)
    try:
        yield
    finally:
        logger.removeHandler(forward)
        logger.propagate = propagate
