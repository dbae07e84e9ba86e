import atexit
import itertools
import json
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from etl_pipeline.airflow.connections import AirflowConnections
from tests.pgp import keyring
from tests.project import ROOT, Project
from tests.servers import (
    BINLOG,
    Bucket,
    azure_server,
    gcs_server,
    mariadb_server,
    postgres_programs,
    postgres_server,
    program,
    s3_server,
    sftp_server,
)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AIRFLOW", "ETL_PIPELINE_"))]:
    del os.environ[name]
os.environ |= {
    "AIRFLOW_HOME": tempfile.mkdtemp(prefix="etl-airflow-"),
    "AWS_EC2_METADATA_DISABLED": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "NO_GCE_CHECK": "true",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}
atexit.register(shutil.rmtree, os.environ["AIRFLOW_HOME"], ignore_errors=True)

_numbers = itertools.count()
_QUICK = ("config", "conform", "formats", "monitor", "quality")


def pytest_itemcollected(item):
    if item.path.parent.name in _QUICK and "airflow" not in item.keywords:
        item.add_marker("quick")


def need(thing, reason):
    """Something missing is a skip for a user, and a failure in CI."""
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return thing


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared" / "data"
    need(folder.is_dir(), f"the public data sets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def postgres():
    need(postgres_programs(), "PostgreSQL's server is not installed")
    with postgres_server("fsync=off", "wal_level=logical") as server:
        server.quicken_logins()
        yield server


@pytest.fixture(scope="session")
def mariadb():
    need(program("mariadbd"), "MariaDB's server is not installed")
    with mariadb_server(*BINLOG) as port:
        yield port


@pytest.fixture(scope="session")
def sftp():
    need(program("sshd"), "OpenSSH's server is not installed")
    with sftp_server() as connection:
        yield connection


@pytest.fixture(scope="session")
def s3():
    with s3_server() as connection:
        yield connection


@pytest.fixture(scope="session")
def writable_sftp():
    need(program("sshd"), "OpenSSH's server is not installed")
    with sftp_server(is_writable=True) as connection:
        yield connection


@pytest.fixture(scope="session")
def gcs():
    with gcs_server() as url:
        yield url


@pytest.fixture(scope="session")
def azure():
    need(program("azurite-blob"), "Azurite is not installed: npm install --global azurite")
    with azure_server() as connection:
        yield connection


@pytest.fixture(scope="session")
def gpg():
    need(program("gpg") and program("gpg-agent"), "GnuPG is not installed")
    with keyring() as made:
        yield made


@pytest.fixture
def new_folder(request, tmp_path, add_connection, monkeypatch):
    """Makes an empty folder on that kind of storage. Gives its path, and its connection's id."""

    def make(kind):
        name = f"folder-{os.getpid()}-{next(_numbers)}"
        if kind == "disk":
            return str(tmp_path / name), None
        if kind == "sftp":
            add_connection(kind, request.getfixturevalue("writable_sftp"))
            return f"sftp://{tmp_path / name}", kind
        if kind == "gcs":
            monkeypatch.setenv("STORAGE_EMULATOR_HOST", request.getfixturevalue("gcs"))
            extra = {"is_anonymous": True, "project": "dummy"}
            add_connection(kind, {"conn_type": "google_cloud_platform", "extra": extra})
            AirflowConnections().gcs(kind).create_bucket(name)
        else:
            add_connection(kind, request.getfixturevalue(kind))
            client = getattr(AirflowConnections(), kind)(kind)
            client.create_bucket(Bucket=name) if kind == "s3" else client.create_container(name)
        return f"{ {'s3': 's3', 'gcs': 'gs', 'azure': 'abfs'}[kind] }://{name}/top", kind

    return make


@pytest.fixture
def add_connection(monkeypatch):
    return lambda conn_id, connection: monkeypatch.setenv(
        f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps(connection)
    )


@pytest.fixture
def bucket(s3, add_connection):
    """An empty bucket, behind the connection `landing`."""
    add_connection("landing", s3)
    made = Bucket(s3, f"bucket-{next(_numbers)}")
    yield made
    made.client.close()


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium is not installed")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture
def new_project(request, tmp_path):
    """Makes an empty project, with an empty database of the given kind."""
    drops = ExitStack()

    def make(kind="sqlite"):
        name, url = f"test_{next(_numbers)}", None
        if kind == "postgresql":
            server = request.getfixturevalue("postgres")
            server.execute(f"create database {name}")
            drops.callback(server.execute, f"drop database {name} with (force)")  # Or they fill gigabytes.
            url = server.url(name)
        return Project(Path(tmp_path, name), url)

    with drops:
        yield make


@pytest.fixture
def project(new_project, database):
    """A test that takes this runs on both databases."""
    return new_project(database)


@pytest.fixture
def local(new_project):
    """A project on SQLite, for behaviour in which the database plays no part."""
    return new_project()
