import gc
import weakref

from tests.engine.support import fake
from whenabouts import Scheduler
from whenabouts.engine.closures import KEPT_FOR_REPLAY


def add(scheduler, name, **options):
    def closure():
        return name

    scheduler.add(name, call=closure, **options)
    return weakref.ref(closure)


def alive(references):
    gc.collect()
    return [reference() is not None for reference in references]


def test_only_the_newest_completed_jobs_keep_their_closures(s):
    active = add(s, "active", every="1h")
    done = [add(s, f"j{n}", every="1m", max_runs=1) for n in range(1_100 + KEPT_FOR_REPLAY)]
    s.advance("2m")
    assert alive([active, *done]) == [True] + [False] * 1_100 + [True] * KEPT_FOR_REPLAY
    newest = f"j{len(done) - 1}"
    s.trigger(newest)
    s.advance("1s")
    assert [record.outcome for record in s.history(newest)] == ["succeeded"] * 2


def test_a_job_that_another_process_removed_loses_its_closure(tmp_path):
    with fake(tmp_path / "jobs.db") as s, fake(tmp_path / "jobs.db") as other:
        closures = [add(s, name, every="1h") for name in ("removed", "paused")]
        other.remove("removed")
        other.pause("paused")
        s.advance("1s")
        assert alive(closures) == [False, True]


def test_a_real_scheduler_frees_closures(tmp_path):
    scheduler = Scheduler(tmp_path / "jobs.db")
    closures = [add(scheduler, f"j{n}", every="1h") for n in range(300)]
    for number in range(300):
        scheduler.cancel(f"j{number}")
    scheduler.run(until_idle=True)
    assert sum(alive(closures)) == KEPT_FOR_REPLAY
    scheduler.close()
