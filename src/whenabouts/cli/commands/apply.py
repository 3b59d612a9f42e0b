from whenabouts.cli import terminal
from whenabouts.cli.cells import coloured
from whenabouts.cli.flags import common_flags
from whenabouts.cli.parsing import command
from whenabouts.cli.places import open_scheduler, require_file
from whenabouts.cli.table import print_table
from whenabouts.messages import Message

CHANGES = ("added", "changed", "removed", "unchanged")


@command(Message("cli_help.apply"), more=Message("cli_help.apply_more"))
@common_flags
def apply(file: str | None, store: str | None, json: bool) -> None:
    path = require_file(file)
    with open_scheduler(path, store, create=True) as scheduler:
        applied = scheduler.apply(path)
    terminal.warn(*applied.warnings)
    names = {change: getattr(applied, change) for change in CHANGES}
    changes = [(change, name) for change in CHANGES for name in names[change]]
    if json:
        terminal.write_json([{"name": name, "change": change} for change, name in changes])
        return
    rows = [[coloured(change), name, ""] for change, name in changes if change != "unchanged"]
    print_table(None, rows)
    terminal.say(Message("cli.applied", **{change: len(names[change]) for change in CHANGES}))
