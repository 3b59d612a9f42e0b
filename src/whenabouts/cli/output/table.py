"""Aligned columns that never cut a value.

The last column is prose. Piped, a row is one line. On a terminal the prose wraps in its column,
or moves under its row when there is no room beside it. Rich's tables took 100 times as long (1.4 s
against 12 ms for 2,000 rows of six columns), so only its character widths are used.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from whenabouts.cli.output import terminal
from whenabouts.messages import Message

TableCell = str | tuple[str, str | None]
"""Text, or text and its style."""

GAP = "  "
INDENT = "    "
MIN_PROSE_WIDTH = 28
_ROWS_A_BATCH = 2_000


def headings(*names: str) -> list[Message]:
    return [Message(f"cli.heading_{name}") for name in names]


def print_table(headings: Sequence[Message] | None, rows: Sequence[Sequence[TableCell]]) -> None:
    terminal.write(lay_out(headings, rows, terminal.width(), terminal.has_colour()))


def print_long_table(headings: Sequence[Message], rows: Iterable[Sequence[TableCell]]) -> None:
    """In bounded memory. A column widens from the first batch of rows that needs it to."""

    def lines() -> Iterator[str]:
        remaining, widths = iter(rows), dict[int, int]()
        titles: Sequence[Message] | None = headings
        while batch := list(islice(remaining, _ROWS_A_BATCH)):
            yield from lay_out(titles, batch, terminal.width(), terminal.has_colour(), widths)
            titles = None

    terminal.write(lines())


def lay_out(
    headings: Sequence[Message] | None,
    rows: Sequence[Sequence[TableCell]],
    width: int | None = None,
    colour: bool = False,
    widths: dict[int, int] | None = None,
) -> Iterator[str]:
    """A column that is empty in every row is left out. `widths` carries over between batches."""
    table = [[_text_and_style(cell, colour) for cell in row] for row in rows]
    used = [any(text for text, _ in column) for column in zip(*table, strict=True)]
    if not used:
        return
    if headings:
        table.insert(0, [_text_and_style((title.render(), "bold"), colour) for title in headings])
    widths = {} if widths is None else widths
    for column in range(len(used) - 1):
        if used[column]:
            widths[column] = max(widths.get(column, 0), *(_width(row[column][0]) for row in table))
    columns = sorted(widths.items())
    margin = sum(widths.values()) + len(GAP) * len(widths)
    longest = max(_width(row[-1][0]) for row in table) if used[-1] else 0
    prose_below = width is not None and width - margin < min(longest, MIN_PROSE_WIDTH)
    indent = INDENT if prose_below else " " * margin
    for number, row in enumerate(table):
        start = "".join(
            terminal.apply_style(*row[column]) + " " * (size - _width(row[column][0])) + GAP
            for column, size in columns
        )
        prose, style = row[-1]
        if not used[-1] or (prose_below and headings and number == 0):
            prose = ""
        lines = _wrap(prose, width and width - len(indent))
        if prose_below and colour:
            style = style or "dim"
        if lines and not prose_below:
            start += terminal.apply_style(lines.pop(0), style)
        yield start.rstrip()
        for line in lines:
            yield indent + terminal.apply_style(line, style)


def _text_and_style(cell: TableCell, colour: bool) -> tuple[str, str | None]:
    if isinstance(cell, str):
        return terminal.escape(cell), None
    return terminal.escape(cell[0]), cell[1] if colour else None


def _wrap(text: str, room: int | None) -> list[str]:
    if room is None or len(text) <= room:
        return [text] if text else []
    return textwrap.wrap(text, max(room, 1), break_long_words=False, break_on_hyphens=False)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
