from datetime import timedelta

import pytest

from whenabouts import JobNotFound, Run

NINE = {"cron": "0 9 * * *", "grace": "10m"}
MINUTE = timedelta(minutes=1)


def nothing():
    pass


def broken():
    raise RuntimeError("disk on fire")


@pytest.mark.parametrize(
    ("options", "at", "decision"),
    [
        (NINE, "2027-01-05T08:59", "skip_early"),
        (NINE, "2027-01-05T09:00", "run"),
        (NINE, "2027-01-05T09:10", "run"),
        (NINE, "2027-01-05T09:10:01", "skip_late"),
        (NINE, "2027-01-05", "run"),
        ({"cron": "0 9 * * *"}, "2027-01-05T08:00", "skip_early"),
        ({"cron": "58 23 * * *", "grace": "5m"}, "2027-01-06T00:02", "run"),
        ({"cron": "0 9 * * FRI"}, "2027-01-05", "skip_early"),
        ({**NINE, "calendar": "weekdays"}, "2027-01-09T09:00", "skip_non_working_day"),
        ({**NINE, "calendar": "DE-BY"}, "2027-01-06", "skip_non_working_day"),
        ({**NINE, "not_before": "2027-02-01"}, "2027-01-20T09:00", "skip_not_before"),
        ({**NINE, "not_after": "2027-01-10"}, "2027-01-11T09:00", "skip_deadline"),
        ({**NINE, "max_runs": 2}, "2027-01-05T09:00", "run"),
        ({**NINE, "max_runs": 2}, "2027-01-06T09:00", "completed"),
        ({"random": "1h..2h"}, "2027-01-09", "not_drawn"),
        (NINE, "2027-01-01T09:00", "not_created"),
    ],
)
def test_the_decision_for_a_time(fake, options, at, decision):
    fake.add("job", call=nothing, **options)
    assert fake.explain("job", at).decision == decision


@pytest.mark.parametrize(
    "options",
    [
        {"daily": "09:00..17:00", "chance": 0.5, "calendar": "weekdays"},
        {"daily": "22:00..03:00", "times": 3},
        {"checkin": "07:30..08:10", "max_runs": 6},
        {"every": "7h", "jitter": "1h", "calendar": "weekdays"},
    ],
)
def test_the_dry_run_and_the_later_account_agree_with_the_engine(fake, options):
    fake.add("job", call=nothing, **options)
    fake.add_absence("2027-01-07")
    slots = fake.preview("job", count=12, skipped=True)
    foreseen = [fake.explain("job", slot.at) for slot in slots]
    ran = {r.slot for r in fake.advance("60d") if r.outcome == "succeeded"}
    assert {e.decision for e in foreseen} > {"run"}
    for slot, before in zip(slots, foreseen, strict=True):
        after = fake.explain("job", slot.at)
        assert (before.slot, before.kind, before.decision) == (slot.at, slot.kind, slot.decision)
        assert (before.decision == "run") == (slot.at in ran)
        assert after.slot == slot.at
        assert after.decision == ("succeeded" if slot.at in ran else before.decision)


def test_the_days_that_chance_leaves_out_are_named(fake):
    fake.add("job", call=nothing, daily="09:00", chance=0.5)
    drawn = {slot.at.day for slot in fake.preview("job", count=30) if slot.at.month == 1}
    for day in range(5, 25):
        expected = "run" if day in drawn else "skip_chance"
        assert fake.explain("job", f"2027-01-{day:02}").decision == expected


def test_a_pair_explains_the_nearer_half(fake):
    fake.add("job", call=nothing, checkin="07:30..08:10")
    answers = [fake.explain("job", f"2027-01-05T{hour:02}:00") for hour in (6, 9, 15, 18)]
    assert [(answer.kind, answer.decision) for answer in answers] == [
        ("checkin", "skip_early"),
        ("checkin", "skip_late"),
        ("checkout", "skip_early"),
        ("checkout", "run"),
    ]


def test_paused_and_completed_jobs_say_so(fake):
    fake.add("job", call=nothing, **NINE)
    fake.pause("job")
    assert fake.explain("job").decision == "skip_paused"
    fake.cancel("job")
    assert fake.explain("job").decision == "completed"
    assert "cancelled" in fake.explain("job").message


