"""Where a request points, whatever prefix the app is mounted under."""

from urllib.parse import quote, urlencode

from starlette.requests import Request


def prefix(request: Request) -> str:
    """Percent-encoded, with no slash at its end."""
    return quote(request.scope["whenabouts.root"])


def own_path(request: Request) -> str:
    path: str = request.scope["path"]
    root = request.scope["whenabouts.root"]
    return (path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path) or "/"


def is_for_programs(request: Request) -> bool:
    return own_path(request).split("/")[1:2] in (["api"], ["metrics"])


def query_without(request: Request, name: str) -> str:
    return urlencode([pair for pair in request.query_params.multi_items() if pair[0] != name])


def address_without_token(request: Request) -> str:
    """Always on this site: a browser would read a leading `//` as another host."""
    query = query_without(request, "token")
    path = quote(own_path(request).lstrip("/"))
    return f"{prefix(request)}/{path}{'?' if query else ''}{query}"
