import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from whenabouts.options.definitions import OPTIONS

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").rglob("whenabouts.toml"))


@pytest.fixture
def faults(cli):
    schema = cli("schema").json
    Draft7Validator.check_schema(schema)

    def find(text):
        # Editors take TOML's dates and times for strings.
        document = json.loads(json.dumps(tomllib.loads(text), default=str))
        return [error.message for error in Draft7Validator(schema).iter_errors(document)]

    return find


def test_every_example_and_the_starter_file_are_valid(faults, cli, folder):
    assert cli("init").status == 0
    assert len(EXAMPLES) >= 3
    for path in [*EXAMPLES, folder / "whenabouts.toml"]:
        assert faults(path.read_text()) == [], path


def test_the_less_usual_forms_pass_both_the_schema_and_check(faults, cli, folder):
    text = """
        seed = 7
        [calendars.office]
        weekdays = "Mon-Thu"
        days_off = [2031-01-02, "2031-02-03..2031-02-05"]
        [jobs.a]
        daily = [09:00:00, "17:00"]
        chance = "25%"
        calendar = { holidays = "DE" }
        notify_on = "failure, output"
        command = ["sleep", 1]
        env = { DEPTH = 3 }
        [jobs.b]
        once = 2099-01-01T09:00:00
        http = "http://localhost/"
        body = [1, {}, 3]
    """
    (folder / "whenabouts.toml").write_text(text)
    assert (faults(text), cli("check").status) == ([], 0)


@pytest.mark.parametrize(
    "text",
    [
        "stor = 'a.db'",
        "cron = '* * * * *'",
        "jobs.a = 1",
        "jobs.a.evry = '1h'",
        "jobs.a.every = 60",
        "jobs.a.attempts = true",
        "jobs.a.overlap = 'maybe'",
        "jobs.a.notify_on = ['never']",
        "jobs.a.daily = ['09:00']",
        "jobs.a.env.A = 1.1",
        "jobs.a.on_checkout.every = '1h'",
        "jobs.a.calendar.holiday = 'DE'",
        "calendars.a.holidays = 1",
    ],
)
def test_an_unknown_key_or_a_wrong_type_is_rejected(faults, text):
    assert faults(text)


@pytest.mark.parametrize("language", ["en", "ru"])
def test_every_key_is_described_in_the_readers_language(cli, language):
    top = cli("schema", "--lang", language).json["properties"]
    job, calendar = (
        top[key]["additionalProperties"]["properties"] for key in ("jobs", "calendars")
    )
    assert list(job) == [name for name in OPTIONS if name != "remove_after"]
    for key in [*top.values(), *job.values(), *calendar.values()]:
        assert " " in key["description"]
        assert key["description"].isascii() == (language == "en")


def test_tables_by_weekday_pass_the_schema_and_read_as_their_flags_do(faults, cli, folder):
    text = """
        [jobs.a]
        daily = { Mon-Thu = "09:00, 14:30", Fri = [10:00:00, 11:00:00] }
        timezone = "UTC"
        seed = "s"
        command = "true"
    """
    (folder / "whenabouts.toml").write_text(text)
    assert faults(text) == []
    assert faults(text.replace('"09:00, 14:30"', "9"))
    flags = ["--daily", "Mon-Thu=09:00, 14:30", "--daily", "Fri=10:00..11:00", "--seed", "s"]
    span = ["--after", "2031-01-01", "--json"]
    from_file = cli("preview", "a", *span).json
    from_flags = cli("preview", *flags, "--timezone", "UTC", *span).json
    assert len(from_file) == 10
    assert [slot["at"] for slot in from_file] == [slot["at"] for slot in from_flags]
