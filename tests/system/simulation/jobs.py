"""Random job options, and the slots that they name."""

import hmac
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from zoneinfo import ZoneInfo

from whenabouts import Schedule

SECOND = 1_000_000
MINUTE = 60 * SECOND
ZONE = ZoneInfo("Europe/Berlin")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_FIRST_MINUTE = 7 * 60


def instant(moment):
    return (moment - _EPOCH) // _TICK


def local(at):
    return (_EPOCH + at * _TICK).astimezone(ZONE)


START = instant(datetime(2027, 1, 8, 7, tzinfo=ZONE))  # A Friday, so that weekends come up.


def random_schedule(rng, now, pace):
    """`pace` is in minutes. All lengths are multiples of it, so that slots fall within the run."""

    def length(low, high):
        return timedelta(minutes=pace * rng.randint(low, high))

    def hours(first, last):
        ends = (divmod(_FIRST_MINUTE + pace * n, 60) for n in (first, last))
        return "..".join(f"{hour:02}:{minute:02}" for hour, minute in ends)

    cron = f"*/{rng.choice([1, 2, 5])} * * * *" if pace == 1 else "*/30 * * * *"
    options = rng.choice(
        [
            {"every": length(1, 6)},
            {"every": length(1, 2)},
            {"cron": cron},
            {"cron": cron, "jitter": length(1, 3)},
            {"once": local(now // SECOND * SECOND) + length(1, 12)},
            {"random": f"{pace}m..{pace * rng.randint(2, 6)}m"},
            {"daily": hours(1, 25)},
            {"daily": hours(1, 35), "times": rng.randint(2, 6)},
            {
                "checkin": hours(1, 8),
                "session": length(4, 12),
                "extra": length(1, 3),
                "checkout": hours(10, 20),
            },
        ]
    )
    if "random" not in options or rng.random() < 0.5:
        options["seed"] = f"seed {rng.randrange(3)}"
    if "once" not in options:
        if rng.random() < 0.2:
            options["max_runs"] = rng.randint(1, 5)
        if rng.random() < 0.2:
            options["not_after"] = local(now // SECOND * SECOND) + length(5, 40)
        if rng.random() < 0.15:
            options["calendar"] = "weekdays"
    return options


def random_policy(rng, pace):
    policy = {
        "catch_up": rng.choice(["latest", "all"]),
        "overlap": rng.choice(["skip", "wait", "allow"]),
        "attempts": rng.randint(1, 3),
        "backoff": timedelta(seconds=pace * rng.choice([10, 60, 150])),
        "on_crash": rng.choice(["rerun", "rerun", "fail"]),
    }
    if rng.random() < 0.5:
        policy["grace"] = timedelta(minutes=pace * rng.randint(1, 8))
    return policy


def micros(length):
    return length // _TICK


def slots_of(schedule, created, until):
    """Each (kind, instant) of the slots that fire by `until`; None if they depend on the runs.

    A check-out fires with its check-in, so it may lie after `until`.
    """
    if "random" in schedule:
        return None
    deadline = instant(schedule["not_after"]) if "not_after" in schedule else float("inf")
    groups = (group for group in _groups(schedule, created) if group[0][1] > created)
    due = takewhile(lambda group: group[0][1] <= until and group[-1][1] < deadline + SECOND, groups)
    return [slot for group in due for slot in group]


def _groups(schedule, created):
    if "jitter" in schedule or "times" in schedule:
        # These draws are pinned by vectors elsewhere. A `Schedule` has no store and no state.
        drawn = {k: v for k, v in schedule.items() if k in ("cron", "jitter", "daily", "times")}
        upcoming = Schedule(**drawn, seed=schedule["seed"], timezone=ZONE).upcoming(local(created))
        return ([(None, instant(slot.at))] for slot in upcoming)
    if "once" in schedule:
        return [[(None, instant(schedule["once"]))]]
    if "every" in schedule:
        return ([(None, created + n * micros(schedule["every"]))] for n in count(1))
    if "cron" in schedule:
        step = int(schedule["cron"].split()[0][2:]) * MINUTE
        return ([(None, n * step)] for n in count(created // step))
    return (_draw(schedule, local(created).date() + timedelta(days=n)) for n in count())


def _draw(schedule, day):
    digest = hmac.digest(schedule["seed"].encode(), day.isoformat().encode(), "sha256")
    midnight = instant(datetime(day.year, day.month, day.day, tzinfo=ZONE))
    first, last = _minutes(schedule.get("daily") or schedule["checkin"])
    start = first + int.from_bytes(digest[:4]) % (last - first + 1)
    if "daily" in schedule:
        return [(None, midnight + start * MINUTE)]
    session, extra = (micros(schedule[name]) // MINUTE for name in ("session", "extra"))
    first, last = _minutes(schedule["checkout"])
    end = min(max(start + session + int.from_bytes(digest[4:8]) % (extra + 1), first), last)
    return [("checkin", midnight + start * MINUTE), ("checkout", midnight + end * MINUTE)]


def _minutes(hours):
    return [int(time[:2]) * 60 + int(time[3:]) for time in hours.split("..")]
