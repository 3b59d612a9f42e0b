"""Each table's statements give the same answers on both stores."""

import pytest
from msgspec.structs import replace

from tests.store.support import DEFAULT, LEASE, add, entry, job, names, process, stored_names
from whenabouts.rules.absences import AbsenceSpan
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.store.rows import Activity, ClaimFilter, HistoryRow, Lease, Progress
from whenabouts.store.sqlite.store import MemoryStore
from whenabouts.store.tables.history import FAILED, SkipExtension
from whenabouts.store.tables.history_stats import HistoryStats
from whenabouts.store.tables.job_stats import JobStats, SharedColumns

ODD = ["", "NULL", '"', "\\", '\\"', "{a,b}", "' --", "?", "$1", "%s", " a\n\t", "Ёж 🦔", "true"]


def test_jobs_come_back_as_they_went_in_with_ids_in_order(store):
    rows = [job("b", wake_at=None, seed="s"), job("a", wake_at=-(1 << 62), source="f")]
    stored = add(store, *rows)
    assert stored == [replace(row, id=number) for number, row in enumerate(rows, 1)]
    with store.read() as transaction:
        assert transaction.jobs.with_ids([2, 9]) == transaction.jobs.from_source("f") == stored[1:]
        assert transaction.jobs.with_ids([]) == transaction.jobs.named([]) == []


def test_each_row_of_a_batch_keeps_its_own_nulls(store):
    rows = add(store, job("a"), job("b", reason="r"), job("c"))
    assert [row.reason for row in rows] == [None, "r", None]
    for reasons in ([None, None, "s"], [None, None, None]):
        with store.write() as transaction:
            changed = [replace(row, reason=new) for row, new in zip(rows, reasons, strict=True)]
            transaction.jobs.save_whole(changed)
            assert [row.reason for row in transaction.jobs.named(["a", "b", "c"])] == reasons


def test_odd_text_stays_text(store):
    stored = add(store, *(job(text, state=text) for text in ODD))
    assert [(row.name, row.state) for row in stored] == [(text, text) for text in ODD]
    with store.write() as transaction:
        transaction.jobs.save_whole([replace(row, reason=row.name) for row in stored])
        assert [row.reason for row in transaction.jobs.named(ODD)] == ODD


def test_a_nul_in_output_does_not_cost_the_record(store):
    with store.write() as transaction:
        transaction.history.add([entry("a", 1, output="x\0y")])
        assert transaction.history.newest("a")[0].output in ("x\0y", "x\ufffdy")


def test_names_sort_bytewise_and_search_takes_no_wildcards(store):
    given = ["a", "B", "_x", "a%b", "a-b", "ab", "Отчёт"]
    add(store, *map(job, given), job("gone", status="deleted"))
    assert stored_names(store) == sorted(given)
    with store.read() as transaction:
        page = transaction.jobs.page
        assert names(page("active", None, 2, 1)) == ["_x", "a"]
        for search, found in {"%": "a%b", "_": "_x", "AB": "ab", "Отч": "Отчёт"}.items():
            assert names(page(None, search, 0, 0)) == [found]


def test_search_ignores_case_in_any_alphabet(store):
    signs = "я*?[^]-.(|)\\ %_+{1}$"
    add(store, *map(job, ["Отчёт DB", "ОТЧЁТ", "отчет", "Ärger", "οδός", signs]))
    expected = {
        "отчёт": ["ОТЧЁТ", "Отчёт DB"],
        "тЧЁт db": ["Отчёт DB"],
        "äR": ["Ärger"],
        "ΟΔΌΣ": ["οδός"],
        signs.upper(): [signs],
    }
    misses = [
        "о*т",
        "о?ч",
        "о.ч",
        "о_ч",
        "о%т",
        "[о]",
        "о\0",
        "о\ud800",
        "о" * 60_000,
        "a" * 60_000,
    ]
    with store.read() as transaction:
        jobs = transaction.jobs
        for search, found in (expected | {miss: [] for miss in misses}).items():
            assert names(jobs.page(None, search, 0, 0)) == found
            assert jobs.count_by_status(search)["active"] == len(found)


def test_each_save_raises_the_revision_and_an_id_is_never_reused(store):
    a, b = add(store, job("a"), job("b"))
    with store.write() as transaction:
        jobs = transaction.jobs
        jobs.save_progress(
            [Progress(a.id, "paused", None, 5, 0, "1"), Progress(a.id, "paused", "r", None, 0, "2")]
        )
        jobs.save_whole([replace(b, queue="slow")])
        assert jobs.lock_revisions([b.id, a.id]) == {a.id: 2, b.id: 1}
        assert jobs.with_ids([a.id]) == [
            replace(a, revision=2, status="paused", reason="r", wake_at=None, state="2")
        ]
        jobs.delete([b.id])
    assert add(store, job("b"))[0].id > b.id


