"""A PgBouncer of our own in transaction mode, in front of a test's PostgreSQL server."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.waiting import eventually

HOW_TO_GET = "PgBouncer is not installed. On Debian or Ubuntu: sudo apt-get install pgbouncer"
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
"""


def program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def pgbouncer(server_port):
    """Gives its port. Each transaction gets the server connection that has been idle longest."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(_SETTINGS.format(server_port=server_port, port=port))
        account = [] if os.geteuid() else ["--user", "nobody"]  # It refuses to run as root.
        with subprocess.Popen([program(), "--quiet", *account, settings]) as process:
            try:
                eventually(lambda: process.poll() is not None or _is_listening(port))
                assert process.poll() is None, "PgBouncer did not start"
                yield port
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
