from collections import Counter
from datetime import UTC, datetime

from tests.waiting import eventually
from whenabouts.store.rows import JOB_FORMAT

NEW_APP = """
from tests.system.processes.work import note
from whenabouts import Run, Scheduler

scheduler = Scheduler(timezone="UTC")

@scheduler.job(once="{now}", grace="unlimited")
def novelty(run: Run):
    note(run)
"""


def test_four_processes_starting_at_once_on_an_empty_store_run_each_job_once(site):
    names, now = [f"job-{number}" for number in range(40)], datetime.now(UTC).isoformat()
    options = f'once = "{now}"\ngrace = "unlimited"\ncall = "tests.system.processes.work:note"\n'
    (site.folder / "whenabouts.toml").write_text("".join(f"[jobs.{n}]\n{options}" for n in names))
    processes = [site.start("--until-idle") for _ in range(4)]
    for process in processes:
        process.ends_cleanly()

    assert Counter(effect.job for effect in site.effects()) == Counter(names)
    history = Counter((record.job, record.outcome) for record in site.scheduler.history(limit=0))
    assert history == Counter((name, "succeeded") for name in names)
    assert sum("40 added" in process.log for process in processes) == 1


def test_an_old_deployment_leaves_a_function_that_it_lacks_to_the_new_one(site):
    release = site.folder / "release"
    release.mkdir()
    (release / "app.py").write_text(NEW_APP.format(now=datetime.now(UTC).isoformat()))
    old = site.start()
    old.says("Running on")
    # Serving another queue, it declares the job without running it.
    declarer = site.start("--app", "app:scheduler", "--queue", "x", "--until-idle", modules=release)
    declarer.ends_cleanly()

    old.says("Jobs are left for another process")
    eventually(lambda: not site.scheduler.get("novelty").runnable)
    waiting = site.scheduler.get("novelty")
    assert (waiting.status, site.records("novelty")) == ("active", [])
    assert "app" in waiting.message

    new = site.start("--app", "app:scheduler", modules=release)
    assert site.completes("novelty") == ["succeeded"]
    assert [effect.pid for effect in site.effects()] == [new.pid]
    new.stop()
    site.still_works(old)


def test_a_job_of_a_newer_format_is_left_untouched_even_by_a_file_that_names_it(site):
    site.add("future")
    site.sql("UPDATE whenabouts_jobs SET min_format = ?, state = ?", JOB_FORMAT + 1, '{"new": 1}')
    (site.folder / "whenabouts.toml").write_text('[jobs.future]\nevery = "1s"\ncommand = "true"\n')

    def row():
        with site.store.read() as transaction:
            return transaction.jobs.named(["future"])

    before = row()
    old = site.start()
    old.says("a newer Whenabouts wrote it")
    site.still_works(old)
    assert row() == before
    assert site.records("future") == []
    assert "a newer Whenabouts" in site.scheduler.get("future").message
