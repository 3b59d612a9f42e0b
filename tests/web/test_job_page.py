"""A job's page over plain HTTP, on both stores."""

import re
from contextlib import closing
from html import unescape

import pytest

from tests.engine.support import at, broken, fake, idle, scripted, starts, story
from tests.web.test_pages import add_history, change_rows, words

PAGE = "/jobs/job"


@pytest.fixture
def s(store_url):
    with closing(fake(store_url)) as scheduler:
        yield scheduler


@pytest.fixture
def client(s, serve, connect):
    client = connect(*serve(s))
    client.follow_redirects = True
    return client


def send(client, action, **fields):
    return client.post(PAGE, data={"action": action, **fields})


def part(response, name):
    html = re.search(rf'<section id="{name}"[^>]*>(.*?)</section>', response.text, re.S)[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def keys(response, action):
    return re.findall(rf'value="{action}"><input [^>]*name="key" value="([^"]+)"', response.text)


def rows(response):
    return re.findall(r'<tr id="record-(\d+)"', response.text)


def link(response, rel):
    found = re.search(rf'rel="{rel}" href="([^"]+)"', response.text)
    return found and unescape(found[1])


def is_outdated(client, notice):
    return f'data-text="{notice}"' in client.get(PAGE).text


def test_a_job_is_unwell_from_a_failure_until_a_success(s, client):
    s.add("job", every="7d", call=scripted(s, *[OSError("disk full")] * 3))
    s.advance("1s")
    assert part(client.get(PAGE), "health").startswith("No run has ended yet")
    s.advance("23d")
    assert part(client.get(PAGE), "health").startswith("Its last 3 runs failed OSError: disk full")
    s.advance("7d")
    assert part(client.get(PAGE), "health").startswith("All is well")
    s.downtime("1m")
    assert part(client.get(PAGE), "health").startswith("It cannot run No scheduler is running")


def test_a_job_that_no_worker_is_free_for_is_not_called_well(store_url, serve, connect):
    with closing(fake(store_url, workers=1)) as s:
        client, seen = connect(*serve(s)), []
        s.add(
            "hog", cron="0 1 * * *", call=scripted(s, ("5m", lambda: seen.append(client.get(PAGE))))
        )
        s.add("job", cron="1 * * * *", call=idle)
        s.advance("70m")
        assert "due for over a minute" in part(seen[0], "health")
        assert "4m 0s late: the workers were busy" in part(client.get(PAGE), "past")


def test_a_late_start_says_when_and_why(s, client):
    s.add("job", every="1h", overlap="wait", grace="1h", call=scripted(s, (), "70m"))
    s.advance("30m")
    s.downtime("32m54s")
    s.advance("150m")
    history = part(client.get(PAGE), "past")
    assert "started 01:02:54 succeeded 2m 54s late: no scheduler was running" in history
    assert "started 02:00:00 succeeded took 1h 10m" in history
    assert "started 03:10:00 succeeded 10m 0s late: the run before it was still going" in history


def test_a_start_that_waited_for_its_group_says_so(s, client):
    s.add("first", cron="0 1 * * *", group="disk", call=scripted(s, "3m"))
    s.add("job", cron="1 1 * * *", group="disk", call=idle)
    s.advance("2h")
    assert "2m 0s late: it waited for its group" in part(client.get(PAGE), "past")


def test_the_last_output_is_the_latest_attempt_s_even_if_empty(s, client):
    s.add("job", every="1d", call=idle)
    add_history(s, "job", ("a", "succeeded", "all good"), ("b", "failed", None))
    for query in ("", "?limit=1", "?missed=1"):
        assert part(client.get(PAGE + query), "output").startswith("Last output It printed nothing")


def test_all_of_an_older_output_can_be_read(s, client):
    s.add("job", every="1d", call=idle)
    add_history(s, "job", ("a", "failed", "beginning" + "x" * 60_000), ("b", "succeeded", "new"))
    page = client.get(PAGE)
    assert "beginning" not in page.text
    whole = client.get(re.search(r'href="([^"]+)">Read all', page.text)[1])
    assert "beginning" + "x" * 60_000 in part(whole, "output")
    assert "no longer in the history" in part(client.get(PAGE + "?output=1_1"), "output")


def test_waiting_runs_are_listed_and_each_can_be_stopped(s, client):
    s.add("job", every="1d", call=idle)
    for _ in range(3):
        send(client, "trigger")
    waiting = keys(send(client, "pause"), "stop")
    assert len(waiting) == 3
    assert keys(send(client, "stop", key=waiting[1]), "stop") == [waiting[0], waiting[2]]
    assert not is_outdated(client, "A run is queued.")
    s.advance("1s")
    assert len(starts(s)) == 2
    assert is_outdated(client, "A run is queued.")


def test_a_long_queue_is_counted_and_stopped_at_once(s, client):
    s.add("job", every="1h", call=idle)
    dates = {"first": "2027-01-01", "last": "2027-01-03"}
    asked = send(client, "backfill", **dates)
    assert "Slots with no success: 72, from Fri 1 Jan, 00:00 UTC" in words(asked)
    assert keys(asked, "stop") == []
    assert part(send(client, "backfill", slots="all", **dates), "now").endswith("and 62 more")
    assert keys(send(client, "stop"), "stop") == []


def test_a_backfill_during_an_absence_asks_again_and_keeps_its_dates(s, client):
    s.add("job", cron="0 2 * * *", call=idle)
    s.add_absence("2027-01-04")
    asked = send(client, "backfill", first="2027-01-02", slots="all")
    form = re.search(r'role="alertdialog".*?</form>', asked.text, re.S)[0]
    client.post(PAGE, data=dict(re.findall(r'name="(\w+)" value="([^"]*)"', form)))
    assert [record.slot for record in s.advance("1s")] == [at("02:00", 2)]


def test_a_running_attempt_shows_its_time_and_then_that_its_process_is_gone(s, client):
    seen = []

    def look():
        seen.append(client.get(PAGE))
        change_rows(s, "UPDATE whenabouts_processes SET ended = 1")
        seen.append(client.get(PAGE))
        change_rows(s, "UPDATE whenabouts_processes SET ended = 0")
        seen.append(send(client, "stop", key=keys(seen[0], "stop")[0]))

    s.add("job", every="1h", call=scripted(s, ("90s", look)))
    s.advance("70m")
    running, gone, stopping = seen
    assert re.match(r"Now Running for 1m 30s .* process \d+ on ", part(running, "now"))
    assert "The process that was running it is gone" in part(gone, "health")
    assert "badge running" in running.text
    assert "badge running" not in gone.text
    assert "Stopping" in part(stopping, "now")


def test_a_row_of_misses_asks_whether_to_replay_the_newest_or_all(s, client):
    s.add("job", every="1h", grace="1m", call=idle)
    s.advance("1m")
    s.downtime("39h30m")
    s.advance("1s")
    page = client.get(PAGE + "?missed=1")
    assert "It missed its last slot" in part(page, "health")
    (key,) = keys(page, "replay_skips")
    assert "All 39" in words(send(client, "replay_skips", key=key))
    send(client, "replay_skips", key=key, slots="newest")
    assert s.advance("1s")[0].slot == at("15:00", 5)
    assert "All 38" in words(send(client, "replay_skips", key=key))
    assert keys(send(client, "replay_skips", key=key, slots="all"), "replay_skips") == []
    s.advance("1s")
    ran = [record.slot for record in s.history("job", limit=0) if record.started_at]
    assert len(ran) == len(set(ran)) == 39
    assert keys(client.get(PAGE + "?missed=1"), "replay_skips") == []
    assert "none is left" in words(send(client, "replay_skips", key=key, slots="all"))


def test_a_slot_that_awaits_a_retry_or_was_mended_long_after_has_no_replay(s, client):
    s.add("job", every="1h", attempts=2, call=scripted(s, OSError(), OSError()))
    s.advance("3601s")
    page = client.get(PAGE)
    assert "Attempt 2 is waiting" in part(page, "now")
    assert keys(page, "replay") == []
    s.advance("20h")
    (key,) = keys(client.get(PAGE + "?failed=1"), "replay")
    send(client, "replay", key=key)
    s.advance("20h")
    assert keys(client.get(PAGE + "?failed=1"), "replay") == []


def test_all_of_history_can_be_paged_in_both_directions(s, client):
    s.add("job", every="1d", call=idle)
    add_history(s, "job", *[(str(n), "succeeded", "") for n in range(620)])
    change_rows(s, "UPDATE whenabouts_history SET at = at - at % 7000000")
    pages = [client.get(PAGE + "?limit=200")]
    while older := link(pages[-1], "next"):
        assert older.endswith("#past")
        pages.append(client.get(older))
    seen = [row for page in pages for row in rows(page)]
    assert len(seen) == len(set(seen)) == 620
    assert [rows(client.get(link(page, "prev"))) for page in pages[1:]] == [*map(rows, pages[:-1])]
    assert link(pages[0], "prev") is None


def test_a_jump_starts_at_the_end_of_the_job_s_day_and_finds_skips_that_span_it(s, client):
    s.add("job", cron="0 23 * * *", timezone="America/New_York", call=idle)
    s.advance("3d12h")
    s.downtime("4d")
    s.advance("3d")
    for day, first in (("05", "Tue 5 Jan, 23:00 EST started"), ("08", "Thu 7 Jan, 23:00 EST")):
        assert f"Actions {first}" in part(client.get(f"{PAGE}?date=2027-01-{day}"), "past")
    assert "that far back" in words(client.get(PAGE + "?date=2026-01-01"))


def test_explain_answers_for_a_day_or_a_time(s, client):
    s.add("job", cron="0 2 * * *", call=idle)
    s.add_absence("2027-01-05", kind="freeze")
    s.advance("3d")
    assert "freeze on 2027-01-05" in part(client.get(PAGE + "?on=2027-01-05&time="), "why")
    assert "Already ran" in part(client.get(PAGE + "?on=2027-01-04&time=02:00"), "why")
    assert "someday" in part(client.get(PAGE + "?on=someday"), "why")


def test_a_cancelled_job_says_when_and_how_to_bring_it_back(s, client):
    s.add("job", every="1h", call=idle)
    s.advance("90m")
    send(client, "cancel", confirmed=1)
    s.advance("1d")
    s.cancel("job")
    health = part(client.get(PAGE), "health")
    assert health.startswith("Cancelled on Mon 4 Jan, 01:30 UTC To bring it back")
    s.add("job", every="1h", call=idle, if_exists="replace")
    assert "Cancelled" not in part(client.get(PAGE), "health")


def test_skip_and_pause_until_steer_the_job_and_their_notices_expire(s, client):
    s.add("job", every="1h", call=idle)
    assert "Skip next" not in words(send(client, "skip"))
    s.advance("61m")
    assert is_outdated(client, "The next slot will be skipped.")
    refused = send(client, "pause_until", until="soonish")
    assert (refused.status_code, 'value="soonish"' in refused.text) == (400, True)
    assert "lasts until 2027-01-04 02:31" in words(send(client, "pause_until", until="90m"))
    assert not is_outdated(client, "Paused. It resumes by itself.")
    s.advance("2h")
    assert is_outdated(client, "Paused. It resumes by itself.")
    assert story(s) == ["01:00 skip_by_hand", "02:00 skip_paused", "03:00 succeeded"]


def test_the_chain_shows_what_the_job_follows_and_what_follows_it(s, client):
    s.add("dump", every="1h", call=idle)
    s.add("job", follows="dump", call=broken)
    s.add("upload", follows="job", call=idle)
    s.advance("61m")
    assert part(client.get(PAGE), "chain") == (
        "Chain dump succeeded every hour (UTC) job failed after dump succeeds (UTC) "
        "upload skipped after job succeeds (UTC)"
    )
    s.add_many({"name": f"copy-{n}", "follows": "job", "call": idle} for n in range(30))
    assert "more jobs than are shown" in part(client.get(PAGE), "chain")


def test_a_child_that_was_skipped_for_its_parent_does_not_look_well(s, client):
    s.add("dump", every="1h", call=scripted(s, "1s", ("1s", OSError())))
    s.add("job", follows="dump", call=idle)
    s.advance("121m")
    assert s.history("job")[1].outcome == "succeeded"
    assert "It missed its last slot Dump failed" in part(client.get(PAGE), "health")


def test_the_chart_has_a_bar_for_each_attempt_in_proportion(s, client):
    s.add("job", every="1h", call=scripted(s, "10s", ("40s", OSError()), "20s"))
    s.advance("190m")
    page = client.get(PAGE)
    bars = re.findall(r'<rect class="(\w+)"[^>]* height="([\d.]+)"', page.text)
    assert bars == [("succeeded", "25.0"), ("failed", "100.0"), ("succeeded", "50.0")]
    assert "Median 20s, longest 40s" in part(page, "durations")


def test_a_bad_address_is_refused_and_no_date_breaks_the_page(s, client):
    s.add("job", every="1h", call=idle)
    for query in ("before=x", "output=1", "date=soon", "before=" + "9" * 30 + "_1"):
        assert client.get(f"{PAGE}?{query}").status_code == 400
    for query in ("date=9999-12-31", "date=0001-01-01", "on=9999-12-31", "on=0001-01-01"):
        assert client.get(f"{PAGE}?{query}").status_code in (200, 400)
