import resource
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.postgres import Cluster, execute
from tests.system.processes.site import RECOVERY, TROUBLE, Site
from tests.waiting import eventually

NO_SPACE = """
CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN RAISE SQLSTATE ''53100''; END';
CREATE TRIGGER no_space BEFORE INSERT ON whenabouts_history EXECUTE FUNCTION no_space()
"""


def outlasts(site, outage, cause):
    """A run ends during the outage, and another is waiting for its worker. Each counts once."""
    site.add("running", "hold")
    process = site.start("--workers", "1")
    eventually(site.effects)
    site.add("waiting")
    with outage(process):
        site.release(process)
        process.says(TROUBLE)
        process.says(cause)
        assert site.effects("waiting") == []
    process.says(RECOVERY)
    assert site.completes("running") == site.completes("waiting") == ["succeeded"]
    assert [effect.job for effect in site.effects()] == ["running", "waiting"]
    site.still_works(process)


def test_sqlite_locked_by_another_writer_is_waited_out(sqlite_site):
    @contextmanager
    def locked(_):
        with closing(sqlite3.connect(sqlite_site.url, timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    outlasts(sqlite_site, locked, "locked by another writer")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
def test_a_disk_that_takes_no_more_of_sqlite_is_waited_out(sqlite_site):
    @contextmanager
    def full(process):
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        yield
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)

    outlasts(sqlite_site, full, "check its disk")


def test_a_full_disk_under_postgres_is_waited_out(postgres_site):
    @contextmanager
    def full(_):
        execute(postgres_site.url, NO_SPACE)
        yield
        execute(postgres_site.url, "DROP FUNCTION no_space CASCADE")

    outlasts(postgres_site, full, "is full; free some space")


@pytest.mark.usefixtures("cluster")  # Skips where PostgreSQL is missing.
def test_postgres_crashing_and_restarting_under_a_run_is_waited_out(tmp_path):
    with Cluster() as server, Site(server.new_database(), tmp_path) as site:

        @contextmanager
        def down(_):
            server.stop("immediate")
            yield
            server.start()

        outlasts(site, down, "cannot connect to the store")
