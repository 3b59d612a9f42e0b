"""Any input gives a result or a `ScheduleError` that reads in both languages."""

from contextlib import contextmanager
from itertools import islice

from hypothesis import given
from hypothesis import strategies as st

from tests.system.fuzz import inputs
from tests.system.fuzz.inputs import roughly, seeded
from whenabouts import Schedule, ScheduleError
from whenabouts.jobfile.load import read_job_file
from whenabouts.options.definitions import SCHEDULE_OPTIONS
from whenabouts.options.kinds import BOUND, LENGTH, LENGTH_RANGE, TIME_OR_HOURS


@contextmanager
def refusal_allowed():
    try:
        yield
    except ScheduleError as error:
        assert error.reason.render("en") != error.reason.render("ru")
        assert len(str(error).encode()) < 2000


def check_round_trip(kind, text):
    value = None
    with refusal_allowed():
        value = kind.read(text)
    if value is not None:
        assert kind.read(kind.show(value)) == value


def check_schedule(options, after):
    schedule = None
    with refusal_allowed():
        schedule = Schedule(**options)
    if schedule is not None:
        assert schedule.describe("en") != schedule.describe("ru")
        found = [slot.at for slot in islice(schedule.upcoming(after), 3)]
        assert found == sorted(found)
        assert all(moment > after for moment in found)


@seeded
@given(roughly(inputs.durations))
def test_a_duration_is_refused_or_reads_back(text):
    check_round_trip(LENGTH, text)


@seeded
@given(roughly(inputs.duration_ranges))
def test_a_duration_range_is_refused_or_reads_back(text):
    check_round_trip(LENGTH_RANGE, text)


@seeded
@given(roughly(inputs.ranges))
def test_a_time_range_is_refused_or_reads_back(text):
    check_round_trip(TIME_OR_HOURS, text)


@seeded
@given(roughly(inputs.moments))
def test_a_moment_is_refused_or_reads_back(text):
    check_round_trip(BOUND, text)


@seeded
@given(roughly(inputs.crons), inputs.starts)
def test_a_cron_is_refused_or_gives_later_slots_in_order(text, after):
    check_schedule({"cron": text, "timezone": "Europe/Berlin"}, after)


@seeded
@given(inputs.option_sets, inputs.starts)
def test_a_set_of_options_is_refused_or_gives_later_slots_in_order(options, after):
    check_schedule(options, after)


@seeded
@given(inputs.option_sets, st.sampled_from(list(SCHEDULE_OPTIONS)), inputs.junk, inputs.starts)
def test_a_value_of_any_type_is_refused_or_works(options, name, value, after):
    check_schedule(options | {name: value}, after)


_LINES = ["[jobs.a]", "[calendars.c]", "every = '1h'", "command = 'x'", "calendar = 'c'", "a = ["]


@seeded
@given(st.lists(roughly(st.sampled_from(_LINES)), max_size=6))
def test_a_job_file_gives_jobs_or_problems_that_name_it(tmp_path, lines):
    path = tmp_path / "jobs.toml"
    path.write_bytes("\n".join(lines).encode(errors="surrogatepass"))
    assert all("jobs.toml" in problem.render() for problem in read_job_file(path).problems)
