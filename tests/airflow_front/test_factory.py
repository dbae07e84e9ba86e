"""The DAGs as they are built. Each look is taken in a new process, as Airflow's own parser does."""

import json
import os
import subprocess
import sys

import pytest

LOOK = """
import json, sys
from etl_pipeline.airflow import build_dags

dags = {
    dag_id: {
        "tags": sorted(dag.tags),
        "doc": dag.doc_md,
        "params": list(dag.params),
        "run_timeout": str(dag.dagrun_timeout),
        "tasks": {task.task_id: [str(task.execution_timeout), task.retries] for task in dag.tasks},
        "assets": [asset.name for task in dag.tasks for asset in task.outlets],
    }
    for dag_id, dag in build_dags(sys.argv[1]).items()
}
print(json.dumps([dags, [name for name in ("great_expectations", "pandas", "polars") if name in sys.modules]]))
"""


def source(name, more=""):
    return f"  {name}: {{type: csv, path: x.csv, expect: [{{type: expect_column_to_exist, column: a}}], {more}}}\n"


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    files = {
        "many.yaml": "sources:\n"
        + "".join(source(f"s{number}", "schedule: '0 2 * * *'") for number in range(200)),
        "broken.yaml": "sources:\n  a: {type: csv, pth: x.csv}\n",
        "shop.yml": "target: {url: 'postgresql://u:hunter2@h/d'}\nsources:\n"
        + source("orders", "key: id, task_timeout: 5m, run_timeout: 1h, retries: 1, description: '<b>*x*'"),
        "twin.yaml": "sources:\n" + source("other", "dag_id: etl-s7-sqlite-daily"),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    environment = os.environ | {"AIRFLOW_HOME": str(folder / ".airflow")}
    return json.loads(
        subprocess.check_output([sys.executable, "-c", LOOK, folder], env=environment).splitlines()[-1]
    )


def test_parsing_200_sources_imports_no_heavy_library(parsed):
    dags, heavy = parsed
    assert (sum(dag_id.endswith("-daily") for dag_id in dags), heavy) == (200, [])


def test_a_dag_has_the_steps_the_params_and_the_default_timeouts(parsed):
    dag = parsed[0]["etl-s0-sqlite-daily"]
    steps = ["plan", "extract", "validate", "load", "publish", "report"]
    assert dag["tasks"] == {step: ["0:30:00", 3] for step in steps}
    assert (dag["run_timeout"], dag["assets"]) == ("4:00:00", ["warehouse.stg_s0"])
    assert dag["params"] == ["full_refresh", "force", "dry_run", "ignore_gates", "suite_parameters", "path"]


def test_a_dag_follows_its_settings_and_shows_no_secret(parsed):
    dag = parsed[0]["etl-orders-postgresql-manual"]
    assert (dag["run_timeout"], dag["tasks"]["load"]) == ("1:00:00", ["0:05:00", 1])
    assert all(words in dag["doc"] for words in ["upsert", "stg_orders", r"\<b\>\*x\*", "rejects list"])
    assert "hunter2" not in json.dumps(dag)


@pytest.mark.parametrize(
    ("file", "words"),
    [("broken", 'line 2: sources.a.pth: unknown key. Did you mean "path"?'), ("twin", "taken by many.yaml")],
)
def test_a_broken_file_becomes_a_placeholder(parsed, file, words):
    placeholder = parsed[0][f"etl-config-error-{file}.yaml"]
    assert "config-error" in placeholder["tags"]
    assert words in placeholder["doc"]
