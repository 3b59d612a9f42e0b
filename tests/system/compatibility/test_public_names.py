"""What is listed here may grow, and never shrink."""

import pytest

import whenabouts
import whenabouts.agents
import whenabouts.testing
import whenabouts.web
from whenabouts import Schedule, Scheduler

METHODS = """absences add add_absence add_many apply backfill cancel close copy_to doctor explain
get history jobs pause preview remove remove_absence replay resume run skip start stop stop_run
tagged trigger update using"""


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def words(text):
    return set(text.split())


def test_the_packages_export_just_these_names():
    assert set(whenabouts.__all__) == words(
        "Absence Applied Calendar Explanation Job JobNotFound Message Record Run RunKind Schedule "
        "ScheduleError Scheduler Skip Slot StoreError WhenaboutsError"
    )
    assert all(getattr(whenabouts, name) for name in whenabouts.__all__)
    assert whenabouts.testing.__all__ == ["FakeScheduler", "make_run"]
    assert whenabouts.web.__all__ == ["create_app"]
    assert whenabouts.agents.__all__ == ["Limits", "Toolkit"]
    assert public(whenabouts.agents.Toolkit) == {"call", "definitions"}


def test_the_django_app_exports_just_these_names():
    pytest.importorskip("django")
    import whenabouts.django.testing

    assert whenabouts.django.__all__ == ["scheduler"]
    assert whenabouts.django.testing.__all__ == ["fake_scheduler"]


def test_the_classes_offer_just_these_members():
    scheduler = Scheduler(":memory:")
    assert public(scheduler) == words(f"{METHODS} aio around job now on_report schedule")
    assert public(scheduler.aio) == words(METHODS)
    fake = whenabouts.testing.FakeScheduler()
    assert public(fake) - public(scheduler) == words("advance advance_to downtime sleep")
    assert public(Schedule) == words("describe options timezone upcoming warnings")
