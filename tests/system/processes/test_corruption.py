import json

from tests.waiting import eventually

NOTE = "tests.system.processes.work:note"
DAMAGE = {
    "cut-state": ("state", "[[17"),
    "empty-state": ("state", ""),
    "short-state": ("state", "[]"),
    "mistyped-state": ("state", json.dumps([["soon"] * 3, None, "none", [], None, 0, 0, 0])),
    "deep-state": ("state", "[" * 100_000),
    "schedule": ("schedule", "not JSON"),
    "no-cadence": ("schedule", '{"timezone": "UTC"}'),
    "zone": ("schedule", '{"cron": "* * * * *", "timezone": "Mars/Olympus"}'),
    "policy": ("policy", "[1]"),
    "action": ("action", '{"call":'),
    "seed": ("seed", "not hex"),
    "status": ("status", "dozing"),
}


def test_corrupt_jobs_are_paused_with_the_reason_until_they_are_declared_again(site):
    jobs = [{"name": name, "every": "1s", "max_runs": 1, "call": NOTE} for name in DAMAGE]
    site.scheduler.add_many(jobs)
    for name, (column, value) in DAMAGE.items():
        site.sql(f"UPDATE whenabouts_jobs SET {column} = ? WHERE name = ?", value, name)
    site.add("sound")
    process = site.start()

    assert site.completes("sound") == ["succeeded"]
    for name in DAMAGE:
        process.says(f"warning: {name} skipped")
        job, (record,) = site.scheduler.get(name), site.records(name)
        assert (name, job.status, job.reason) == (name, "paused", "corrupt")
        assert "corrupt" in job.message
        assert "its stored row is corrupt" in record.message
    assert [effect.job for effect in site.effects()] == ["sound"]

    site.scheduler.add_many(jobs)
    for name in DAMAGE:
        assert (name, set(site.completes(name))) == (name, {"skipped", "succeeded"})
        assert len(site.effects(name)) == 1
    site.still_works(process)


def test_a_row_damaged_under_a_running_attempt_does_not_lose_its_result(site):
    site.add("job", "hold")
    process = site.start()
    eventually(site.effects)
    site.sql("UPDATE whenabouts_jobs SET state = 'junk', revision = revision + 1")
    site.release(process)
    eventually(lambda: "succeeded" in site.outcomes("job"))
    site.still_works(process)
    assert len(site.effects("job")) == 1
