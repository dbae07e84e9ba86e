import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
import requests
from playwright.sync_api import sync_playwright

from tests.project import ROOT
from tests.servers import PASSWORD, free_port, serving


class Airflow:
    """Airflow's command line, on a project's DAG folder."""

    def __init__(self, project, empty_database):
        self.home = project.root / "airflow"
        self.home.mkdir()
        shutil.copy(empty_database, self.home / "airflow.db")
        shutil.copy(ROOT / "dags" / "etl_pipelines.py", project.root / "dags")
        self.environment = settings(self.home) | {"AIRFLOW__CORE__DAGS_FOLDER": str(project.root / "dags")}
        if project.url:
            self.environment["AIRFLOW_CONN_WAREHOUSE"] = project.url

    def test(self, dag_id, *arguments, **params):
        """Run a DAG once. Returns the run's state, and each task's."""
        command = [
            sys.executable,
            "-m",
            "airflow",
            "dags",
            "test",
            dag_id,
            *arguments,
            "--conf",
            json.dumps(params),
        ]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=300)
        self.log = done.stdout + done.stderr
        [(run_id, state)] = self.sql("select run_id, state from dag_run order by id desc limit 1")
        return state, dict(self.sql("select task_id, state from task_instance where run_id = ?", run_id))

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.home / "airflow.db")) as connection:
            return connection.execute(statement, parameters).fetchall()


class Deployment:
    """A running Airflow, through its REST API."""

    def __init__(self, url, password=PASSWORD):
        self.url, self.password = url, password
        token = requests.post(f"{url}/auth/token", json={"username": "admin", "password": password}).json()
        self.headers = {"Authorization": f"Bearer {token['access_token']}"}

    def call(self, method, path, **body):
        for _ in range(10):  # Airflow answers 503 while its own SQLite database is locked.
            response = requests.request(method, f"{self.url}/api/v2/{path}", json=body, headers=self.headers)
            if response.status_code != 503:
                break
            time.sleep(1)
        assert response.ok, response.text
        return response.json()

    def get(self, path):
        return self.call("GET", path)

    def unpause(self, dag_id):
        wait_for(lambda: dag_id in [dag["dag_id"] for dag in self.get("dags")["dags"]])
        self.call("PATCH", f"dags/{dag_id}", is_paused=False)

    def backfill(self, dag_id, **settings):
        """Created while the DAG is paused: on SQLite, a scheduler that meets half-made runs may die."""
        wait_for(lambda: dag_id in [dag["dag_id"] for dag in self.get("dags")["dags"]])
        self.call("PATCH", f"dags/{dag_id}", is_paused=True)
        made = self.call("POST", "backfills", dag_id=dag_id, **settings)
        self.unpause(dag_id)
        return made["id"]

    def ended_runs(self, dag_id, count):
        """Waits for that many runs to end. Gives them."""

        def look():
            runs = self.get(f"dags/{dag_id}/dagRuns")["dag_runs"]
            return len(runs) >= count and all(run["state"] in ("success", "failed") for run in runs) and runs

        return wait_for(look)

    def ended_tasks(self, dag_id, run_id):
        """Waits for the run to end. Gives its tasks by id."""
        run = f"dags/{dag_id}/dagRuns/{run_id}"
        wait_for(lambda: self.get(run)["state"] in ("success", "failed"), pause=1)
        return {each["task_id"]: each for each in self.get(f"{run}/taskInstances")["task_instances"]}