def test_now_says_that_todays_slot_has_already_run(fake):
    fake.add("job", call=nothing, **NINE)
    fake.advance("12h")
    found = fake.explain("job")
    assert (found.decision, found.next_run - found.slot) == ("succeeded", timedelta(days=1))


def test_a_failure_shows_the_retry_then_each_attempt_with_the_end_of_its_output(fake):
    fake.add("job", command="seq 100; exit 3", attempts=2, backoff="5m", **NINE)
    fake.advance("9h1m")
    assert fake.explain("job").decision == "retry"
    fake.advance("2d")
    found = fake.explain("job", "2027-01-04")
    assert found.decision == "failed"
    assert [record.attempt for record in found.records] == [1, 2]
    assert found.records[1].output.split() == [str(n) for n in range(91, 101)]


def test_a_run_under_way_is_reported(fake):
    seen = []
    fake.add("job", call=lambda: seen.append(fake.explain("job").decision), **NINE)
    fake.advance("10h")
    assert seen == ["running"]


def test_a_whole_day_speaks_of_its_worst_slot(fake):
    def fails_at_five(run: Run):
        if run.slot.hour == 5:
            broken()

    fake.add("job", call=fails_at_five, cron="0 * * * *")
    fake.advance("3d")
    found = fake.explain("job", "2027-01-05")
    assert (found.decision, found.slot.hour) == ("failed", 5)
    assert "23 succeeded, 1 failed" in str(found.details)


def test_a_missed_slot_is_overdue_and_later_found_inside_a_merged_skip(fake):
    fake.add("job", call=nothing, cron="0 * * * *")
    fake.downtime("3d")
    assert fake.explain("job", "2027-01-05T07:30").decision == "overdue"
    fake.advance("1m")
    found = fake.explain("job", "2027-01-05T07:30")
    assert (found.decision, found.slot) == ("skip_late", found.at - 30 * MINUTE)
    assert "no scheduler process was alive" in found.message


def test_a_merged_weekend_names_the_day_that_was_asked_about(fake):
    fake.add("job", call=nothing, calendar="weekdays", **NINE)
    fake.advance("8d")
    assert "2027-01-10 is not a working day" in fake.explain("job", "2027-01-10").message


def test_pruned_history_is_not_taken_for_a_missed_run(fake):
    fake.add("job", call=nothing, every="1h", keep_history="1d")
    fake.advance("50d")
    assert fake.explain("job", "2027-01-05T10:00").decision == "pruned"


def test_a_removed_job_is_explained_from_its_history(fake):
    fake.add("job", call=broken, **NINE)
    fake.advance("1d")
    fake.remove("job")
    assert "disk on fire" in fake.explain("job", "2027-01-04").message
    assert fake.explain("job").decision == "removed"
    with pytest.raises(JobNotFound):
        fake.explain("other")


def test_the_command_reads_a_file_that_was_never_applied_and_writes_nothing(cli, folder):
    (folder / "whenabouts.toml").write_text('[jobs.a]\ncron = "0 9 * * *"\ncommand = "true"\n')
    assert (
        cli("explain", "a", "--at", "2099-01-05T08:00", "--json").json["decision"] == "skip_early"
    )
    assert cli("explain", "a", "--at", "2020-01-05T09:00", "--json").json["decision"] == "run"
    assert cli("explain", "a", "--at", "2099-01-05").out.startswith("a: would run")
    assert cli("explain", "a", "--json").json["next_run"] is None
    assert "запустится" in cli("explain", "a", "--at", "2099-01-05", "--lang", "ru").out
    assert cli("explain", "a", "--at", "03/04/2027").status == cli("explain", "b").status == 2
    assert [path.name for path in folder.iterdir()] == ["whenabouts.toml"]


def test_the_command_judges_the_future_by_an_edited_file(cli, folder):
    path = folder / "whenabouts.toml"
    path.write_text('[jobs.a]\ncron = "0 9 * * *"\ncommand = "true"\n')
    cli("apply")
    path.write_text(path.read_text().replace("9", "7"))
    found = cli("explain", "a", "--at", "2099-01-05", "--json").json
    assert found["slot"] == "2099-01-05T07:00:00Z"
    assert "differs from the store" in str(found["details"])


