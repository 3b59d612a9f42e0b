import hmac
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tests.rules.test_cron import firings, refusal
from whenabouts.rules.cron import parse_cron

SEEDS = [f"seed {number}".encode() for number in range(1200)]


def draw(seed, label, bound):
    """The documented formula, written out apart from the code under test."""
    return int.from_bytes(hmac.digest(seed, label.encode(), "sha256")) % bound


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("H H H H H *", "42 59 11 24 4 *"),
        ("H H(0-7) * * *", "59 3 * * *"),
        ("H/15 * * * *", "14-59/15 * * * *"),
        ("H(0-29)/10 * * * *", "9-29/10 * * * *"),
        ("0~30 2 * * H", "18 2 * * 4"),
    ],
)
def test_what_a_seed_draws_is_pinned(text, plain):
    assert firings(text, 12, seed=b"example") == firings(plain, 12)


def test_each_field_and_each_term_follows_the_documented_formula():
    for seed in SEEDS[:40]:
        second, hour = draw(seed, "cron:second:0", 60), (22 + draw(seed, "cron:hour:0", 5)) % 24
        minutes = f"{draw(seed, 'cron:minute:0', 10)},15,{30 + draw(seed, 'cron:minute:1', 7)}-59/7"
        day, month = 1 + draw(seed, "cron:day:0", 28), 1 + draw(seed, "cron:month:0", 12)
        plain = f"{second} {minutes} {hour} {day} {month} {draw(seed, 'cron:weekday:0', 7)}"
        assert firings("H H(0-9),15,30~/7 H(22-2) H H H", 40, seed=seed) == firings(plain, 40)


@pytest.mark.parametrize(
    ("text", "read", "values"),
    [
        ("H 1 * * *", lambda at: at.minute, range(60)),
        ("~ 1 * * *", lambda at: at.minute, range(60)),
        ("0~30 1 * * *", lambda at: at.minute, range(31)),
        ("H/15 1 * * *", lambda at: at.minute, range(15)),
        ("H(5-7)/10 1 * * *", lambda at: at.minute, range(5, 8)),
        ("1 H(0-7) * * *", lambda at: at.hour, range(8)),
        ("1 1 H * *", lambda at: at.day, range(1, 29)),
        ("1 1 * * H(0-7)", datetime.weekday, range(7)),
    ],
)
def test_a_hashed_value_is_uniform_over_its_range(text, read, values):
    counts = Counter(read(firings(text, 1, seed=seed)[0]) for seed in SEEDS)
    assert sorted(counts) == list(values)
    expected, freedom = len(SEEDS) / len(values), len(values) - 1
    chi_square = sum((count - expected) ** 2 / expected for count in counts.values())
    assert chi_square < freedom + 5 * (2 * freedom) ** 0.5


@pytest.mark.slow
def test_two_fields_draw_independently():
    times = [firings("H H 1 * * *", 1, seed=seed)[0] for seed in SEEDS]
    assert sum(at.minute == at.second for at in times) < 2 * len(SEEDS) / 60


def test_a_hashed_field_is_a_fixed_time_at_a_clock_change():
    after, zone = datetime(2025, 3, 29, 12, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    assert firings("H/15 2 * * *", 1, after, zone) == [datetime(2025, 3, 30, 1, tzinfo=UTC)]


def test_a_hashed_day_is_ored_with_the_weekday():
    assert firings("0 0 H(5-5) * MON", 9) == firings("0 0 5 * MON", 9)


@pytest.mark.parametrize(
    "text", ["0 0 H(1-31) 2 *", "0 0 31 H *", "0 0 30 H(1-3) *", "0 0 H/30 2 *"]
)
def test_an_expression_that_some_seed_would_silence_is_refused(text):
    assert refusal(text).reason.key == "cron.may_never_fire"


@pytest.mark.parametrize(
    "text", ["0 0 H 2 *", "0 0 29 H *", "0 0 H(1-31) * *", "0 0 1,H(30-31) 2 *", "0 0 31 H MON"]
)
def test_an_accepted_expression_fires_whatever_the_seed(text):
    assert all(parse_cron(text, seed).next_after(0, UTC) for seed in SEEDS[:150])


def test_only_h_and_tilde_make_an_expression_hashed():
    texts = ["H * * * *", "0 0 * * ~", "0 0 * MARCH THU", "@HOURLY"]
    assert [parse_cron(text).hashed for text in texts] == [True, True, False, False]
