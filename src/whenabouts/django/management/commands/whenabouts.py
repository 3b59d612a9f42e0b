"""`manage.py whenabouts COMMAND`: the whole command line, on the project's scheduler."""

import argparse
import os
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError, CommandParser

from whenabouts.cli import main
from whenabouts.cli.locate import HOST, Host
from whenabouts.django.current import current
from whenabouts.django.transactions import commit_within_test
from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message


class Command(BaseCommand):
    help = Message("django.help").render()
    requires_system_checks = ()

    def run_from_argv(self, argv: list[str]) -> None:
        """Django's parser is left out, since it would take `--help` and `--version` for itself."""
        # Django has acted on these two already.
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--settings")
        parser.add_argument("--pythonpath")
        end = argv.index("--") if "--" in argv else len(argv)
        own, words = parser.parse_known_args(argv[2:end])
        try:
            with closing(current()):
                sys.exit(_run([*words, *argv[end:]], own.pythonpath))
        except (ImproperlyConfigured, WhenaboutsError) as error:
            self.stderr.write(str(error))
            sys.exit(2)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("words", nargs=argparse.REMAINDER)

    def handle(self, *arguments: Any, **options: Any) -> None:
        """For `call_command`."""
        with (
            redirect_stdout(options.get("stdout") or sys.stdout),
            redirect_stderr(options.get("stderr") or sys.stderr),
        ):
            status = _run(options["words"], None)
        if status:
            problem = Message("django.command_failed", status=status)
            raise CommandError(problem.render(), returncode=status)


def _run(words: list[str], pythonpath: str | None) -> int:
    commit_within_test()
    script = os.path.abspath(sys.argv[0])
    start = ["-m", "django"] if script.endswith("__main__.py") else [script]
    command = [sys.executable, *start, "whenabouts"]
    if pythonpath:
        command += ["--pythonpath", os.path.abspath(pythonpath)]
    variables = {
        name: os.environ[name] for name in ["DJANGO_SETTINGS_MODULE"] if name in os.environ
    }
    token = HOST.set(Host(current(), command, variables))
    try:
        return main(words)
    finally:
        HOST.reset(token)
