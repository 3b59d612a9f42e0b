from datetime import UTC, datetime

from whenabouts import Run
from whenabouts.testing import FakeScheduler

MONDAY = "2027-01-04T00:00:00Z"
# Checks in at 08:00 or 08:01, and out exactly nine hours later.
PAIR = {"checkin": "08:00..08:01", "session": "9h", "extra": "0m", "checkout": "16:00..18:00"}


def fake(store=":memory:", now=MONDAY, **settings):
    return FakeScheduler(store, now=now, seed="policy", timezone="UTC", **settings)


def at(clock, day=4):
    return datetime(2027, 1, day, *map(int, clock.split(":")), tzinfo=UTC)


def idle():
    pass


def broken():
    raise RuntimeError("broken")


def scripted(scheduler, *steps):
    """A job whose calls take one step each: sleep for a length, raise an error, or call."""
    remaining = list(steps)

    def job(run: Run):
        step = remaining.pop(0) if remaining else ()
        for part in step if isinstance(step, tuple) else (step,):
            if isinstance(part, str):
                scheduler.sleep(part)
            elif isinstance(part, Exception):
                raise part
            else:
                part()

    return job


def records(scheduler, name="job"):
    """By slot, then in the order that they were made."""
    oldest_first = scheduler.history(name, limit=0)[::-1]
    return sorted(oldest_first, key=lambda record: record.slot)


def story(scheduler, name="job"):
    """A line a record, such as `01:00 failed` or `02:00-05:00 skip_late`."""
    return [
        f"{r.slot:%H:%M}{f'-{r.last_slot:%H:%M}' if r.last_slot else ''} {r.reason or r.outcome}"
        for r in records(scheduler, name)
    ]


def halves(scheduler, name="job"):
    return [f"{r.kind} {r.reason or r.outcome}" for r in records(scheduler, name)]


def starts(scheduler, name="job"):
    return [record.started_at for record in records(scheduler, name) if record.started_at]


def standing(scheduler, name="job"):
    job = scheduler.get(name)
    return job.status, job.reason, job.run_count
