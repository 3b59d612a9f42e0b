"""The address that a browser sees, as a reverse proxy reports it.

The headers need no list of trusted proxies: another site's page cannot make a browser send them,
and any other client changes only the answer that it gets itself.
"""

import re

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

# Plain segments only: in a link, a leading `//` would name another host.
_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


def behind_proxy(app: ASGIApp) -> ASGIApp:
    async def with_public_address(scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        # In a chain of proxies, the first is the one that the browser spoke to.
        if host := headers.get("x-forwarded-host", "").partition(",")[0].strip():
            headers["host"] = host
        if _PREFIX.fullmatch(prefix := headers.get("x-forwarded-prefix", "").rstrip("/")):
            scope = {**scope, "root_path": prefix, "path": prefix + scope["path"]}
        await app(scope, receive, send)

    return with_public_address
