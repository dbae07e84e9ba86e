import itertools
import os
import shutil
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from tests.project import ROOT, Project
from tests.servers import postgres_programs, postgres_server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AIRFLOW", "ETL_PIPELINE_"))]:
    del os.environ[name]
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "GX_ANALYTICS_ENABLED": "false"}

_numbers = itertools.count()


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
    with postgres_server("fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium is not installed")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture
def new_project(request, tmp_path):
    """Makes an empty project, with an empty database of the given kind."""

    def make(kind="sqlite"):
        name, url = f"test_{next(_numbers)}", None
        if kind == "postgresql":
            server = request.getfixturevalue("postgres")
            with psycopg.connect(server.url(), autocommit=True) as connection:
                connection.execute(f"create database {name}")
            url = server.url(name)
        return Project(Path(tmp_path, name), url)

    return make


@pytest.fixture
def project(new_project, database):
    """A test that takes this runs on both databases."""
    return new_project(database)


@pytest.fixture
def local(new_project):
    """A project on SQLite, for behaviour in which the database plays no part."""
    return new_project()
