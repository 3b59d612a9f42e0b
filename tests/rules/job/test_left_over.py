import pytest

from tests.rules.support import PAIR, advanced, at, begun, finished, started
from whenabouts.rules.instants import HOUR
from whenabouts.rules.job.pairs import checkout_left_over


@pytest.mark.parametrize(
    ("grace", "now", "is_left_over"),
    [
        (9, at("23:59"), False),
        (9, at("00:00", 5), True),
        (9, at("02:00", 5), True),
        (9, at("02:01", 5), False),
        (20, at("07:59", 5), True),
        (20, at("08:01", 5), False),
    ],
)
def test_a_checkout_is_left_over_from_midnight_until_its_window_or_the_next_checkin(
    grace, now, is_left_over
):
    job = begun(**PAIR, checkout_grace=grace * HOUR)
    finished(job, started(job, at("08:01")), "succeeded", at("08:02"))
    assert checkout_left_over(job, now) is (job.runs[0] if is_left_over else None)


def test_a_checkout_whose_checkin_was_missed_is_not_left_over():
    job = begun(**PAIR)
    advanced(job, at("09:00"))
    assert [run.kind for run in job.runs] == ["checkout"]
    assert checkout_left_over(job, at("00:05", 5)) is None
