import hmac

import pytest

from tests.rules.support import PAIR, at, on, timetable
from whenabouts.rules.cadences.base import Origin, day_nominal
from whenabouts.rules.cron.fields import read_field, values_of
from whenabouts.rules.cron.terms import MINUTES
from whenabouts.rules.draws import seeded_below
from whenabouts.rules.instants import DAY, MINUTE
from whenabouts.rules.minute_sets import draw_minutes


@pytest.mark.parametrize(("bits", "labels"), [(128, ["x"]), (129, ["x", "x:1"])])
def test_a_bound_of_over_128_bits_takes_a_second_block(bits, labels):
    bound = 2**bits - 159
    digest = b"".join(hmac.digest(b"seed", label.encode(), "sha256") for label in labels)
    assert seeded_below(b"seed", "x", bound) == int.from_bytes(digest) % bound


def test_each_hashed_term_has_the_next_label():
    expected = {seeded_below(b"seed", f"cron:minute:{number}", 60) for number in range(3)}
    assert values_of(read_field(MINUTES, "H,H,H"), b"seed") == sorted(expected)


def test_a_pair_is_named_as_the_first_draw_of_its_day():
    moment = timetable(**PAIR).after(at("00:00"), Origin(b"seed", 0))
    assert moment.nominal == day_nominal(on(4), 0)


def test_the_second_after_one_open_part_is_the_first_of_the_next():
    table = timetable(random=[0, DAY + MINUTE], between=[0, 1])
    assert table.after_run(at("00:00"), lambda: 0.5).at == at("00:00", 5)


def test_blocks_can_fit_fewer_draws_than_a_free_spread():
    minutes = (0, 1, 2, 3, 10, 20)
    assert len(draw_minutes(minutes, 3, 10, False, b"seed", "x")) == 3
    assert len(draw_minutes(minutes, 3, 10, True, b"seed", "x")) == 2