def test_due_jobs_are_those_that_pass_the_filter_the_longest_overdue_first(store):
    add(
        store,
        job("second", wake_at=5, need="f"),
        job("first", wake_at=3, activity=Activity.CLAIMED),
        job("later", wake_at=99),
        job("newer", wake_at=1, min_format=99),
        job("slow", wake_at=4, queue="slow"),
    )
    with store.write() as transaction:
        jobs = transaction.jobs
        assert names(jobs.lock_due(DEFAULT, 10, 9)) == ["first", "second"]
        assert names(jobs.lock_due(DEFAULT, 10, 9, 1)) == ["second"]
        assert names(jobs.lock_due(ClaimFilter(["default", "slow"]), 10, 2)) == ["first", "slow"]
        assert names(jobs.lock_due(ClaimFilter(["default"], ["f"]), 10, 9)) == ["first"]
        assert jobs.next_wake(ClaimFilter(["default"], only_job="second")) == (5, "f")
        assert jobs.next_wake(ClaimFilter(["none"])) is None
        assert names(jobs.claimed()) == ["first"]
        assert jobs.any_under_way(DEFAULT)
        assert not jobs.any_under_way(ClaimFilter(["slow"]))
        assert sorted(jobs.needs(["default"], 9)) == ["", "f"]


def test_history_is_filtered_extended_and_pruned(store):
    rows = [entry("a", 1), entry("a", 2, outcome="failed"), entry("a", 3, outcome="skipped")]
    with store.write() as transaction:
        history = transaction.history
        history.add([*rows, entry("b", 3, manual=True)])
        assert [row.job for row in history.newest(None, limit=2)] == ["b", "a"]
        assert history.newest("b")[0].manual == 1
        assert history.newest("a", since=2) == [rows[2], rows[1]]
        assert history.newest(None, failed=True) == history.with_key("a", "k2") == [rows[1]]
        longer = replace(rows[2], at=9, last_slot=9)
        ((record_id, found),) = history.with_keys([("a", longer.key, 3)]).items()
        assert found == rows[2]
        assert history.with_keys([("a", longer.key, 4), ("c", longer.key, 0)]) == {}
        history.extend_skips([SkipExtension(record_id, 9, 9, longer.finished_at)])
        assert history.of_slots("a", 5, 6) == [longer]
        assert history.jobs_with_more_than(1) == ["a"]
        assert [history.prune("a", 99, 1, 1) for _ in range(3)] == [1, 1, 0]
        assert history.newest("a") == [longer]


def test_a_process_is_renewed_expires_and_is_forgotten(store):
    with store.write() as transaction:
        processes = transaction.processes
        assert processes.lock_lease("old", LEASE) is None
        processes.add(process("old"))
        processes.add(process("new"))
        processes.renew(process("old", 5), 7)
        processes.save_abilities(process("new")._replace(queues=["slow"]))
        assert processes.lock_lease("old", 1 << 62) == Lease(7, 5, False)
        assert [(p.id, p.queues) for p in processes.live()] == [("new", ["slow"])]
        processes.end_expired(transaction.sql.now())
        assert [p.id for p in processes.not_ended()] == ["new"]
        processes.forget(3)
        processes.end("new")
        assert [(p.id, p.ended) for p in processes.all()] == [("new", True)]


def test_each_change_of_absences_changes_their_version(store):
    with store.write() as transaction:
        absences, span = transaction.absences, AbsenceSpan(0, 1, 2, "freeze", "Ёж", ("a",))
        first = absences.add(span)
        before = absences.version()
        absences.remove(first.id)
        second = absences.add(span)
        assert absences.all() == [second]
        assert absences.version() != before


def test_job_stats_count_and_group(store):
    add(store, job("a"), job("B", reason="corrupt"), job("c", min_format=99, wake_at=None))
    with store.write() as transaction:
        transaction.history.add([entry("a", 5, outcome="failed"), entry("a", 6)])
        stats = JobStats(transaction.sql)
        assert stats.total() == 3
        assert [stats.corrupt(), stats.newer()] == [(1, "B"), (1, "c")]
        assert [stats.overdue(11), stats.overdue(10)] == [(2, "B"), (0, "")]
        assert HistoryStats(transaction.sql).count_failures(0) == 1
        assert stats.groups(["queue", "need"], 5) == [
            SharedColumns("B", 2, queue="default", need="")
        ]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_exception_undoes_the_transaction(store, error):
    with pytest.raises(error), store.write() as transaction:
        transaction.jobs.insert([job("a")])
        raise error
    assert stored_names(store) == []


def test_sqlite_finds_failures_without_reading_the_rest_of_the_history():
    query = f"SELECT id FROM whenabouts_history WHERE {FAILED} ORDER BY at DESC, id DESC"
    with MemoryStore(int).read() as transaction:
        plan = transaction.sql.rows(f"EXPLAIN QUERY PLAN {query}")
    assert "whenabouts_history_failed" in str(plan)


def test_a_history_row_has_the_fields_of_an_entry_in_their_order():
    assert HistoryRow.__struct_fields__ == HistoryEntry.__struct_fields__
