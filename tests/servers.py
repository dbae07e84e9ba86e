"""Real servers on loopback, for the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "s3cret-pass"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def postgres_programs():
    """The folder that holds initdb, or None."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


@dataclass(frozen=True)
class PostgresServer:
    folder: Path
    port: int
    settings: tuple[str, ...]

    def url(self, database="postgres"):
        return f"postgresql://etl:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def call(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        settings = [
            "listen_addresses=127.0.0.1",
            f"port={self.port}",
            "unix_socket_directories=",
            *self.settings,
        ]
        options = " ".join(f"-c {setting}" for setting in settings)
        self.call("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        self.call("pg_ctl", "stop", "-w", "-m", "immediate")


@contextmanager
def postgres_server(*settings):
    with tempfile.TemporaryDirectory(prefix="etl-postgres-") as folder:
        server = PostgresServer(Path(folder), free_port(), settings)
        (server.folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
        login = ["-U", "etl", "-A", "scram-sha-256", "--pwfile", server.folder / "password"]
        server.call("initdb", *login, "-E", "UTF8", "--locale", "C", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()
