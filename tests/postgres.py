"""A PostgreSQL server of our own, in a temporary folder, for tests and benchmarks."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

HOW_TO_GET = (
    "PostgreSQL is not installed. On Debian or Ubuntu: sudo apt-get install postgresql. "
    "Elsewhere, put the folder that holds initdb and pg_ctl on PATH."
)


def binaries():
    """The folder of the server's programs, or None."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    found = [path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return max(found, key=lambda folder: float(folder.parent.name), default=None)


class Cluster:
    """`with Cluster() as cluster:` starts it, and removes it afterwards.

    `settings` go to postgresql.conf. Its superuser needs no password; other roles do.
    """

    def __init__(self, fsync=True, **settings):
        self._binaries = binaries()
        if self._binaries is None:
            raise RuntimeError(HOW_TO_GET)
        self._settings = {"fsync": "on" if fsync else "off", **settings}
        self._numbers = itertools.count(1)
        self._account = _account()
        self._primary = None
        self.folder = None
        self.port = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.remove()
            raise
        return self

    def __exit__(self, *error):
        self.remove()

    @property
    def running(self):
        return self.folder is not None and (self.folder / "data/postmaster.pid").exists()

    def start(self):
        """After a stop it comes back on the same port, with its data."""
        if self.folder is None:
            self._create()
        if not self.running:
            self._run("pg_ctl", "start", "--wait", "--log", "server.log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        if self.running:
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def standby(self):
        """`with primary.standby() as standby:` gives a copy that follows it, on its own port."""
        standby = Cluster()
        standby._settings = self._settings
        standby._primary = self
        return standby

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def remove(self):
        self.stop("immediate")
        if self.folder is not None:
            shutil.rmtree(self.folder)
            self.folder = None

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"db{next(self._numbers)}"
        execute(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url):
        execute(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _create(self):
        self.folder = Path(tempfile.mkdtemp(prefix="whenabouts-postgres-"))
        if self._account:
            os.chown(self.folder, self._account["user"], self._account["group"])
        if self._primary:
            source = f"--dbname={self._primary.url()}"
            copying = ("--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
            self._run("pg_basebackup", source, *copying)
        else:
            self._run(
                "initdb", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync"
            )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            **self._settings,
        }
        with open(self.folder / "data/postgresql.conf", "a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        (self.folder / "data/pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
            "host replication postgres 127.0.0.1/32 trust\n"
        )

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._binaries / program, *arguments],
            cwd=self.folder,
            env={"PGDATA": str(self.folder / "data"), "PATH": os.defpath, "LC_ALL": "C"},
            capture_output=True,
            text=True,
            **self._account,
        )
        if done.returncode:
            log = self.folder / "server.log"
            tail = log.read_text()[-2000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}{tail}")


def execute(url, sql, parameters=None):
    """One statement on a connection of its own; gives its rows, if it has any."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else None


def _account():
    """The server refuses to run as root."""
    if os.geteuid():
        return {}
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
