"""The dashboard as a Django view, behind Django's sign-in and CSRF check."""

from functools import lru_cache

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.urls import NoReverseMatch, reverse
from django.views.decorators.csrf import csrf_protect
from starlette.types import ASGIApp

from whenabouts.django.asgi import call_app
from whenabouts.django.current import current
from whenabouts.django.transactions import commit_within_test
from whenabouts.messages import Message
from whenabouts.scheduler import Scheduler
from whenabouts.web.app import build_app


@transaction.non_atomic_requests
@csrf_protect
def dashboard(request: HttpRequest, rest: str = "") -> HttpResponse:
    user = request.user
    if not user.is_authenticated:
        return _ask_to_sign_in(request, rest)
    if not (user.is_active and getattr(user, "is_staff", False)):
        raise PermissionDenied(Message("django.staff_only").render())
    commit_within_test()
    scope = {
        "root_path": request.path.removesuffix(rest).rstrip("/"),
        "whenabouts.form_fields": {"csrfmiddlewaretoken": get_token(request)},
    }
    return call_app(_app_for(current()), request, scope)


# Without this, `LoginRequiredMiddleware` would send staff to the customers' sign-in page.
dashboard.login_required = False  # type: ignore[attr-defined]


@lru_cache(maxsize=1)
def _app_for(scheduler: Scheduler) -> ASGIApp:
    return build_app(scheduler, token=None)


def _ask_to_sign_in(request: HttpRequest, rest: str) -> HttpResponse:
    # A script would follow a redirect, and take the sign-in page for its answer.
    is_script = request.headers.get("sec-fetch-dest") == "empty" or "x-refresh" in request.headers
    if is_script or rest.startswith(("api/", "metrics", "healthz")):
        problem = Message("django.staff_only")
        return JsonResponse({"error": problem.key, "message": problem.render()}, status=401)
    try:
        return redirect_to_login(request.get_full_path(), reverse("admin:login"))
    except NoReverseMatch:
        return redirect_to_login(request.get_full_path())
