"""`etl-pipeline check`."""

from __future__ import annotations

import sys
from functools import partial

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, on_a_pipeline, suite_parameter_option
from etl_pipeline.config import Pipeline
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.report.summary import printable
from etl_pipeline.steps.job import Job


@click.command()
@on_a_pipeline
@click.option("--offline", is_flag=True, help="Check the file and its suites only: no database, no data.")
@suite_parameter_option
def check(pipeline: Pipeline, out: Console, offline: bool) -> None:
    """Check a pipeline file, its suites and its connection. Nothing is changed."""
    from etl_pipeline.operations import check as step  # Imported late, so that --help does not load Polars.

    environment, exit_code = environment_of(pipeline), 0
    checks = {
        name: partial(step.check, Job(environment, source), offline=offline)
        for name, source in pipeline.all_sources.items()
    }
    if pipeline.transforms:
        checks[TRANSFORMS] = partial(step.check_transforms, environment)
    if pipeline.alerts and not offline:
        checks["(alerts)"] = partial(step.check_alerts, environment)
    for name, run_check in checks.items():
        try:
            warnings = run_check()
        except PipelineError as error:
            out.print(f"{name}: failed", style="bold red")
            out.print(f"  Error: {printable(str(error))}")
            exit_code = max(exit_code, error.exit_code)
        else:
            out.print(f"{name}: ok", style="bold green")
            for warning in warnings:
                out.print(f"  Warning: {printable(warning)}")
    sys.exit(exit_code)
