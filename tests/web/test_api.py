import json
from urllib.parse import quote

import pytest

from whenabouts import Scheduler
from whenabouts.cli import main
from whenabouts.testing import FakeScheduler


def fail():
    raise RuntimeError("no luck")


@pytest.fixture
def scheduler():
    fake = FakeScheduler(now="2027-01-04T00:00:00Z", seed="hidden-seed")
    fake.add("backup", cron="0 2 * * *", timezone="UTC", call=fail)
    return fake


@pytest.fixture
def api(scheduler, serve, connect):
    return connect(*serve(scheduler))


def test_jobs_have_the_fields_that_the_command_prints(store_url, serve, connect, capsys):
    scheduler = Scheduler(store_url)
    scheduler.add("backup", once="2099-01-01T00:00Z", command="true")
    assert main(["list", "--json", "--store", store_url]) == 0
    assert connect(*serve(scheduler)).get("/api/jobs").json() == json.loads(capsys.readouterr().out)
    scheduler.close()


def test_following_the_links_gives_each_matching_job_once(scheduler, api):
    names = [f"п {n}" for n in range(7)]
    scheduler.add_many({"name": name, "every": "1h", "call": fail} for name in names)
    seen, address = [], "/api/jobs?limit=3&status=active&search=п"
    while address:
        response = api.get(address)
        seen.append([job["name"] for job in response.json()])
        address = response.links.get("next", {}).get("url")
    assert seen == [names[:3], names[3:6], names[6:]]


@pytest.mark.parametrize(
    "name", ["a/b", "a?b#c", "100%", "%2F", "ночной отчёт", "x/pause", "x/history", "pause", "a/"]
)
def test_any_name_addresses_its_own_job(scheduler, api, name):
    for each in ("x", name):
        scheduler.add(each, every="1h", call=fail)
    address = f"/api/jobs/{quote(name, safe='')}"
    assert api.get(address).json()["name"] == name
    assert api.get(f"{address}/preview").json()[0]["job"] == name
    assert api.post(address).status_code in (404, 405)
    assert api.post(f"{address}/pause").json()["status"] == "paused"
    assert api.delete(address).json()["reason"] == "removed"
    assert {job.name: job.status for job in scheduler.jobs()} == {"backup": "active", "x": "active"}


def test_a_job_is_triggered_replayed_paused_resumed_and_cancelled(scheduler, api):
    api.post("/api/jobs/backup/trigger").raise_for_status()
    scheduler.advance("1m")
    (first,) = api.get("/api/history?failed=true&job=backup").json()
    api.post("/api/jobs/backup/replay", json={"slot": first["key"]}).raise_for_status()
    scheduler.advance("1m")
    records = api.get("/api/jobs/backup/history").json()
    assert [(r["key"], r["attempt"]) for r in records] == [(first["key"], 2), (first["key"], 1)]
    steps = [api.post(f"/api/jobs/backup/{word}") for word in ("pause", "resume", "cancel")]
    assert [step.json()["status"] for step in steps] == ["paused", "active", "completed"]


def test_an_absence_changes_the_forecast_until_it_is_removed(api):
    added = api.post("/api/absences", json={"first": "2027-01-04..2027-01-05", "jobs": None})
    assert (added.status_code, api.get("/api/absences").json()) == (201, [added.json()])
    explained = api.get("/api/jobs/backup/explain?at=2027-01-05T03:00:00+01:00").json()
    assert (explained["decision"], explained["at"]) == ("skip_absent", "2027-01-05T02:00:00Z")
    assert api.post("/api/jobs/backup/trigger").status_code == 400
    assert api.post("/api/jobs/backup/trigger?force=true").status_code == 200
    api.delete(f"/api/absences/{added.json()['id']}").raise_for_status()
    assert api.get("/api/jobs/backup/preview").json()[0]["at"] == "2027-01-04T02:00:00Z"


