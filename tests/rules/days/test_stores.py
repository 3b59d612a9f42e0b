"""The schedules that cron cannot say, kept in each kind of store. 4 January 2027 is a Monday."""

from collections import Counter

from tests.scheduler.support import fake, ran, work

JOBS = {
    "payroll": {"when": "last working day of the month at about 10", "calendar": "US"},
    "rent": {"on_days": "the 1st of the month", "roll": "next", "daily": "8am", "calendar": "DE"},
    "review": {"when": "every other Tuesday at 9 and 14:30"},
    "survey": {"on_days": "3 random days a week", "daily": "09:00..21:00"},
    "tea": {"once": "tomorrow 9am"},
    "office": {
        "checkin": "07:50..08:10",
        "checkout": {"Mon-Thu": "about 17", "Fri": "about 14", "eve": "about 12"},
        "session": "any",
        "calendar": "DE-BY",
    },
}


def test_after_a_restart_each_job_runs_as_previewed(store_url):
    with fake(store_url, now="2027-01-04T00:00") as scheduler:
        for name, options in JOBS.items():
            scheduler.add(name, call=work, **options)
        previewed = {name: [slot.at for slot in scheduler.preview(name, count=50)] for name in JOBS}
        scheduler.advance("7d")
    with fake(store_url, now="2027-01-11T00:00") as scheduler:
        records = scheduler.advance("22d")
    counts = {"payroll": 1, "rent": 2, "review": 4, "tea": 1, "office": 40}
    for name, count in counts.items():
        assert ran(record for record in records if record.job == name) == previewed[name][:count]


def test_an_edit_after_a_restart_leaves_three_days_a_week(store_url):
    for now, hours in (("01-04", "09:00..21:00"), ("01-08", "10:00..12:00"), ("01-12", "13:00")):
        with fake(store_url, now=f"2027-{now}T00:00") as scheduler:
            scheduler.add("survey", call=work, **JOBS["survey"] | {"daily": hours})
            records = scheduler.advance("6d" if now == "01-12" else "4d")
    assert Counter(slot.isocalendar().week for slot in ran(records)) == {1: 3, 2: 3}
