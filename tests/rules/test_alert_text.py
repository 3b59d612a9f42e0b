import pytest

from tests.rules.support import at
from whenabouts.messages import Message
from whenabouts.rules.alert_throttle import Throttle
from whenabouts.rules.alerts import Alert, SizeLimits, compose, compose_within, output_tail
from whenabouts.rules.instants import MINUTE
from whenabouts.rules.job.state import HistoryEntry

FAILED = HistoryEntry(
    "a", 0, at("09:00"), None, "Asia/Tokyo", None, 1, "k", "failed", None, None, 0, 0, False, None
)
SLOT = "Slot: 2027-01-04 09:00:00 JST (Asia/Tokyo)"


def alert(topic="failure", **entry):
    return Alert("receiver", topic, FAILED.replace(**entry))


@pytest.mark.parametrize(
    ("news", "title", "lines"),
    [
        (alert(), "a failed", ["a failed", SLOT]),
        (alert(kind="checkin"), "a (check-in) failed", ["a (check-in) failed", SLOT]),
        (alert("halted"), "a was paused by the scheduler", ["a was paused by the scheduler", SLOT]),
        (alert(timezone="UTC"), "a failed", ["a failed", "Slot: 2027-01-04 00:00:00 UTC"]),
        (
            alert(last_slot=at("10:00")),
            "a failed",
            ["a failed", "Slot: 2027-01-04 09:00:00 JST .. 2027-01-04 10:00:00 JST (Asia/Tokyo)"],
        ),
        (
            alert(attempt=2, message=Message("skip.paused")),
            "a failed",
            ["a failed", SLOT, "Attempt: 2", "Why: the job was paused"],
        ),
        (
            alert()._replace(records=2),
            "a failed (×2)",
            ["Repeats since the last message: 2", "Latest: a failed", SLOT],
        ),
        (
            alert()._replace(records=3, jobs=("b", "a")),
            "More failures: 3",
            ["Jobs: b, a", "Latest: a failed", SLOT],
        ),
    ],
)
def test_the_title_and_body_of_an_alert(news, title, lines):
    assert compose(news, "en") == (title, "\n".join(lines))


def test_the_title_is_in_the_language_of_the_body():
    title, body = compose(alert(), "ru")
    assert title == body.splitlines()[0] != "a failed"


@pytest.mark.parametrize(
    ("output", "tail"),
    [
        (None, None),
        (" \n", None),
        (" a\n", " a"),
        ("x" * 1200, "x" * 1200),
        ("y" + "x" * 1200, "…\n" + "x" * 1200),
        ("x\n" * 20, "x\n" * 19 + "x"),
        ("y\n" + "x\n" * 20, "…" + "\nx" * 20),
    ],
    ids=range(7),
)
def test_output_is_cut_only_past_its_limits(output, tail):
    assert output_tail(output) == tail


def test_the_pauses_between_repeats_lengthen_to_an_hour():
    throttle = Throttle()
    sent = [minute for minute in range(150) if throttle.admit(alert(), minute * MINUTE)]
    assert sent == [0, 1, 6, 21, 81, 141]


def test_the_halves_of_a_pair_do_not_hide_each_other():
    throttle = Throttle()
    for half in (alert(kind="checkin"), alert(kind="checkout")):
        assert throttle.admit(half, 0) == [half]


def test_a_message_fits_any_limit_and_keeps_its_start_and_the_outputs_end():
    plain = alert()
    for output in (None, "END", "x" * 1000 + "END"):
        long = plain._replace(entry=plain.entry.replace(output=output))
        whole = compose(long, "en")[1]
        for limit in range(20, 1300, 7):
            _, body = compose_within(long, "en", SizeLimits(limit, 250))
            assert len(body) <= limit
            assert body[:5] == whole[:5]
            assert body.endswith("END") or output is None
            assert body == whole or len(whole) > limit
