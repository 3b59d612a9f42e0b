"""The overview's grey list, its filters, and acting on a tag."""

import re
from contextlib import closing

import pytest

from tests.web import demo
from tests.web.test_pages import concerns, names, words
from whenabouts.testing import FakeScheduler


@pytest.fixture
def scheduler(store_url):
    with closing(FakeScheduler(store_url, now=demo.NOW, timezone="UTC")) as opened:
        yield opened


@pytest.fixture
def client(scheduler, serve, connect):
    connected = connect(*serve(scheduler))
    connected.follow_redirects = True
    return connected


def replay_all(client, job="job"):
    return client.post("/", data={"action": "replay", "job": job})


def test_a_weekly_job_that_failed_days_ago_is_still_a_problem(scheduler, client):
    scheduler.add("job", every="7d", command="false")
    scheduler.advance("23d")
    assert "1 job needs a look" in words(client.get("/"))


def test_a_fixed_job_turns_grey_and_its_slots_are_replayed_once(scheduler, client):
    scheduler.add("job", every="1h", command="false")
    scheduler.advance("5h")
    scheduler.update("job", command="true")
    scheduler.advance("1h")
    assert re.search("All is well.*5 slots are left", words(client.get("/")))
    assert "run again: 5." in words(replay_all(client))
    assert "run again: 0." in words(replay_all(client))
    scheduler.advance("1m")
    replays = [record for record in scheduler.history("job") if record.manual]
    assert [(each.outcome, each.attempt) for each in replays] == [("succeeded", 2)] * 5
    assert "Replay all" not in words(client.get("/"))


def test_a_replayed_miss_turns_grey_and_each_slot_of_its_range_counts(scheduler, client):
    scheduler.add("job", cron="*/10 * * * *", grace="1m", command="true")
    scheduler.downtime("395m")
    scheduler.advance("1m")
    scheduler.trigger("job")
    scheduler.advance("1s")
    assert concerns(client.get("/")) == [("missed", "job")]
    scheduler.replay("job")
    scheduler.advance("1s")
    assert re.search("All is well.*38 slots are left", words(client.get("/")))
    replay_all(client)
    assert "No slot is left" in words(client.get("/"))
    scheduler.advance("1m")
    slots = [each.slot for each in scheduler.history("job", limit=99) if each.started_at]
    assert len(slots) == len(set(slots)) == 40


@pytest.mark.parametrize(("end", "can_replay"), [("cancel", True), ("remove", False)])
def test_a_job_that_was_ended_turns_grey(scheduler, client, end, can_replay):
    scheduler.add("job", every="1h", command="false")
    scheduler.advance("2h")
    getattr(scheduler, end)("job")
    text = words(client.get("/"))
    assert "needs a look" not in text
    assert "2 slots are left" in text
    assert ("Replay all" in text) == replay_all(client).is_success == can_replay
    scheduler.advance("1m")
    assert len(scheduler.history("job")) == (4 if can_replay else 2)


def test_an_absence_refuses_replay_all(scheduler, client):
    scheduler.add("job", every="1h", command="false")
    scheduler.advance("2h")
    scheduler.add_absence(scheduler.now.date(), kind="freeze")
    assert replay_all(client).status_code == 400


@pytest.fixture
def tagged(scheduler):
    for name, command, tags in [
        ("a", "false", ["x y"]),
        ("b", "true", ["x y"]),
        ("c", "false", []),
    ]:
        scheduler.add(name, every="1h", command=command, tags=tags)
    scheduler.advance("1h")
    return lambda: [job.status for job in scheduler.jobs()]


def test_filters_combine(scheduler, client, tagged):
    for query, expected in [
        ("tag=x+y", "ab"),
        ("failing=1", "ac"),
        ("failing=1&tag=x+y", "a"),
        ("failing=1&q=c", "c"),
        ("failing=1&status=paused", ""),
        ("tag=x", ""),
    ]:
        assert names(client.get(f"/?{query}")) == list(expected)
    text = words(client.get("/?tag=x+y&q=b"))
    assert "All 1 Active 1 Paused 0 Completed 0 Failing 0" in text
    assert "2 jobs have the tag" in text
    scheduler.remove("a")
    assert "1 job has the tag" in words(client.get("/?tag=x+y"))


def test_a_tag_is_paused_resumed_and_after_a_question_cancelled(scheduler, client, tagged):
    def send(action, **more):
        return client.post("/?tag=x+y", data={"action": action, "tag": "x y", **more})

    assert 'value="soonish"' in send("pause", until="soonish").text
    assert send("pause", tag="other").status_code == 400
    assert names(send("pause", until="2h")) == ["a", "b"]
    scheduler.advance("121m")
    assert tagged() == ["active"] * 3
    send("pause")
    assert tagged() == ["paused", "paused", "active"]
    assert "resumed with the tag 'x y': 2" in words(send("resume"))
    assert "Cancel every job" in words(send("cancel"))
    assert tagged() == ["active"] * 3
    send("cancel", confirmed=1)
    assert tagged() == ["completed", "completed", "active"]


def test_a_run_whose_process_is_gone_is_not_called_running(scheduler, client):
    scheduler.add("job", every="1h", command="true")
    scheduler.advance("1h")
    scheduler.trigger("job")
    scheduler._engine.tick([], 1)
    assert "running now1" in words(client.get("/"))
    with scheduler._context.handle.store.write() as transaction:
        transaction.sql.run("UPDATE whenabouts_processes SET expires_at = 0")
    text = words(client.get("/"))
    assert "running now" not in text
    assert "job its process is gone" in text


@pytest.mark.parametrize(("path", "code"), [("/nope", 404), ("/?page=0", 400)])
def test_an_error_page_shows_its_code(client, path, code):
    assert f'<p class="eyebrow">{code}</p>' in client.get(path).text