@pytest.mark.parametrize("options", [{"daily": "08:00..09:00"}, {"checkin": "07:30..08:10"}])
@pytest.mark.parametrize("at", [None, "2027-01-04"])
@pytest.mark.parametrize("absent", [False, True])
def test_a_job_created_after_todays_draw_begins_tomorrow(fake, options, at, absent):
    fake.advance("12h")
    fake.add("job", call=nothing, **options)
    if absent:
        fake.add_absence("2027-01-04")
    found = fake.explain("job", at)
    assert "after that day's draw, and begins tomorrow" in found.message
    assert (found.decision, found.slot, found.advice) == ("skip_early", found.next_run, ())


def test_a_job_created_late_on_a_saturday_begins_on_monday(fake):
    fake.advance("5d12h")
    fake.add("job", call=nothing, daily="09:00", calendar="weekdays")
    assert "draw, and begins at 2027-01-11" in fake.explain("job").message


def test_a_day_without_a_slot_names_the_next_run_and_not_a_day_off(fake):
    fake.add("job", call=nothing, cron="0 9 * * WED", calendar="DE-BY")
    assert "next run is at 2027-01-13" in fake.explain("job", "2027-01-05").message


def test_a_missing_calendar_file_is_to_be_restored(fake, tmp_path):
    path = tmp_path / "off.ics"
    path.write_text("BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR\n")
    fake.add("job", call=nothing, calendar={"ics": str(path), "on_unknown": "skip"}, **NINE)
    path.unlink()
    ahead = fake.explain("job", "2027-01-05")
    fake.advance("2d")
    for found in (ahead, fake.explain("job", "2027-01-05")):
        assert found.advice[0].startswith("restore the calendar's file")


@pytest.mark.parametrize(("passing", "ending"), [("advance", "succeeded"), ("downtime", "skipped")])
def test_a_time_just_before_a_past_slot_says_how_it_ended(fake, passing, ending):
    fake.add("job", call=nothing, **NINE)
    getattr(fake, passing)("12h")
    fake.advance("1m")
    found = fake.explain("job", "2027-01-04T08:59")
    assert found.message.startswith("not due yet")
    assert ending in found.message


def test_advice_names_the_job(fake):
    fake.add("mail", call=broken, calendar="weekdays", **NINE)
    fake.advance("1d")
    assert "`whenabouts replay mail`" in fake.explain("mail", "2027-01-04").advice[0]
    assert "`whenabouts trigger mail`" in fake.explain("mail", "2027-01-09").advice[0]
    fake.pause("mail")
    assert "`whenabouts resume mail`" in fake.explain("mail").advice[0]


@pytest.mark.parametrize("passed", ["0s", "9d"])
def test_after_midnight_the_slot_of_the_day_before_may_still_be_ahead(fake, passed):
    fake.add("job", call=nothing, daily="23:59..02:00", calendar="weekdays")
    slot = fake.preview("job", after="2027-01-08T12:00", count=1)[0].at
    assert slot.day == 9
    fake.advance(passed)
    answer = fake.explain("job", slot - MINUTE)
    assert (answer.decision, answer.slot) == ("skip_early", slot)


def test_a_later_absence_does_not_deny_a_run_that_happened(fake):
    fake.add("job", call=nothing, **NINE)
    fake.advance("5d")
    fake.add_absence("2027-01-06", jobs=["job"])
    answer = fake.explain("job", "2027-01-06T08:00")
    assert (answer.decision, answer.records[-1].outcome) == ("skip_early", "succeeded")


def test_each_day_of_a_merged_skip_names_its_own_absence(fake):
    fake.add("job", call=nothing, **NINE)
    fake.add_absence("2027-01-05", jobs=["job"])
    fake.add_absence("2027-01-06", jobs=["job"], kind="sick_leave")
    fake.advance("5d")
    assert "sick leave on 2027-01-06" in fake.explain("job", "2027-01-06T09:00").message
