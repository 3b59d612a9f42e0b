from tests.postgres import execute
from tests.system.processes.site import TROUBLE
from tests.waiting import eventually

WAITING_FOR_A_LOCK = """
SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
"""


def test_a_process_stopped_past_its_lease_ends_its_run_is_refused_and_joins_again(site):
    site.add("job", "hold")
    sleeper = site.start(lease="1s")
    eventually(site.effects)
    # While we hold SQLite's write lock, the process cannot be stopped with it.
    with site.store.write():
        sleeper.freeze()
    is_replaced_and_comes_back(site, sleeper)


def test_a_process_stopped_inside_a_transaction_does_not_keep_its_locks(postgres_site):
    site = postgres_site
    site.add("job", "hold")
    sleeper = site.start(lease="1s")
    eventually(site.effects)
    with site.store.write() as transaction:
        # Its next tick waits here, and so gets the lock on its lease when it is already stopped.
        transaction.sql.rows("SELECT 1 FROM whenabouts_processes FOR UPDATE")
        eventually(lambda: execute(site.url, WAITING_FOR_A_LOCK))
        sleeper.freeze()
    is_replaced_and_comes_back(site, sleeper)
    assert TROUBLE in sleeper.log


def is_replaced_and_comes_back(site, sleeper):
    heir = site.start()
    eventually(lambda: len(site.effects()) == 2)

    # The late result comes while the rerun is under way, so only the claim tells them apart.
    sleeper.thaw()
    sleeper.says("taken for dead")
    eventually((site.folder / f"cancelled-{sleeper.pid}").exists)
    site.release(sleeper)
    sleeper.says("a result came after its run had been taken over")
    assert site.outcomes("job") == ["interrupted"]

    site.release(heir)
    assert site.completes("job") == ["interrupted", "succeeded"]
    assert [effect.pid for effect in site.effects()] == [sleeper.pid, heir.pid]
    heir.stop()
    site.still_works(sleeper)
