"""The next firing of a cron expression, beside cronsim. Both must give the same answers."""

import hashlib
import time
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from zoneinfo import ZoneInfo

from benchmarks.burst import expect
from benchmarks.harness import Row, isolated, medians, sized

EXPRESSIONS = (
    "* * * * *",
    "*/15 * * * *",
    "0 9 * * MON-FRI",
    "30 4 1,15 * *",
    "5 9-17/2 * * *",
    "0 12 L * *",
)
ZONES = ("UTC", "Europe/Berlin", "America/New_York")
QUESTIONS = sized(500)
START = datetime(2027, 1, 1, tzinfo=UTC)
WAYS = {
    "asked": "Next cron firing after a new moment, from a kept `Schedule`",
    "iterated": "Next cron firing, iterating",
}


def _timed(ways):
    """Mean microseconds an answer for each way of asking, and a digest of all the answers."""
    seconds, digests = dict.fromkeys(ways, 0.0), {way: hashlib.sha256() for way in ways}
    step = timedelta(days=365) / QUESTIONS + timedelta(seconds=7)
    for expression, zone in product(EXPRESSIONS, ZONES):
        moments = [(START + n * step).astimezone(ZoneInfo(zone)) for n in range(QUESTIONS)]
        for way, answer in ways.items():
            answer(expression, zone, moments[:1])  # Imports and zone files are not the subject.
            began = time.perf_counter()
            answers = answer(expression, zone, moments)
            seconds[way] += time.perf_counter() - began
            expect("answers", len(answers), QUESTIONS)
            digests[way].update(str([at.timestamp() for at in answers]).encode())
    total = len(EXPRESSIONS) * len(ZONES) * QUESTIONS
    costs = {way: spent / total * 1e6 for way, spent in seconds.items()}
    return costs, {way: digest.hexdigest() for way, digest in digests.items()}


def ours():
    from whenabouts import Schedule

    def asked(expression, zone, moments):
        schedule = Schedule(cron=expression, timezone=zone)
        return [next(schedule.upcoming(moment)).at for moment in moments]

    def iterated(expression, zone, moments):
        slots = Schedule(cron=expression, timezone=zone).upcoming(moments[0])
        return [slot.at for slot in islice(slots, len(moments))]

    return _timed({"asked": asked, "iterated": iterated})


def cronsim():
    from cronsim import CronSim

    def asked(expression, _, moments):
        """It takes the moment with the expression, so it has to parse for every question."""
        return [next(CronSim(expression, moment)) for moment in moments]

    def iterated(expression, _, moments):
        return list(islice(CronSim(expression, moments[0]), len(moments)))

    return _timed({"asked": asked, "iterated": iterated})


def measure():
    answers = {}

    def once(function):
        costs, digests = isolated(function)
        for way, digest in digests.items():
            expect(f"digest of the answers when {way}", digest, answers.setdefault(way, digest))
        return costs

    costs = medians(ours=lambda: once(ours), cronsim=lambda: once(cronsim))
    for way, work in WAYS.items():
        lead = costs["cronsim"][way] / costs["ours"][way]
        yield Row(
            f"{work} ({len(EXPRESSIONS)} expressions, {len(ZONES)} zones)",
            f"{costs['ours'][way]:.1f} µs: {lead:.1f}× as fast",
            f"cronsim {costs['cronsim'][way]:.1f} µs",
            "3× cronsim",
            lead >= 3,
        )
