"""What versions that share a store make of each other's rows."""

import sys

import pytest

from whenabouts.rules.statuses import EndReason, Outcome, SkipReason, Status
from whenabouts.store.rows import FORMAT_OF_OPTION, Activity
from whenabouts.testing import FakeScheduler


@pytest.fixture
def scheduler(store_url):
    scheduler = FakeScheduler(store_url, now="2027-03-01T00:00Z", timezone="UTC")
    yield scheduler
    scheduler.close()


def row_of(scheduler, name):
    with scheduler._context.reading() as work:
        return work.transaction.jobs.named([name])[0]


def test_a_later_version_stamps_only_the_jobs_that_need_its_format(scheduler, monkeypatch):
    def add(name, **options):
        scheduler.add(name, **{"every": "1h", "command": "true", **options})
        return row_of(scheduler, name)

    unchanged = add("unchanged")
    add("edited")
    for name, module in list(sys.modules.items()):
        if name.startswith("whenabouts.") and "JOB_FORMAT" in vars(module):
            monkeypatch.setattr(module, "JOB_FORMAT", 2)
    monkeypatch.setitem(FORMAT_OF_OPTION, "timeout", 2)

    assert add("unchanged") == unchanged
    assert add("new").min_format == 1
    assert add("edited", every="2h").min_format == 1
    assert add("edited", timeout="1m").min_format == 2
    assert add("edited").min_format == 1


def test_stored_words_are_read_as_enums_that_print_as_strings(scheduler):
    scheduler.add("a", cron="0 9 * * *", command="true")
    scheduler.add_absence("2027-03-01")
    (record,) = scheduler.advance("1d")
    scheduler.cancel("a")
    job, row = scheduler.get("a"), row_of(scheduler, "a")
    words = [job.status, job.reason, record.outcome, record.reason]
    assert list(map(type, words)) == [Status, EndReason, Outcome, SkipReason]
    assert repr(words) == "['completed', 'cancelled', 'skipped', 'skip_absent']"
    assert row.status is Status.COMPLETED
    assert row.reason is EndReason.CANCELLED
    assert row.activity == Activity.IDLE


def test_a_word_of_a_later_version_stays_a_string(scheduler):
    scheduler.add("a", cron="0 9 * * *", command="true")
    scheduler.advance("1d")
    with scheduler._context.writing() as work:
        work.transaction.sql.run("UPDATE whenabouts_history SET outcome = 'new', reason = 'why'")
        work.transaction.sql.run("UPDATE whenabouts_jobs SET min_format = 99, status = 'held'")
    (record,) = scheduler.history()
    assert (record.outcome, record.reason, scheduler.get("a").status) == ("new", "why", "held")


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        ({"daily": "about 9"}, 1),
        ({"checkin": "about 8"}, 1),
        ({"daily": "09:00, 14:30"}, 2),
        ({"daily": {"Mon": "09:00", "Tue": "10:00"}}, 2),
        ({"checkin": {"Mon": "about 8"}}, 2),
        ({"session": "any"}, 2),
    ],
)
def test_hours_that_format_1_cannot_hold_need_format_2(scheduler, options, needed):
    scheduler.add("a", command="true", **options)
    assert row_of(scheduler, "a").min_format == needed
