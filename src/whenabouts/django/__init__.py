"""Whenabouts as a Django app. Needs the extra `django`."""

from typing import cast

from whenabouts.django.proxy import SchedulerProxy
from whenabouts.scheduler import Scheduler

__all__ = ["scheduler"]

scheduler = cast(Scheduler, SchedulerProxy())
"""The project's scheduler. Inside `atomic()`, its writes commit or roll back with the rest."""
