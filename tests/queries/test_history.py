from contextlib import contextmanager

import pytest

from tests.engine.support import fake, idle
from whenabouts.queries.history import stream_history


@pytest.fixture
def s():
    """Seven records at each of six instants, so that pages end among equal times."""
    with fake() as scheduler:
        for name in "abcdefg":
            scheduler.add(name, cron="*/10 * * * *", call=idle)
        scheduler.advance("1h")
        yield scheduler


@pytest.mark.parametrize("page_size", [1, 5, 7, 42, 100])
@pytest.mark.parametrize(("name", "limit", "count"), [(None, 0, 42), (None, 12, 12), ("c", 0, 6)])
def test_pages_join_up(s, page_size, name, limit, count):
    streamed = list(stream_history(s._context, name, False, None, limit, page_size))
    assert len(streamed) == count
    assert streamed == s.history(name, limit=limit)


def test_pages_are_read_on_demand_and_no_transaction_stays_open(s, monkeypatch):
    store, steps = s._context.handle.store, []
    read = store.read

    @contextmanager
    def watched():
        steps.append("begin")
        with read() as transaction:
            yield transaction
        steps.append("end")

    monkeypatch.setattr(store, "read", watched)
    for number, _ in enumerate(stream_history(s._context, None, False, None, 0, page_size=10)):
        assert steps == ["begin", "end"] * (number // 10 + 1)
    assert len(steps) == 10


def test_pages_join_up_in_each_database(store_url):
    with fake(store_url) as s:
        for name in "abc":
            s.add(name, cron="*/10 * * * *", call=idle)
        whole = s.advance("30m")
        assert len(whole) == 9
        assert list(stream_history(s._context, None, False, "1h", 0, page_size=2)) == whole
