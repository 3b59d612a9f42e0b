import random

import pytest

from whenabouts.messages import Message
from whenabouts.rules import alert_throttle
from whenabouts.rules.alert_throttle import Throttle
from whenabouts.rules.alerts import Alert, compose, output_tail, topic_of
from whenabouts.rules.instants import MINUTE, SECOND
from whenabouts.rules.job.state import HistoryEntry

ALL = ["failure", "missed", "output", "success"]
FAILED = HistoryEntry("a", 0, 0, None, "UTC", None, 1, "k", "failed", None, None, 0, 0, False, None)


def alert(job="a", topic="failure", receiver="r"):
    return Alert(receiver, topic, FAILED.replace(job=job))


@pytest.mark.parametrize(
    ("outcome", "reason", "why", "output", "notify_on", "topic"),
    [
        ("timed_out", None, None, None, ALL, "failure"),
        ("interrupted", None, None, None, ["missed", "output"], None),
        ("failed", None, None, "x", ["output"], "failure"),
        ("skipped", "skip_late", None, None, ALL, "missed"),
        ("skipped", "skip_overlap", None, None, ALL, "missed"),
        ("skipped", "skip_overlap", None, None, ["failure"], None),
        ("skipped", "skip_paused", "job.corrupt", None, ALL, "halted"),
        ("skipped", "skip_paused", "skip.paused", None, ALL, None),
        ("skipped", "skip_absent", None, None, ALL, None),
        ("succeeded", None, None, " \n", ["output"], None),
        ("succeeded", None, None, "x", ALL, "output"),
        ("succeeded", None, None, "x", ["success"], "success"),
    ],
)
def test_which_records_get_an_alert(outcome, reason, why, output, notify_on, topic):
    message = why and Message(why)
    entry = FAILED.replace(outcome=outcome, reason=reason, message=message, output=output)
    assert topic_of(entry, notify_on) == topic


def test_only_the_end_of_the_output_is_shown_and_without_terminal_codes():
    tail = output_tail("old\n" * 999 + "\x1b[31mred\x1b[0m\x07\n")
    _, body = compose(alert()._replace(entry=FAILED.replace(output=tail)), "ru")
    assert body.endswith("Вывод:\n…\n" + "old\n" * 19 + "red\ufffd")


def test_one_jobs_repeats_hide_no_other_job_topic_or_receiver():
    throttle = Throttle()
    assert sum(len(throttle.admit(alert(), now)) for now in range(1000)) == 1
    for other in (alert("b"), alert(topic="missed"), alert(receiver="s")):
        assert throttle.admit(other, 1000) == [other]


def test_many_jobs_make_a_digest_and_their_repeats_hide_no_first_alert():
    throttle = Throttle()
    sent = [a for n in range(10_000) for a in throttle.admit(alert(f"j{n % 5000}"), 0)]
    assert len(sent) == 10
    digest, *summaries = throttle.release(MINUTE)
    assert (digest.records, len(summaries)) == (4990, 10)
    title, body = compose(digest, "en")
    assert title == "More failures: 4990"
    assert "j39 and others" in body
    assert throttle.admit(alert("new"), MINUTE) == [alert("new")]


@pytest.mark.parametrize("seed", range(20))
def test_every_record_is_reported_once_and_then_forgotten(seed, monkeypatch):
    monkeypatch.setattr(alert_throttle, "MAX_BACKOFFS", 25)
    chance, throttle, now, sent = random.Random(seed), Throttle(), 0, []
    for _ in range(2000):
        now += chance.choice([0] * 60 + [SECOND, MINUTE, 5 * MINUTE, 10 * MINUTE])
        sent += throttle.admit(alert(f"j{chance.randrange(40)}"), now)
        assert len(throttle._backoffs) <= 25
    if seed % 2:
        sent += throttle.release_all(now)
    while (now := throttle.next_due()) is not None:
        sent += throttle.release(now)
    assert sum(one.records for one in sent) == 2000
    assert not throttle._backoffs
