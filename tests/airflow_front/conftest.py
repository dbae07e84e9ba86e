import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.project import ROOT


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
