from datetime import timedelta

import pytest

from tests.engine.support import PAIR, at, fake, idle, records, scripted, standing, starts, story
from whenabouts import Skip


def test_the_cap_counts_failed_slots_but_not_retries_skips_or_manual_runs(s):
    steps = (OSError(), OSError(), Skip("not now"))
    s.add("job", every="1h", max_runs=2, attempts=2, call=scripted(s, *steps))
    s.advance("150m")
    s.trigger("job")
    s.advance("1d")
    assert story(s) == [
        "01:00 failed",
        "01:00 failed",
        "02:00 skip_by_job",
        "02:30 succeeded",
        "03:00 succeeded",
    ]
    assert "not now" in records(s)[2].message
    assert standing(s) == ("completed", "max_runs", 2)


def test_overlapping_runs_keep_to_the_cap_and_the_job_completes_when_the_last_ends(s):
    seen = []
    job = scripted(s, ("10h", lambda: seen.append(s.get("job").status)))
    s.add("job", every="1h", max_runs=3, overlap="allow", call=job)
    s.advance("1d")
    assert (len(starts(s)), seen) == (3, ["active"])
    assert standing(s) == ("completed", "max_runs", 3)


def test_catching_up_keeps_to_the_cap(s):
    s.add("job", every="1h", max_runs=2, catch_up="all", call=idle)
    s.downtime("9h")
    s.advance("1d")
    assert story(s) == ["01:00 succeeded", "02:00 succeeded"]


def test_dates_include_both_ends(s):
    s.add("job", daily="23:59", not_before="2027-01-06", not_after="2027-01-07", call=idle)
    s.advance("9d")
    assert starts(s) == [at("23:59", 6), at("23:59", 7)]
    assert standing(s) == ("completed", "deadline", 2)


def test_a_slot_exactly_at_the_deadline_runs(s):
    s.add("job", every="1h", not_after=at("02:00"), call=idle)
    s.advance("1d")
    assert starts(s) == [at("01:00"), at("02:00")]


def test_slots_found_after_the_deadline_are_skipped(s):
    s.add("job", every="1h", not_after=at("02:30"), call=idle)
    s.downtime("5h")
    s.advance("1d")
    assert story(s) == ["01:00-02:00 skip_deadline"]
    assert standing(s) == ("completed", "deadline", 0)


@pytest.mark.parametrize("past", [0, 1])
@pytest.mark.parametrize(
    ("options", "closes"),
    [
        ({"cron": "0 9 * * *", "grace": "10m"}, at("09:10")),
        ({"cron": "0 9 * * *", "calendar": "weekdays"}, at("23:59:59")),
        ({"daily": "09:00..10:00"}, at("10:05")),
        ({"daily": "09:00", "calendar": "weekdays"}, at("23:59:59")),
        ({"daily": "23:58", "grace": "5m"}, at("00:03", 5)),
        (PAIR, timedelta(minutes=5)),
    ],
)
def test_a_window_includes_its_last_second_and_no_more(s, options, closes, past):
    slot = s.add("job", call=idle, **options).next_run
    closes = slot + closes if isinstance(closes, timedelta) else closes
    s.downtime(closes - s.now + timedelta(seconds=past))
    s.advance("1s")
    assert records(s)[0].reason == ("skip_late" if past else None)
    assert starts(s) == ([] if past else [closes])


@pytest.mark.parametrize(
    "options",
    [
        {"cron": "0 9 4 1 *"},
        {"once": at("09:00")},
        {"random": "1h..2h"},
        {"every": "200d"},
        {"cron": "0 9 4 1 *", "calendar": "weekdays", "grace": "unlimited"},
    ],
)
def test_other_windows_never_close(s, options):
    s.add("job", call=idle, **options)
    s.downtime("300d")
    assert [record.outcome for record in s.advance("1s")] == ["succeeded"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["01:00-03:00 skip_late", "04:00 succeeded"]),
        ({"grace": "5m"}, ["01:00-04:00 skip_late"]),
        ({"catch_up": "all"}, [f"0{hour}:00 succeeded" for hour in (1, 2, 3, 4)]),
        (
            {"catch_up": "all", "grace": "90m"},
            ["01:00-02:00 skip_late", "03:00 succeeded", "04:00 succeeded"],
        ),
    ],
)
def test_catching_up_after_downtime(s, options, expected):
    s.add("job", every="1h", call=idle, **options)
    s.downtime("270m")
    s.advance("1m")
    assert story(s) == expected


@pytest.mark.parametrize("overlap", ["skip", "wait", "allow"])
def test_a_backlog_runs_in_order_one_at_a_time(s, overlap):
    s.add("job", every="1h", catch_up="all", overlap=overlap, call=scripted(s, "1m", "1m", "1m"))
    s.downtime("210m")
    s.advance("10m")
    assert starts(s) == [at("03:30"), at("03:31"), at("03:32")]


def test_skips_merge_across_restarts_until_the_reason_changes(s):
    s.add("job", every="1h", grace="1m", call=idle)
    for length in ("150m", "2h"):
        s.downtime(length)
        s.advance("1m")
    s.pause("job")
    s.advance("3h")
    assert story(s) == ["01:00-04:00 skip_late", "05:00-07:00 skip_paused"]


def test_a_weekend_is_one_record_for_cron_and_one_a_day_for_daily(s):
    s.add("job", cron="0 9 * * *", calendar="weekdays", call=idle)
    s.add("drawn", daily="09:00", calendar="weekdays", call=idle)
    s.advance("7d")
    assert story(s)[5:] == ["09:00-09:00 skip_non_working_day"]
    assert story(s, "drawn")[5:] == ["09:00 skip_non_working_day"] * 2


def test_a_late_skip_says_that_no_process_was_alive(s):
    s.add("job", every="1h", grace="1m", call=idle)
    s.advance("1m")
    s.downtime("90m")
    assert "no scheduler" in s.advance("1s")[0].message.lower()


def test_a_late_skip_says_that_the_workers_were_busy():
    with fake(workers=1) as s:
        s.add("hog", once=at("00:59"), call=scripted(s, "30m"))
        s.add("job", every="1h", grace="1m", call=idle)
        s.advance("100m")
        assert story(s) == ["01:00 skip_late"]
        assert "busy" in records(s)[0].message


def test_a_late_skip_says_that_no_process_could_run_the_job(tmp_path):
    with fake(tmp_path / "db") as s:
        s.add("job", every="1h", grace="1m", queue="other", command="true")
        s.advance("90m")
    with fake(tmp_path / "db", s.now, queues="other") as s:
        assert "could" in s.advance("1s")[0].message


def test_editing_to_cron_and_back_gives_a_day_no_second_draw(s):
    s.add("job", daily="08:00", call=idle)
    s.advance("510m")
    s.add("job", cron="0 * * * *", call=idle)
    s.advance("1h")
    s.add("job", daily="12:00", call=idle)
    s.advance("2d")
    assert starts(s) == [at("08:00"), at("09:00"), at("12:00", day=5)]
