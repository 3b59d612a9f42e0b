"""The app's configuration, which imports each installed app's `jobs.py`."""

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class WhenaboutsConfig(AppConfig):
    name = "whenabouts.django"
    label = "whenabouts"

    def ready(self) -> None:
        autodiscover_modules("jobs")
