import pytest

from tests.cli.conftest import stores


def test_a_file_that_was_never_applied_is_previewed_without_a_store(cli, job_file, folder):
    slots = cli("preview", "--after", "2047-01-04", "--count", "3", "--json").json
    assert [(slot["job"], slot["exact"]) for slot in slots] == [
        ("backup", True),
        ("survey", False),
        ("backup", True),
    ]
    assert slots[0]["at"] == "2047-01-04T01:00:00Z"
    assert slots[0]["local"] == "2047-01-04T02:00:00+01:00"
    assert stores(folder) == []


def test_only_examples_are_marked(cli, job_file):
    assert "~" in cli("preview", "survey").out
    assert "~" not in cli("preview", "backup").out


def test_the_file_and_the_store_agree_once_it_is_applied(cli, applied, folder):
    from_file = cli("preview", "survey", "--json").json
    applied.unlink()
    assert cli("preview", "survey", "--store", "whenabouts.db", "--json").json == from_file
    assert all(slot["exact"] for slot in from_file)


def test_a_job_that_was_added_is_previewed_beside_those_of_the_file(cli, applied):
    cli("add", "extra", "--cron", "0 12 * * *", "--", "true")
    assert len(cli("preview", "extra", "--json").json) == 10
    assert {slot["job"] for slot in cli("preview", "--json").json} == {"backup", "survey", "extra"}


def test_after_is_strict_and_in_the_zone_of_the_job(cli, job_file):
    job_file.write_text('[jobs.a]\ncron = "0 9 * * *"\ntimezone = "Asia/Tokyo"\ncommand = "true"\n')
    for after, first in [("2047-01-04 08:59", "2047-01-04"), ("2047-01-04 09:00", "2047-01-05")]:
        slot = cli("preview", "a", "--after", after, "--json").json[0]
        assert slot["local"] == f"{first}T09:00:00+09:00"


def test_flags_alone_are_previewed_with_the_days_they_skip(cli, folder):
    flags = ["--cron", "0 9 * * *", "--calendar", "weekdays", "--after", "2027-01-01", "--json"]
    assert [slot["at"][:10] for slot in cli("preview", *flags, "--count", "2").json] == [
        "2027-01-01",
        "2027-01-04",
    ]
    decisions = [slot["decision"] for slot in cli("preview", *flags, "--skipped").json]
    assert decisions[:2] == ["run", "skip_non_working_day"]
    assert stores(folder) == []


def test_flags_take_the_zone_and_calendar_of_the_file(cli, job_file):
    job_file.write_text(f'calendar = "weekdays"\n{job_file.read_text()}')
    flags = ["--cron", "0 9 * * *", "--after", "2027-01-02", "--json"]
    assert cli("preview", *flags).json[0]["at"] == "2027-01-04T08:00:00Z"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["backup", "--every", "1h"], "not both"),
        (["--after", "03/04/2027"], "--after"),
        (["--daily", "25:00"], "25:00"),
    ],
)
def test_a_bad_question_is_refused(cli, job_file, words, complaint):
    reply = cli("preview", *words)
    assert reply.status == 2
    assert complaint in reply.err
