"""Aligned columns that never cut a value.

The last column is prose. Piped, a row is one line. On a terminal the prose wraps in its column,
or moves under its row when there is no room beside it. Rich's own tables would take minutes
over a hundred thousand rows, so only its character widths are used.
"""

import textwrap
from collections.abc import Iterator, Sequence

from whenabouts.cli.output import terminal
from whenabouts.messages import Message

Cell = str | tuple[str, str | None]
"""Text, or text and its style."""

GAP = "  "
INDENT = "    "
NARROWEST_PROSE = 28


def print_table(headings: Sequence[Message] | None, rows: Sequence[Sequence[Cell]]) -> None:
    terminal.write(lay_out(headings, rows, terminal.width(), terminal.has_colour()))


def lay_out(
    headings: Sequence[Message] | None,
    rows: Sequence[Sequence[Cell]],
    width: int | None = None,
    colour: bool = False,
) -> Iterator[str]:
    """A column that is empty in every row is left out."""
    table = [[_inert(cell, colour) for cell in row] for row in rows]
    used = [any(text for text, _ in column) for column in zip(*table, strict=True)]
    if not used:
        return
    if headings:
        table.insert(0, [_inert((title.render(), "bold"), colour) for title in headings])
    widths = {
        column: max(_cells(row[column][0]) for row in table)
        for column in range(len(used) - 1)
        if used[column]
    }
    margin = sum(widths.values()) + len(GAP) * len(widths)
    longest = max(_cells(row[-1][0]) for row in table) if used[-1] else 0
    beneath = width is not None and width - margin < min(longest, NARROWEST_PROSE)
    indent = INDENT if beneath else " " * margin
    for number, row in enumerate(table):
        start = "".join(
            terminal.paint(*row[column]) + " " * (size - _cells(row[column][0])) + GAP
            for column, size in widths.items()
        )
        prose, style = row[-1]
        if not used[-1] or (beneath and headings and number == 0):
            prose = ""
        lines = _wrap(prose, width and width - len(indent))
        if beneath and colour:
            style = style or "dim"
        if lines and not beneath:
            start += terminal.paint(lines.pop(0), style)
        yield start.rstrip()
        for line in lines:
            yield indent + terminal.paint(line, style)


def _inert(cell: Cell, colour: bool) -> tuple[str, str | None]:
    if isinstance(cell, str):
        return terminal.inert(cell), None
    return terminal.inert(cell[0]), cell[1] if colour else None


def _wrap(text: str, room: int | None) -> list[str]:
    if room is None or len(text) <= room:
        return [text] if text else []
    return textwrap.wrap(text, max(room, 1), break_long_words=False, break_on_hyphens=False)


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
