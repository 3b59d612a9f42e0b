from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.history_stats import HistoryStats


def record(job, at, outcome):
    return HistoryRow(job, at, at, None, "UTC", None, 1, str(at), outcome, *[None] * 4, 0, "text")


def test_a_sample_keeps_to_its_times_and_its_limit(store):
    with store.write() as transaction:
        transaction.history.add([record("a", at, "failed") for at in range(10)])
        transaction.history.add([record("b", 3, "timed_out"), record("b", 4, "succeeded")])
    with store.read() as transaction:
        stats = HistoryStats(transaction.sql)
        rows = transaction.history.oldest("a", 2, 8, 3)
        assert [(row.at, row.output) for row in rows] == [(2, None), (3, None), (4, None)]
        assert stats.first_failures(2, 8, 100) == {"a": 6, "b": 1}
        assert stats.first_failures(5, 10, 2) == {"a": 2}