@contextmanager
def deployment(root, empty_database):
    """On the DAGs under `root`."""
    (root / "var" / "airflow").mkdir(parents=True)
    shutil.copy(empty_database, root / "var" / "airflow")
    environment = os.environ | install(root) | {"PORT": str(free_port())}
    environment["AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL"] = "60"  # Each parse takes seconds.
    command = [sys.executable, ROOT / "scripts" / "local_airflow.py", "up"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            banner = next(line for line in process.stdout if "Sign in" in line)
            yield Deployment(*re.search(r"at (\S+)\. Sign in as admin, with (\S+)\. ", banner).groups())
        finally:
            process.terminate()


def install(root):
    """Make a project of Airflow's. Gives the settings that point to it."""
    shutil.copy(ROOT / "dags" / "etl_pipelines.py", root / "dags")
    shutil.copytree(ROOT / "plugins", root / "plugins", dirs_exist_ok=True)
    return {
        "ETL_PIPELINE_VAR": str(root / "var"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(root / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(root / "plugins"),
    }


_PRELOAD = """
import sys

if "scheduler" in sys.argv:
    from airflow.sdk import Asset

    import etl_pipeline.databases.postgres, etl_pipeline.quality.suite_runner, etl_pipeline.steps.spooled

    Asset("s3://bucket/key")  # The first asset imports every provider's handler.
"""


def preload(root):
    """For a test with dozens of tasks. They are forked from the scheduler, so it does their imports once."""
    (root / "plugins").mkdir(exist_ok=True)
    (root / "plugins" / "preload.py").write_text(_PRELOAD)


_ACCOUNTS = """
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

with get_application_builder() as builder:
    manager = builder.sm
    manager.sync_roles()
    role = manager.add_role("OneDag")
    for resource in ("DAG:{dag_id}", "Website"):
        manager.add_permission_to_role(role, manager.create_permission("can_read", resource))
    for name, role in dict(admin="Admin", viewer="Viewer", narrow="OneDag").items():
        manager.add_user(name, name, name, name + "@example.com", manager.find_role(role), "{password}")
"""


@contextmanager
def api_server(root, dag_id, *services, **environment):
    """Airflow's API server under FAB, and the commands in `services`. Gives its URL, and sessions for an
    admin, a viewer, and `narrow`, who may read only this DAG."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    environment |= settings(root / "airflow") | install(root)
    if services:
        environment["AIRFLOW__API__BASE_URL"] = url
    environment["AIRFLOW__CORE__AUTH_MANAGER"] = (
        "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
    )
    for arguments in (
        ["-m", "airflow", "db", "migrate"],
        ["-m", "airflow", "dags", "reserialize"],
        ["-c", _ACCOUNTS.format(dag_id=dag_id, password=PASSWORD)],
    ):
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    command = [sys.executable, "-m", "airflow", "api-server", "--host", "127.0.0.1", "--port", str(port)]
    with serving(port, *command, env=environment), ExitStack() as held:
        for service in services:
            log = held.enter_context((root / f"{service[0]}.log").open("w"))
            options = {"env": environment, "stdout": log, "stderr": log, "start_new_session": True}
            process = held.enter_context(subprocess.Popen([*command[:3], *service], **options))
            held.callback(os.killpg, process.pid, signal.SIGKILL)
        sessions = {}
        for name in ("admin", "viewer", "narrow"):
            token = requests.post(f"{url}/auth/token", json={"username": name, "password": PASSWORD}).json()
            sessions[name] = held.enter_context(requests.Session())
            sessions[name].cookies["_token"] = token["access_token"]
        yield SimpleNamespace(url=url, **sessions)


@contextmanager
def browser_of(chromium):
    quiet = ("background-networking", "component-update", "sync", "quic")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[f"--disable-{each}" for each in quiet]
        )
        yield browser
        browser.close()


def wait_for(look, seconds=420, pause=2):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "Airflow took too long"
        time.sleep(pause)
    return found


def settings(home):
    return os.environ | {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}


@pytest.fixture(scope="session")
def empty_airflow_database(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    subprocess.run(
        [sys.executable, "-m", "airflow", "db", "migrate"],
        env=settings(home),
        check=True,
        capture_output=True,
    )
    with closing(sqlite3.connect(home / "airflow.db")) as connection:
        connection.execute("pragma wal_checkpoint(truncate)")
    return home / "airflow.db"


@pytest.fixture
def airflow_for(empty_airflow_database):
    return lambda project: Airflow(project, empty_airflow_database)
