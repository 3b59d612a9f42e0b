import json
import re
from pathlib import Path

import pytest

from tests.options.jobs import completed, job, refused, send
from whenabouts.errors import ScheduleError
from whenabouts.options.declaration import declare, show_options
from whenabouts.options.definitions import OPTIONS, Defaults
from whenabouts.options.schedule import normalise_schedule
from whenabouts.rules.instants import DAY, HOUR, MINUTE


def shown(declared):
    return show_options(declared.schedule, declared.policy, declared.action)


def test_any_part_selects_a_pair_and_the_rest_is_filled_in():
    assert job(extra="10m").schedule == {
        "checkin": [450, 490],
        "checkout": [990, 1030],
        "session": 9 * HOUR,
        "extra": 10 * MINUTE,
        "calendar": "weekdays",
    }
    assert "calendar" not in job(extra="0m", calendar="every day").schedule


def test_only_a_pairs_finite_window_must_end_before_midnight():
    assert job(session="9h", grace="6h49m").policy == {"grace": 409 * MINUTE}
    assert job(session="9h", grace="8h", checkout_grace="unlimited").policy["grace"] == 8 * HOUR
    assert job(daily="23:58", grace="5m").policy == {"grace": 5 * MINUTE}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"random": "10s..2000d"}, "1m..366d"),
        ({"session": "9h41m"}, "clipped short at 17:10"),
        ({"session": "8h9m"}, "clipped to 16:30"),
        ({"cron": "0 0 9 ? * 2"}, "Tuesday"),
        ({"notify": "${WHENABOUTS_TEST_UNSET}"}, "WHENABOUTS_TEST_UNSET"),
        ({"http": "${WHENABOUTS_TEST_UNSET}/hook"}, "WHENABOUTS_TEST_UNSET"),
    ],
)
def test_a_doubtful_setting_is_taken_with_a_warning(options, words):
    [warning] = job(**options).warnings
    assert words in str(warning)
    assert '"report"' in str(warning)


def test_a_session_that_can_fit_gets_no_warning():
    assert job(session="9h40m").warnings == job(session="8h10m").warnings == ()


def test_a_random_range_is_stored_clamped():
    assert job(random="10s..2000d").schedule == {"random": [MINUTE, 366 * DAY]}


def test_bounds_of_different_forms_are_compared_in_the_jobs_zone():
    bounds = {"not_before": "2027-02-01T20:00Z", "not_after": "2027-02-01"}
    assert job(timezone="UTC", **bounds).schedule["not_after"] == "2027-02-01"
    assert refused(timezone="Asia/Tokyo", **bounds).reason.key == "option.bounds_order"


def test_a_job_takes_the_defaults_that_it_does_not_override():
    defaults = Defaults({"timezone": "asia/tokyo", "queue": "slow", "notify": "json://a"})
    declared = declare("a", completed({"notify": [], "queue": None}), defaults)
    assert declared.schedule["timezone"] == "Asia/Tokyo"
    assert declared.policy == {"queue": "slow"}


def test_variables_are_expanded_in_a_seed_and_stored_unread_elsewhere(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    declared = job(seed="${TOKEN}", http="https://a.org/${TOKEN}", headers={"A": "${TOKEN}"})
    assert declared.seed == b"hunter2"
    assert "hunter2" not in repr(declared) + json.dumps(declared.action)
    monkeypatch.delenv("TOKEN")
    assert "TOKEN" in str(refused(seed="${TOKEN}"))


def test_a_schedule_from_an_end_user_reads_no_variable_and_takes_no_action(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    assert normalise_schedule({"every": "1h", "seed": "${TOKEN}"})[1] == b"${TOKEN}"
    with pytest.raises(ScheduleError, match="command"):
        normalise_schedule({"every": "1h", "command": "true"})


def test_a_checkout_command_inherits_what_it_does_not_give():
    main = {"session": "9h", "cwd": "app", "env": {"A": "1"}, "shell": "/bin/bash"}

    def checkout(**options):
        return job(**main, on_checkout=options).action["on_checkout"]

    inherited = {"cwd": "/srv/app", "env": {"A": "1"}}
    assert checkout(command="x") == {"command": "x", "shell": "/bin/bash", **inherited}
    assert checkout(command=["x"]) == {"command": ["x"], **inherited}
    assert checkout(command="x", cwd=".", env={}, shell="/bin/sh") == {
        "command": "x",
        "cwd": "/srv",
    }


def test_functions_are_kept_beside_their_references():
    def stop():
        pass

    declared = job(session="9h", call=send, on_checkout=stop)
    assert declared.functions == {"main": send, "on_checkout": stop}
    assert declared.action["call"] == "tests.options.jobs:send"
    assert "local" not in declared.action
    assert declared.action["on_checkout"]["local"] is True
    assert job(call=" app:send ").action == {"call": "app:send", "path": "/srv"}


def test_kwargs_are_copied():
    kwargs = {"user": [1]}
    declared = job(call=send, kwargs=kwargs)
    kwargs["user"].append(2)
    assert declared.action["kwargs"] == {"user": [1]}


def test_a_table_as_body_becomes_json_text():
    assert json.loads(job(http="https://a.org", body={"a": "я"}).action["body"]) == {"a": "я"}


@pytest.mark.parametrize(
    "options",
    [
        {"cron": "0 2 * * *", "jitter": "20m", "attempts": 3, "backoff": "0s", "grace": "1.5s"},
        {"daily": "22:00..02:00", "times": 3, "min_gap": "1h", "spread": "blocks", "chance": 0.5},
        {"daily": "9am", "not_before": "2027-01-01", "not_after": "2027-02-01T09:00+02:00"},
        {"random": "2h..3d", "between": "9-17", "notify_on": [], "keep_history": "unlimited"},
        {"session": "9h", "calendar": "none", "shell": "bash", "on_checkout": {"command": "x"}},
        {"session": "9h", "shell": "bash", "on_checkout": {"command": "x", "shell": "/bin/sh"}},
        {"once": "2027-01-01 09:00", "call": "app:send", "kwargs": {"a": [1, None]}},
        {"http": "https://a.org", "method": "put", "headers": {"A": "${HOME}"}, "body": "b"},
    ],
)
def test_shown_options_declare_the_same_job(options):
    declared = job(**options)
    assert job(**json.loads(json.dumps(shown(declared)))) == declared


def test_shown_options_hold_no_secret():
    declared = job(
        session="9h",
        seed="hunter2",
        env={"A": "hunter2"},
        notify=["json://example.org/hunter2"],
        on_checkout={"http": "https://me:hunter2@example.org", "headers": {"A": "hunter2"}},
    )
    assert "hunter2" not in json.dumps(shown(declared))


def test_every_option_has_help_in_both_languages_and_a_row_in_the_reference():
    reference = (Path(__file__).parents[2] / "docs" / "options.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"(?m)^\| `(\w+)` \|", reference))
    for name, option in OPTIONS.items():
        assert option.help.render("en") != option.help.render("ru")
        assert name in documented
