"""The `whenabouts` command."""

import signal
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        # The parent process ignored SIGCHLD, which would lose our commands' exit statuses.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        # Imported here so that Ctrl-C during start-up is as quiet as at any other time.
        from whenabouts.cli.dispatch import dispatch

        return dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return 130
