"""Inputs that are right, nearly right, or noise."""

from datetime import UTC, datetime

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)


def words(text):
    return st.sampled_from(text.split())


def joined(*parts):
    pieces = (st.just(part) if isinstance(part, str) else part for part in parts)
    return st.tuples(*pieces).map(lambda drawn: "".join(map(str, drawn)))


_STRAYS = st.sampled_from(
    [*" \t\n\0\u00a0\u200b\ud800²٣İß–-.,:/#~*?()LWH0", "..", "", "9" * 30, "9" * 5000]
)


@st.composite
def _slipped(draw, texts):
    text = draw(texts)
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(_STRAYS) + text[at + draw(st.integers(0, 1)) :]


def roughly(texts):
    return st.one_of(texts, _slipped(texts), st.text(max_size=20))


def _field(low, high, extras):
    number = st.integers(low, high)
    return st.one_of(
        words(f"* {extras}"),
        joined(number),
        joined(number, words("- , ~ /"), number),
        joined(words("* H"), "/", number),
        joined("H(", number, "-", number, ")"),
    )


_FIVE_FIELDS = st.tuples(
    _field(0, 59, "H"),
    _field(0, 23, "H 2"),
    st.just("*") | _field(1, 31, "? L LW L-3 L-30 15W 31W 31"),
    st.just("*") | _field(1, 12, "feb NOV-FEB"),
    st.just("*") | _field(0, 7, "? 5L 1#2 0#5 fri-mon"),
).map(" ".join)
crons = _FIVE_FIELDS | joined(_field(0, 59, "H"), " ", _FIVE_FIELDS) | words("@daily @Yearly")

_PART = joined(words("1 2 30 90 0 1.5 .5 366 36500"), words("m h d s w mo ms min Days ч"))
durations = _PART | joined(_PART, st.sampled_from(["", " ", " and "]), _PART)
_DASHES = st.sampled_from(["..", "-", " – ", " to "])
duration_ranges = joined(_PART, _DASHES, _PART)

_CLOCKS = words("00:00 02:00 2:30 03:00 7:30 9am noon 5pm 17:10 23:59 24:00")
ranges = joined(_CLOCKS, _DASHES, _CLOCKS) | _CLOCKS

_DATES = words("2027-01-04 2027-03-28 2027-10-31 2028/2/29 20271231 1970-01-01 9000-12-31")
moments = _DATES | joined(
    _DATES, st.sampled_from("T "), _CLOCKS, st.sampled_from(["", "Z", "+23:59", "-08"])
)

junk = st.recursive(
    st.one_of(
        st.booleans(),
        st.integers(),
        st.floats(),
        st.binary(max_size=3),
        st.text(max_size=5),
        st.datetimes(),
        st.times(),
        st.timedeltas(),
        st.just(10**400),
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


def _cadence(required, **optional):
    shared = {
        "seed": words("a b"),
        "calendar": words("weekdays US de-by") | st.just({"weekdays": "Sun"}),
        "not_before": moments,
        "not_after": moments,
        "max_runs": st.integers(1, 3),
    }
    zones = words("UTC europe/berlin Australia/Lord_Howe Pacific/Apia America/Santiago")
    return st.fixed_dictionaries(required | {"timezone": zones}, optional=optional | shared)


_CHANCES = words("1 0.5 5% 1e-9")
option_sets = st.one_of(
    _cadence({"cron": crons}, jitter=durations),
    _cadence({"every": _PART}, jitter=durations),
    _cadence({"once": moments}),
    _cadence({"random": duration_ranges}, between=ranges),
    _cadence({"daily": ranges}, chance=_CHANCES),
    _cadence(
        {"daily": ranges, "times": st.integers(1, 40)},
        min_gap=words("1m 7m 1h"),
        spread=words("blocks uniform"),
    ),
    _cadence({"session": _PART}, checkin=ranges, extra=_PART, chance=_CHANCES),
)
starts = st.sampled_from(
    [
        datetime(2027, 3, 27, 23, tzinfo=UTC),
        datetime(2027, 10, 31, 0, 30, tzinfo=UTC),
        datetime(2011, 12, 29, tzinfo=UTC),
        datetime(9000, 12, 30, tzinfo=UTC),
    ]
)
