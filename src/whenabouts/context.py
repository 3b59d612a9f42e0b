"""What all requests to one scheduler share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whenabouts.actions.runner import Runner
from whenabouts.alerts.reports import Reports
from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.forks import renew_in_children
from whenabouts.messages import Message
from whenabouts.options.defaults import Defaults
from whenabouts.options.problems import nearest, shown
from whenabouts.options.values import read_name
from whenabouts.persistence.jobs import FAULTS_OF_A_ROW, Stored, corruption
from whenabouts.persistence.unit_of_work import Books, Event, Ledger
from whenabouts.store.rows import DELETED, JOB_FORMAT, JobRow

_NAMES_COMPARED = 2_000


class Workspace:
    def __init__(self, ledger: Ledger, defaults: Defaults) -> None:
        self.ledger = ledger
        self.defaults = defaults
        self.runner = Runner()
        self.reports = Reports(self.runner.await_result)
        self.on_new_functions: Callable[[], None] = lambda: None
        renew_in_children(self.runner)
        renew_in_children(self.reports)

    @contextmanager
    def reading(self) -> Iterator[Books]:
        with self.ledger.store.read() as transaction:
            yield self.ledger.books(transaction)

    @contextmanager
    def writing(self) -> Iterator[Books]:
        with self.ledger.store.write(wake=True) as transaction:
            self.ledger.check_clock(transaction)
            books = self.ledger.books(transaction)
            yield books
            books.flush()
        self.report(books.events)

    def close(self) -> None:
        self.reports.flush()
        self.runner.close()
        self.ledger.store.close()

    def report(self, events: list[Event]) -> None:
        if events:
            self.reports.publish(self.ledger, events)


def job_name(name: object) -> str:
    """The name as it would have been stored."""
    try:
        return read_name(name)
    except ScheduleError:
        raise JobNotFound(Message("job.not_found", job=shown(name))) from None


def find_row(books: Books, name: str, lock: bool = False) -> JobRow:
    for row in books.transaction.jobs.named([job_name(name)], lock):
        if row.status != DELETED:
            return row
    raise not_found(books, name)


def not_found(books: Books, name: str) -> JobNotFound:
    rows = books.transaction.jobs.page(None, None, _NAMES_COMPARED, 0)
    return not_among(name, [row.name for row in rows])


def not_among(name: str, names: list[str]) -> JobNotFound:
    for close in nearest(name, names):
        return JobNotFound(Message("job.not_found_but", job=shown(name), nearest=shown(close)))
    return JobNotFound(Message("job.not_found", job=shown(name)))


def load(books: Books, row: JobRow) -> Stored:
    """Refuses a job that this version cannot read."""
    try:
        if row.format <= JOB_FORMAT:
            return books.load(row)
        problem = Message("job.needs_newer")
    except FAULTS_OF_A_ROW as error:
        problem = corruption(error)
    raise ScheduleError(problem, Message("job.about", job=row.name, problem=problem))