BAD_REQUESTS = [
    ("GET /api/jobs/bakcup", "", 404, '"backup"'),
    ("GET /api/jobs/%FF", "", 404, "job"),
    ("GET /api/jobs/a%00", "", 400, "%00"),
    ("GET /api/nothing", "", 404, "/api/nothing"),
    ("GET /api/jobs?limit=0", "", 400, "1 to 1000"),
    ("GET /api/jobs?offset=" + "9" * 30, "", 400, "offset"),
    ("GET /api/jobs?status=asleep", "", 400, "asleep"),
    ("GET /api/jobs?serach=x", "", 400, "search"),
    ("GET /api/history?since=soon", "", 400, "soon"),
    ("GET /api/history?failed=maybe", "", 400, "maybe"),
    ("GET /api/jobs/backup/preview?count=1e9", "", 400, "count"),
    ("GET /api/jobs/backup/explain?at=0001-01-01", "", 400, "0001"),
    ("GET /api/jobs/backup/pause", "", 405, "GET"),
    ("POST /api/jobs", '{"name": "x", "command": "true"}', 405, "POST"),
    ("PUT /api/jobs/backup", '{"command": "true"}', 405, "PUT"),
    ("POST /api/jobs/backup/trigger", '{"command": "true"}', 400, "command"),
    ("POST /api/jobs/backup/puase", "", 404, "pause"),
    ("POST /api/jobs/backup/trigger", '{"kind": []}', 400, "kind"),
    ("POST /api/jobs/backup/trigger", '{"kind": "lunch"}', 400, "lunch"),
    ("POST /api/jobs/backup/trigger", '{"\\ud800": 1}', 400, "parameter"),
    ("POST /api/jobs/backup/replay", '{"slot": "2027-01-01"}', 404, "2027"),
    ("POST /api/jobs/backup/pause", "{", 400, "JSON"),
    ("POST /api/jobs/backup/pause", "[]", 400, "object"),
    ("POST /api/jobs/backup/pause", "[" * 50_000, 400, "JSON"),
    ("POST /api/jobs/backup/pause", " " * 70_000, 413, "64 KiB"),
    ("POST /api/absences", '{"jobs": null}', 400, "first"),
    ("POST /api/absences", '{"first": "2027-01-04"}', 400, "null for all"),
    ("POST /api/absences", '{"first": "2027-01-04", "jobs": [1]}', 400, "list of job names"),
    ("POST /api/absences", '{"first": "2027-01-04", "jobs": ["\\ud800"]}', 404, "job"),
    ("POST /api/absences", '{"first": "2027-01-04", "jobs": null, "note": "\\u0000"}', 400, "note"),
    ("DELETE /api/absences/7", "", 404, "7"),
    ("DELETE /api/absences/seven", "", 400, "seven"),
]


def test_a_bad_request_is_told_its_cause_and_changes_nothing(scheduler, api):
    before = scheduler.jobs()
    for line, body, status, cause in BAD_REQUESTS:
        response = api.request(*line.split(), content=body)
        assert (line, response.status_code) == (line, status)
        assert cause in response.json()["message"], line
    assert (scheduler.jobs(), scheduler.absences()) == (before, [])


def test_a_message_is_translated_and_its_key_is_not(api):
    english, russian = (api.get(f"/api/jobs/zzz?lang={code}").json() for code in ("en", "ru"))
    assert english["error"] == russian["error"] == "job.not_found"
    assert english["message"].isascii() and not russian["message"].isascii()


def test_a_store_that_cannot_be_read_is_a_503(tmp_path, serve, connect):
    (tmp_path / "jobs.db").write_text("not a database at all")
    api = connect(*serve(Scheduler(tmp_path / "jobs.db")))
    assert [api.get(path).status_code for path in ("/api/jobs", "/metrics", "/healthz")] == [
        503
    ] * 3
    assert "jobs.db" in api.get("/api/jobs").json()["message"]


def test_a_backfill_answers_with_its_slots(api):
    dates = {"first": "2027-01-01", "last": "2027-01-02"}
    for extra, count in [({"dry_run": True}, 2), ({}, 2), ({}, 0)]:
        assert len(api.post("/api/jobs/backup/backfill", json=dates | extra).json()) == count
    assert api.post("/api/jobs/backup/backfill").status_code == 400
