"""Importing Great Expectations takes seconds, which whatever judges no row is spared."""

import subprocess
import sys

from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun

RULE = {"type": "expect_column_values_to_not_be_null", "column": "n"}
SCRIPT = """
import sys
from etl_pipeline import load_pipeline, run_pipeline
from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.spooled import SpooledRun

pipeline = load_pipeline(sys.argv[1])
job = Job(Environment(pipeline, AirflowConnections()), pipeline.source("feed"))
print({}, "great_expectations" in sys.modules)
"""


def answer(project, expression):
    command = [sys.executable, "-c", SCRIPT.format(expression), project.file]
    return subprocess.check_output(command, text=True).splitlines()[-1]


def test_only_validating_and_data_docs_import_it(local):
    local.configure(expect=[RULE]).put("1.csv", "n\n1\n")
    assert answer(local, "SpooledRun.start(job, RunOptions()).shard_count") == "1 False"
    (run := SpooledRun.start(local.job(), RunOptions())).validate(0)
    assert answer(local, f"SpooledRun(job, {run.area!r}).load().counts.inserted") == "1 False"
    assert answer(local, "run_pipeline(pipeline).sources['feed'].status") == "skipped False"
    local.put("2.csv", "n\n2\n")
    assert answer(local, "run_pipeline(pipeline).sources['feed'].status") == "succeeded True"
