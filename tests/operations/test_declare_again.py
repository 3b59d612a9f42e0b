import json
import sqlite3
from contextlib import closing

import pytest

from tests.engine.support import at, fake, idle, scripted, story
from whenabouts import ScheduleError, Scheduler

SECRETS = [
    {"call": "app:sync", "kwargs": {"token": "t0p", "to": [{"password": 1234}], "page": 1}},
    {"http": "https://me:pw@example.org/a", "headers": {"X-Key": "k"}, "body": {"token": "t"}},
    {"command": "sync --token abc --password='x y'", "env": {"A": "1"}, "seed": "mine"},
    {"command": ["sync", "--token", "abc"], "notify": ["json://a/1", "json://a/2", "${TO}/3"]},
]


@pytest.fixture
def s():
    with fake() as scheduler:
        yield scheduler


@pytest.fixture
def real(tmp_path):
    with closing(Scheduler(tmp_path / "jobs.db", timezone="UTC")) as scheduler:
        yield scheduler


@pytest.fixture
def stored(tmp_path):
    def read():
        db = sqlite3.connect(tmp_path / "jobs.db")
        *texts, seed = db.execute("SELECT policy, action, seed FROM whenabouts_jobs").fetchone()
        db.close()
        return json.loads(texts[0]) | json.loads(texts[1]) | {"seed": seed}

    return read


@pytest.mark.parametrize("if_exists", ["update", "replace"])
@pytest.mark.parametrize("options", SECRETS)
def test_a_job_added_from_its_own_options_keeps_its_secrets(real, stored, options, if_exists):
    shown = real.add("job", every="1h", **options).options
    before = stored()
    assert shown.get("seed") == ("***" if "seed" in options else None)
    assert real.add("job", if_exists=if_exists, **{**shown, "attempts": 3}).warnings == ()
    assert stored() == before | {"attempts": 3}


@pytest.mark.parametrize(
    ("first", "edited", "result"),
    [
        ("a --token T --secret S", "b --secret *** --token ***", "b --secret S --token T"),
        (["a", "--token", "T"], ["a", "-v", "--token", "***"], ["a", "-v", "--token", "T"]),
        ("a --token T", "echo *** done", "echo *** done"),
    ],
)
def test_a_mask_keeps_its_secret_in_an_edited_command(real, stored, first, edited, result):
    real.add("job", every="1h", command=first)
    assert real.add("job", every="1h", command=edited).warnings == ()
    assert stored()["command"] == result


@pytest.mark.parametrize(
    "options",
    [{"env": {"A": "***"}}, {"seed": "***"}, {"notify": "json://***"}, {"stdin": "token=***"}],
)
def test_a_mask_with_no_secret_behind_it_draws_a_warning(real, options):
    for _ in range(2):
        (warning,) = real.add("job", every="1h", command="true", **options).warnings
        assert f"{next(iter(options))} holds the mask" in warning


def test_dropping_one_of_two_like_masks_is_refused(real):
    real.add("job", every="1h", command="true", notify=["json://a/1", "json://a/2"])
    with pytest.raises(ScheduleError, match="not clear which"):
        real.add("job", every="1h", command="true", notify=["json://***"])


def test_masks_keep_secrets_in_a_job_file_and_in_flags(real, stored, tmp_path, monkeypatch):
    from whenabouts.cli.dispatch import dispatch

    monkeypatch.chdir(tmp_path)
    real.add("job", every="1h", command="true", env={"A": "1"}, seed="mine")
    before, store = stored(), ["--store", "jobs.db"]
    flags = ["--every", "2h", "--env", "A=***", "--seed", "***", "--command", "true"]
    assert dispatch(["add", "job", *store, *flags]) == 0
    assert stored() == before
    file = tmp_path / "jobs.toml"
    file.write_text('[jobs.job]\nevery="3h"\ncommand="true"\nseed="***"\nenv={A="***"}\n')
    assert real.apply(file).changed == ("job",)
    assert stored() == before


@pytest.mark.parametrize(
    "limit",
    [{"every": "1h", "max_runs": 1}, {"once": at("01:00")}, {"random": "1h..2h", "max_runs": 1}],
)
def test_a_job_that_adds_itself_in_its_last_run_is_refused_as_afterwards(s, limit):
    def again():
        s.add("job", call=again, **limit)

    again()
    (record,) = s.advance("1d")
    with pytest.raises(ScheduleError) as afterwards:
        again()
    assert str(afterwards.value) in record.message


def test_a_random_job_may_add_itself(s):
    def again():
        assert s.add("job", call=again, random="1h..2h").warnings == ()

    again()
    assert {record.outcome for record in s.advance("5h")} == {"succeeded"}


def test_an_edit_after_the_check_in_names_the_check_out_that_stays(s):
    pair = {"checkin": "09:00..09:10", "call": idle}
    s.add("job", checkout="17:00..17:10", **pair)
    assert s.add("job", checkout="18:00..18:10", **pair).warnings == ()
    s.advance("10h")
    assert s.add("job", checkout="18:00..18:10", attempts=2, **pair).warnings == ()
    (warning,) = s.add("job", checkout="17:30..18:30", **pair).warnings
    assert "check-out due at 2027-01-04 18:" in warning


@pytest.mark.parametrize(
    ("value", "warns"), [("/opt:$PATH", True), ("${KEY}", True), ("pa$sword", False), ("5$", False)]
)
def test_a_variable_in_env_stays_text_and_draws_a_warning(real, stored, value, warns):
    warnings = real.add("job", every="1h", command="true", env={"A": value}).warnings
    assert (len(warnings), stored()["env"]) == (warns, {"A": value})


def test_replay_passes_over_planned_skips_and_names_its_slot(s):
    s.advance("4d")
    s.add("job", daily="09:00", calendar="weekdays", call=scripted(s, OSError()))
    (friday,) = [record for record in s.advance("3d") if record.outcome == "failed"]
    assert f"{friday.slot:%Y-%m-%d} 09:00" in s.replay("job").message
    assert [record.key for record in s.advance("1m") if record.manual] == [friday.key]
    with pytest.raises(ScheduleError, match="planned skip"):
        s.replay("job")


def test_explain_says_that_a_manual_run_is_running(s):
    answers = []
    s.add("job", daily="09:00", call=lambda: answers.append(s.explain("job")))
    s.trigger("job")
    s.advance("1m")
    assert story(s) == ["00:00 succeeded"]
    assert (answers[0].decision, "by hand" in answers[0].message) == ("running", True)
