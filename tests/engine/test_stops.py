import pytest

from tests.engine.support import PAIR, broken, fake, halves, idle, records, scripted, story
from whenabouts import JobNotFound, ScheduleError


@pytest.fixture
def s(store_url):
    with fake(store_url) as scheduler:
        yield scheduler


def test_a_stopped_run_is_not_retried_and_the_schedule_goes_on(s):
    s.add("job", every="1h", attempts=3, call=scripted(s, ("5m", lambda: s.stop_run("job"))))
    s.advance("2h")
    assert story(s) == ["01:00 stopped", "02:00 succeeded"]
    first = records(s)[0]
    assert (first.outcome, first.message) == ("interrupted", "it was stopped by hand")


def test_a_run_that_awaits_its_retry_is_dropped(s):
    s.add("job", once="in 1h", attempts=3, backoff="10m", call=broken)
    s.advance("61m")
    assert s.stop_run("job").status == "completed"
    s.advance("1d")
    assert story(s) == ["01:00 failed", "01:00 skip_cancelled"]


def test_every_queued_manual_run_is_dropped(s):
    s.add("job", every="1h", call=idle)
    for _ in range(70):
        s.trigger("job")
    assert s.stop_run("job").warnings == ()
    s.advance("1h")
    assert story(s) == ["00:00 skip_cancelled"] * 70 + ["01:00 succeeded"]


def test_a_key_leaves_the_other_runs_alone(s):
    def stop_itself():
        s.trigger("job")
        s.stop_run("job", s.history("job")[0].key)

    s.add("job", every="1h", call=scripted(s, ("5m", stop_itself)))
    s.advance("90m")
    assert story(s) == ["01:00 stopped", "01:05 succeeded"]


def test_a_scheduled_slot_that_waits_is_kept(s):
    s.add("job", every="1h", overlap="wait", call=scripted(s, ("70m", lambda: s.stop_run("job"))))
    s.advance("150m")
    assert story(s) == ["01:00 stopped", "02:00 succeeded"]


def test_a_stopped_check_in_is_still_followed_by_its_check_out(s):
    s.add("job", **PAIR, call=scripted(s, lambda: s.stop_run("job")))
    s.advance("1d")
    assert halves(s) == ["checkin stopped", "checkout succeeded"]


@pytest.mark.parametrize("control", ["cancel", "remove"])
def test_ending_a_job_names_the_way_to_stop_its_run(s, control):
    said = []
    steps = (lambda: said.extend(getattr(s, control)("job").warnings), lambda: s.stop_run("job"))
    s.add("job", every="1h", call=scripted(s, steps))
    s.advance("3h")
    assert said == ['job "job": a run is still going; stop_run() ends it']
    assert story(s) == ["01:00 stopped"]


def test_with_nothing_to_stop_it_says_so(s):
    s.add("job", every="1h", call=idle)
    assert s.stop_run("job").warnings == ('job "job" had no run to stop',)
    with pytest.raises(ScheduleError, match='no running or waiting run with the key "x"'):
        s.stop_run("job", "x")
    with pytest.raises(JobNotFound):
        s.stop_run("other")
