"""A PostgreSQL cluster of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

_PASSWORD = "pg-s3cret-of-the-tests"


@pytest.fixture(scope="session")
def postgres(need):
    """The URL of an empty database, with its password written out. Tests share it, so each names its own tables."""
    # Debian keeps the server's programs off the PATH.
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    programs = Path(need(found, "PostgreSQL's server (apt-get install postgresql)")).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.

    # That user cannot enter pytest's own temporary folders.
    with tempfile.TemporaryDirectory(prefix="baserate-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            done = subprocess.run(command, cwd=folder, user=user, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        Path(folder, "password").write_text(_PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        login = ("--username=tester", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield f"postgresql://tester:{_PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
