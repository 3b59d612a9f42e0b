import pytest

from tests.waiting import eventually


@pytest.mark.parametrize("first", [None, "remove"])
def test_stop_ends_a_command_in_another_process(cli, start, folder, store_url, first):
    store = ("--store", store_url)
    command = ("--", "sh", "-c", "echo began; touch began; exec sleep 600")
    cli("add", "job", "--once", "now", "--attempts", 3, *store, *command)
    process = start("run", "--until-idle", *store)
    eventually((folder / "began").exists)
    if first:
        assert "whenabouts stop job" in cli(first, "job", *store).err
    assert "Asked the run of 'job' to stop" in cli("stop", "job", *store).out
    assert process.wait(60) == 0
    (record,) = cli("history", "job", "--json", *store).json
    assert (record["outcome"], record["reason"]) == ("interrupted", "stopped")
    assert record["output"].strip() == "began"


def test_pause_and_skip_say_when_the_job_runs_next(cli, applied):
    paused = cli("pause", "backup", "--until", "2090-01-06").out
    assert "until 2090-01-06 00:00" in paused
    assert "Next run: 2090-01-06 02:00" in paused
    skipped = cli("skip", "backup").out
    assert "slot of 2090-01-06 02:00" in skipped
    assert "Next run: 2090-01-07 02:00" in skipped
