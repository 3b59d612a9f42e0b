from datetime import UTC, datetime, timedelta

from tests.waiting import eventually


def test_an_absence_is_added_listed_and_removed(applied, cli):
    added = cli("absence", "add", "2031-08-04..2031-08-15", "--job", "survey", "--note", "away")
    assert "vacation from 2031-08-04 to 2031-08-15, for survey" in added.out
    (absence,) = cli("absence", "list", "--json").json
    assert (absence["first"], absence["jobs"], absence["note"]) == (
        "2031-08-04",
        ["survey"],
        "away",
    )
    assert "away" in cli("absence", "list").out
    (slot,) = cli("preview", "survey", "--after", "2031-08-04", "--count", 1, "--json").json
    assert slot["local"].startswith("2031-08-18")
    assert cli("absence", "remove", absence["id"]).status == 0
    assert cli("absence", "remove", absence["id"]).status == 2
    assert cli("absence", "list", "--json").json == []


def test_it_must_say_which_jobs_it_covers(applied, cli):
    for flags in ([], ["--all", "--job", "survey"]):
        reply = cli("absence", "add", "2031-08-04", *flags)
        assert (reply.status, "--job NAME" in reply.err) == (2, True)


def test_it_reaches_a_running_scheduler(cli, start):
    cli("add", "tick", "--every", "1s", "--", "true")
    start("run")
    eventually(lambda: cli("history", "--json").json)
    today = datetime.now(UTC).date()
    cli("absence", "add", f"{today}..{today + timedelta(1)}", "--all", "--kind", "freeze")
    eventually(lambda: cli("history", "--json").json[0]["reason"] == "skip_absent")
