import os
import shlex
from pathlib import Path

from whenabouts.cli import terminal
from whenabouts.cli.flags import file_flag, language_flag
from whenabouts.cli.parsing import command
from whenabouts.cli.places import DEFAULT_FILE
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message


@command(Message("cli_help.init"))
@file_flag
@language_flag
def init(file: str | None) -> None:
    from whenabouts.options.zones import default_zone

    path = Path(os.path.expanduser(file or DEFAULT_FILE))
    text = Message("cli_starter.file", timezone=default_zone()).render()
    try:
        with open(path, "x", encoding="utf-8") as starter:
            starter.write(text)
    except FileExistsError:
        raise ScheduleError(Message("cli.file_exists", path=str(path.absolute()))) from None
    except (FileNotFoundError, NotADirectoryError):
        raise ScheduleError(Message("cli.no_folder", path=str(path.absolute().parent))) from None
    terminal.say(Message("cli.wrote", path=str(path)))
    terminal.say(Message("cli.after_init", flags=f" -f {shlex.quote(file)}" if file else ""))
