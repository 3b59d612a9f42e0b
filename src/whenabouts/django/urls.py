"""`path("scheduler/", include("whenabouts.django.urls"))` serves the dashboard to staff users."""

from django.urls import path

from whenabouts.django.views import dashboard

app_name = "whenabouts"
urlpatterns = [
    path("", dashboard, name="dashboard"),
    path("<path:rest>", dashboard, name="dashboard"),
]
