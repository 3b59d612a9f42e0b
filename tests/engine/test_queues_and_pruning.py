import pytest

from whenabouts.testing import FakeScheduler

START = "2027-01-01T00:00Z"


def nothing():
    pass


def test_a_process_runs_only_the_queues_that_it_serves(tmp_path):
    web = FakeScheduler(tmp_path / "jobs.db", now=START)
    web.add("light", every="1h", call=nothing)
    web.add("heavy", every="1h", call=nothing, queue="batch", grace="5m")
    assert {record.job for record in web.advance("2h30m")} == {"light"}
    assert 'queue "batch"' in web.get("heavy").message

    batch = FakeScheduler(tmp_path / "jobs.db", now=web.now, queues=["batch"])
    batch.advance("31m")
    ran, missed = batch.history("heavy")
    assert (ran.outcome, missed.reason, missed.last_slot.hour) == ("succeeded", "skip_late", 2)
    assert len(batch.history("light")) == 2


def test_a_slot_that_no_live_process_could_run_says_so(tmp_path):
    web = FakeScheduler(tmp_path / "jobs.db", now=START)
    web.add("heavy", once="2027-01-01T01:00Z", call=nothing, queue="batch", grace="5m")
    web.advance("2h")
    web.advance("0s")
    (missed,) = FakeScheduler(tmp_path / "jobs.db", now=web.now, queues="batch").advance("1s")
    assert "no live process could run" in missed.message


@pytest.mark.slow
def test_history_older_than_keep_history_goes_but_the_newest_thousand_stay():
    fake = FakeScheduler(now=START)
    for name, keep in [("short", "1h"), ("day", "20h"), ("all", "unlimited")]:
        fake.add(name, every="1m", call=nothing, keep_history=keep)
    fake.advance("22h")
    kept = {job.name: len(fake.history(job.name, limit=0)) for job in fake.jobs()}
    assert kept == {"short": 1000, "day": 1201, "all": 1320}
    assert fake.history("short", limit=1)[0].slot == fake.now
    assert {job.run_count for job in fake.jobs()} == {1320}


@pytest.mark.slow
def test_ninety_days_are_kept_by_default_for_a_removed_job_too():
    fake = FakeScheduler(now=START)
    fake.add("hourly", every="1h", call=nothing)
    assert len(fake.advance("100d")) == 90 * 24 + 1
    fake.remove("hourly")
    assert len(fake.advance("100d")) == 1000


@pytest.mark.slow
def test_pruning_lets_no_slot_fire_again_and_no_cap_slip():
    fake, calls = FakeScheduler(now=START), []
    job = {"name": "capped", "every": "1m", "max_runs": 1100, "keep_history": "1m"}
    job["call"] = lambda: calls.append(fake.now)
    for _ in range(2):
        fake.add_many([job])
        fake.advance("18h")
    assert len(calls) == len(set(calls)) == 1100


def test_a_removed_job_keeps_its_own_keep_history():
    fake = FakeScheduler(now=START)
    fake.add("hourly", every="1h", keep_history="unlimited", call=nothing)
    fake.advance("1100h")
    fake.remove("hourly")
    assert len(fake.advance("100d")) == 1100
    fake.add("hourly", every="1h", call=nothing)
    fake.remove("hourly")
    assert len(fake.advance("1d")) == 1000
