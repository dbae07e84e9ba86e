"""Real servers on loopback, for the tests and the benchmarks."""

import base64
import getpass
import hashlib
import hmac
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import boto3
import psycopg

PASSWORD = "s3cret-pass"
BINLOG = ("--log-bin=binlog", "--binlog-format=ROW", "--server-id=1")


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

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def quicken_logins(self):
        """Hash the password once, where SCRAM's usual 4,096 rounds are half the cost of a connection."""
        salt = os.urandom(16)
        salted = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), salt, 1)
        client, server = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
        parts = (base64.b64encode(each).decode() for each in (salt, hashlib.sha256(client).digest(), server))
        self.execute("alter role etl password 'SCRAM-SHA-256$1:{}${}:{}'".format(*parts))


@contextmanager
def postgres_server(*settings, under=None):
    with tempfile.TemporaryDirectory(prefix="etl-postgres-", dir=under) as folder:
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


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@contextmanager
def serving(port, *command, **options):
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while True:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                log.seek(0)
                assert process.poll() is None and time.monotonic() < deadline, log.read().decode()
                time.sleep(0.1)
            yield
        finally:
            process.kill()


@contextmanager
def pgbouncer(postgres, *settings):
    """In front of that server. Gives a function from a database's name to its URL there."""
    with tempfile.TemporaryDirectory(prefix="etl-pgbouncer-") as folder:
        port, users, config = free_port(), Path(folder, "users"), Path(folder, "pgbouncer.ini")
        users.write_text(f'"etl" "{PASSWORD}"\n')
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={postgres.port}",
            "[pgbouncer]",
            f"listen_port={port}",
        ]
        lines += [
            "listen_addr=127.0.0.1",
            "unix_socket_dir=",
            "auth_type=scram-sha-256",
            f"auth_file={users}",
        ]
        config.write_text("\n".join([*lines, *settings]))
        if user := "nobody" if os.geteuid() == 0 else None:
            shutil.chown(folder, user)
        with serving(port, program("pgbouncer"), config, user=user):
            yield lambda database: f"postgresql://etl:{PASSWORD}@127.0.0.1:{port}/{database}"


@contextmanager
def mariadb_server(*options):
    """Gives its port. The user is etl."""
    with tempfile.TemporaryDirectory(prefix="etl-mariadb-") as folder:
        port, start = free_port(), Path(folder, "start.sql")
        start.write_text(
            f"grant all on *.* to etl@'127.0.0.1' identified by '{PASSWORD}' with grant option;\n"
        )
        common = [
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--tmpdir={folder}",
            f"--user={getpass.getuser()}",
        ]
        subprocess.run(
            [program("mariadb-install-db"), *common, "--skip-test-db"], check=True, capture_output=True
        )
        place = [
            "--bind-address=127.0.0.1",
            f"--port={port}",
            f"--socket={folder}/socket",
            "--skip-name-resolve",
        ]
        settings = [f"--init-file={start}", "--default-time-zone=+09:00", "--character-set-server=utf8mb4"]
        with serving(port, program("mariadbd"), *common, *place, *settings, *options):
            yield port


@contextmanager
def sftp_server(*, is_writable=False):
    """OpenSSH, which lets this user in with a key, for SFTP alone. Gives an Airflow connection to it."""
    with tempfile.TemporaryDirectory(prefix="etl-sshd-") as folder:
        port, host, user = free_port(), Path(folder, "host"), Path(folder, "user")
        for key in (host, user):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], check=True)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        settings = [
            f"ListenAddress=127.0.0.1:{port}",
            f"AuthorizedKeysFile={user}.pub",
            "Subsystem=sftp internal-sftp",
            f"ForceCommand=internal-sftp {'' if is_writable else '-R'}",
            "DisableForwarding=yes",
            "PasswordAuthentication=no",
            "StrictModes=no",
            "PidFile=none",
        ]
        with serving(
            port, program("sshd"), "-De", "-f", os.devnull, "-h", host, *(f"-o{each}" for each in settings)
        ):
            extra = {
                "key_file": str(user),
                "host_key": host.with_suffix(".pub").read_text(),
                "look_for_keys": False,
            }
            yield {
                "conn_type": "sftp",
                "host": "127.0.0.1",
                "port": port,
                "login": getpass.getuser(),
                "extra": extra,
            }


@contextmanager
def s3_server():
    """moto. Gives an Airflow connection to it."""
    port = free_port()
    with serving(port, sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)):
        extra = {"endpoint_url": f"http://127.0.0.1:{port}", "region_name": "us-east-1"}
        yield {"conn_type": "aws", "login": "dummy", "password": PASSWORD, "extra": extra}


@contextmanager
def gcs_server():
    """An emulator. Gives its URL, which Google's client takes from STORAGE_EMULATOR_HOST."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="etl-gcs-") as folder:
        options = ["start", "--host", "127.0.0.1", "--port", str(port), "--in-memory"]
        with serving(port, sys.executable, "-m", "gcp_storage_emulator", *options, cwd=folder):
            yield f"http://127.0.0.1:{port}"


@contextmanager
def azure_server():
    """Azurite. Gives an Airflow connection to it."""
    port, key = free_port(), base64.b64encode(PASSWORD.encode()).decode()
    options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--inMemoryPersistence", "--silent"]
    options += ["--disableTelemetry", "--skipApiVersionCheck"]
    with serving(
        port, program("azurite-blob"), *options, env=os.environ | {"AZURITE_ACCOUNTS": f"dummy:{key}"}
    ):
        address = f"AccountName=dummy;AccountKey={key};BlobEndpoint=http://127.0.0.1:{port}/dummy"
        yield {
            "conn_type": "wasb",
            "extra": {"connection_string": f"DefaultEndpointsProtocol=http;{address}"},
        }


@contextmanager
def http_server(tls=None):
    """Set its `answer` to a function from a request to a body, or to a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path)
            request = SimpleNamespace(
                method=self.command,
                path=parts.path,
                params=dict(parse_qsl(parts.query)),
                headers=self.headers,
                body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                at=time.monotonic(),
            )
            server.requests.append(request)
            answer = server.answer(request)
            status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
            content = (body if isinstance(body, str) else json.dumps(body, indent=1)).encode()
            with suppress(OSError):  # The client may have stopped waiting.
                self.send_response(status)
                for name, value in ({"Content-Length": len(content)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Bucket:
    def __init__(self, connection, name):
        keys = {"aws_access_key_id": connection["login"], "aws_secret_access_key": connection["password"]}
        self.client, self.name, self.url = (
            boto3.client("s3", **keys, **connection["extra"]),
            name,
            f"s3://{name}",
        )
        self.client.create_bucket(Bucket=name)

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)
