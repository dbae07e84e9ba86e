"""The tutorial, followed as it is written. CI points INSTALLED_IN at an environment that has only the wheel."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.project import ROOT

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()
AFTERWARDS = "airflow dags test etl-readings-sqlite-daily\nairflow plugins --output json\n"


@pytest.mark.airflow
def test_the_tutorial_leads_from_a_csv_to_a_dag(tmp_path):
    programs = Path(os.environ.get("INSTALLED_IN") or sys.prefix) / "bin"
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S)) + AFTERWARDS
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    assert re.search(r"It prints `(.*?)`", TUTORIAL)[1] in done.stdout
    assert '"url_prefix": "/etl-pipeline"' in done.stdout
    with closing(sqlite3.connect(tmp_path / "shop" / "var" / "warehouse.db")) as database:
        assert database.execute("select count(*), round(sum(total), 2) from stg_orders").fetchall() == [
            (6, 1668.75)
        ]
        assert database.execute("select sum(readings) from stations").fetchall() == [(6,)]
        states = database.execute("select source, status from pipeline_rejects order by id").fetchall()
    assert states == [("readings", "quarantined")] * 2 + [("orders", "resolved")] * 2
