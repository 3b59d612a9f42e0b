"""What reaches the store while an attempt prints, on a fake clock."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from whenabouts import StoreError
from whenabouts.actions.live import LiveOutput
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.engine import Engine
from whenabouts.engine.live_output import MAX_PIECES, LiveOutputWriter
from whenabouts.engine.pruner import prune
from whenabouts.engine.settings import Settings
from whenabouts.messages import Message
from whenabouts.rules.instants import SECOND
from whenabouts.rules.output import OUTPUT_LIMIT
from whenabouts.store.tables.live_output import Piece
from whenabouts.testing import FakeScheduler


class Printing:
    """A claimed attempt whose output the test writes."""

    def __init__(self, scheduler, monkeypatch):
        self.scheduler, self.handle = scheduler, scheduler._context.handle
        scheduler.add("job", manual=True, command="true")
        scheduler.trigger("job")
        loader = CallableLoader(scheduler._context.runner, lambda: None)
        [self.task] = Engine(self.handle, Settings(), loader, lambda _: None).tick([], 1).claimed
        self.task.started_at = self.handle.clock.now() - SECOND
        self.output = LiveOutput(self.task.attempt)
        self.writer = LiveOutputWriter(self.handle)
        self.writes, self.loses_answer = 0, False
        write = self.handle.store.write

        @contextmanager
        def counted(wake=False):
            self.writes += 1
            with write(wake) as transaction:
                yield transaction
            if self.loses_answer:
                raise StoreError(Message("store.unfinished_copy"))

        monkeypatch.setattr(self.handle.store, "write", counted)

    def print(self, text):
        self.output.add(text)
        self.writer.write([self.task])

    def seen(self):
        return self.scheduler.history("job")[0].output

    def pieces(self):
        with self.handle.store.read() as transaction:
            return transaction.sql.column("SELECT output FROM whenabouts_live_output ORDER BY id")


@pytest.fixture
def job(store_url, monkeypatch):
    with FakeScheduler(store_url, now=datetime(2027, 1, 4, tzinfo=UTC)) as scheduler:
        yield Printing(scheduler, monkeypatch)


def test_a_quiet_or_brief_attempt_costs_no_write(job):
    job.print("")
    job.task.started_at += SECOND
    job.print("only just begun")
    job.writer.write([])
    assert (job.writes, job.seen()) == (0, None)


def test_each_round_writes_only_what_is_new(job):
    for text in ("one\n", "", "two", ""):
        job.print(text)
    assert (job.writes, job.pieces(), job.seen()) == (2, ["one\n", "two"], "one\ntwo")
    assert job.scheduler.explain("job").records[-1].output == "one\ntwo"
    job.writer.write([])
    assert job.pieces() == []


def test_an_endless_printer_takes_bounded_room(job):
    for number, size in enumerate([5_000, 20_000, 20_000, 20_000, 9, 900_000, 3, 40_000], 1):
        job.print("я€"[number % 2] * size)
        assert (job.writes, job.seen()) == (number, job.output.read().text)
        assert len("".join(job.pieces()).encode()) < 2 * OUTPUT_LIMIT
    for _ in range(MAX_PIECES + 1):
        job.print(".")
    assert len(job.pieces()) == 2
    assert job.seen() == job.output.read().text


def test_a_commit_in_doubt_repeats_nothing(job):
    job.print("one ")
    job.loses_answer = True
    with pytest.raises(StoreError):
        job.print("two ")
    job.loses_answer = False
    job.print("three")
    assert job.seen() == "one two three"


def test_pruning_deletes_only_what_no_attempt_owns(job):
    job.print("live")
    with job.handle.store.write() as transaction:
        transaction.live_output.add([Piece("old", "gone", "left behind")])
    prune(job.handle)
    assert job.pieces() == ["live"]
