import os
import shutil
import subprocess
import sys

import great_expectations as gx
import pytest

from tests.project import ROOT


def test_the_sample_data_is_what_its_generator_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "sample_data.py", tmp_path], check=True)

    def contents(folder):
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}

    assert contents(tmp_path) == contents(ROOT / "include" / "sample_data") != {}


def test_great_expectations_opens_the_project_folder(tmp_path):
    folder = shutil.copytree(ROOT / "great_expectations", tmp_path / "great_expectations")
    context = gx.get_context(mode="file", context_root_dir=folder)
    assert len(context.suites.get("transactions").expectations) == 6


@pytest.mark.airflow
def test_make_run_prints_the_counts_and_where_the_reports_are(tmp_path):
    command = [sys.executable, ROOT / "scripts" / "local_airflow.py", "run"]
    output = subprocess.check_output(command, env=os.environ | {"ETL_PIPELINE_VAR": str(tmp_path)}, text=True)
    assert "400 rows read for transactions: 294 inserted, 1 updated, 97 unchanged, 8 quarantined" in output
    assert f"Report: {next(tmp_path.glob('reports/*/*/*.html'))}" in output
