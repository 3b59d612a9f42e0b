"""`history`."""

from collections.abc import Iterable
from itertools import chain, islice

from whenabouts.cli.commands.tagged import name_or_tag, refuse_both
from whenabouts.cli.locate import find_file, open_scheduler
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import TableCell, headings, print_long_table
from whenabouts.cli.parsing.base import command, flag
from whenabouts.cli.parsing.flags import (
    Number,
    common_flags,
    require_one_format,
)
from whenabouts.cli.parsing.times import read_since, zone_for_input
from whenabouts.messages import Message
from whenabouts.progress import REPORTER
from whenabouts.records import Record
from whenabouts.scheduler.facade import Facade

DEFAULT_LIMIT = 50
HEADINGS = headings("slot", "job", "outcome", "took", "details")


@command(Message("cli_help.history"))
@name_or_tag
@flag("--failed", about=Message("cli_help.failed"), is_flag=True)
@flag("--since", about=Message("cli_help.since"), metavar="TIME")
@flag("--limit", about=Message("cli_help.history_limit"), metavar="N", type=Number(0))
@flag("--csv", about=Message("picture.help_csv"), is_flag=True)
@common_flags
def history(
    name: str | None,
    tag: str | None,
    failed: bool,
    since: str | None,
    limit: int | None,
    csv: bool,
    file: str | None,
    store: str | None,
    json: bool,
) -> None:
    refuse_both(name, tag)
    require_one_format(csv=csv, json=json)
    if limit is None:
        limit = 0 if csv else DEFAULT_LIMIT
    with open_scheduler(file, store) as scheduler:
        start = None
        if since is not None:
            start = read_since(since, zone_for_input(scheduler, name, find_file(file)))
        if terminal.width() is not None:
            REPORTER.set(None)  # Progress would be mixed in with the rows on the screen.
        # One extra record shows whether any were left out. A limit of 0 means all.
        records = Facade(scheduler).stream_history(
            name, failed, start, limit + 1 if limit else 0, tag
        )
        shown = islice(records, limit or None)
        if json:
            terminal.write_json_array(shown)
        elif csv:
            from whenabouts.cli.output.csv import history_lines

            terminal.write_file(history_lines(shown))
        elif (first := next(shown, None)) is None:
            terminal.print_line(
                Message("cli.no_matching_history" if failed or since or tag else "cli.no_history")
            )
        else:
            print_records(chain([first], shown), with_job=True)
            if limit and next(records, None):
                terminal.write([Message("cli.more_history").render()], error=True)


def print_records(records: Iterable[Record], *, with_job: bool) -> None:
    def cells(record: Record) -> list[TableCell]:
        slot, *rest = formats.record_cells(record, record.slot)
        return [slot, record.job if with_job else "", *rest]

    print_long_table(HEADINGS, map(cells, records))
