"""A throw-away PostgreSQL cluster that listens on a socket in its own folder, and on nothing else."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path


def programs():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


class Postgres:
    """`with Postgres() as server`: running in the block, and deleted after it."""

    def __init__(self, *, durable=False):
        self._durable = durable
        self._user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._running = False

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="streamfilter-pg-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-c listen_addresses= -k {self.folder} -c fsync={'on' if self._durable else 'off'}"
        self._run("pg_ctl", "start", "--wait", "--timeout=120", f"--log={self.folder / 'log'}", f"--options={options}")
        self._running = True

    def stop(self):
        """As abruptly as a crash: connections are cut, and the next start recovers from the log."""
        if self._running:
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")
            self._running = False

    def create_database(self):
        """The URL of a new, empty database."""
        import psycopg

        name = f"test_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(host=str(self.folder), user="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        command = [programs() / program, f"--pgdata={self.folder / 'data'}", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")
