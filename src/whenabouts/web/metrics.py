from starlette.routing import Route

ROUTES: list[Route] = []


def routes(scheduler: object) -> list[Route]:
    return ROUTES
