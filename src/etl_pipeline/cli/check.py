"""`etl-pipeline check`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, on_a_pipeline, suite_parameter_option
from etl_pipeline.cli.printing import print_section
from etl_pipeline.config import Pipeline
from etl_pipeline.config.sections import with_tables
from etl_pipeline.config.tables import overridden_tables
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.steps.job import Job


@click.command()
@on_a_pipeline
@click.option(
    "--offline",
    is_flag=True,
    help="Check only the file and its suites, as in a CI job that has no database or data.",
)
@suite_parameter_option
def check(pipeline: Pipeline, out: Console, offline: bool) -> None:
    """Look for mistakes in a pipeline, without changing anything.

    \b
      etl-pipeline check -c shop.yaml

    The command checks the pipeline file, its suites, its connections and the addresses of its alerts. It
    reads a sample from each server. Where there are files or a table to learn the columns from, it also
    checks the rules and formulas against those columns.

    A data file that would fail to load gives a warning. The exit code is 1 if the target or a server cannot
    be used.
    """
    from etl_pipeline.operations import check as step  # Late, so that --help loads no Polars.
    from etl_pipeline.operations import database

    environment, exit_code = environment_of(pipeline), 0

    def checks() -> Iterator[tuple[str, Callable[[], list[str]]]]:
        for name in pipeline.databases:
            yield name, partial(check_database, name)
        for name, source in environment.pipeline.all_sources.items():
            if not (source.member and source.member.table.is_dropped):
                yield name, partial(step.check, Job(environment, source), offline=offline)
        if pipeline.transforms:
            yield TRANSFORMS, partial(step.check_transforms, environment)
        if pipeline.alerts and not offline:
            yield "(alerts)", partial(step.check_alerts, environment)

    def check_database(name: str) -> list[str]:
        """Also adds its tables to `environment`, to be checked next. Offline, only those in `overrides`."""
        nonlocal environment
        source = pipeline.source(name)
        if offline:
            environment = replace(
                environment, pipeline=with_tables(environment.pipeline, overridden_tables(source))
            )
            return step.check(Job(environment, source), offline=True)
        catalog = database.catalog_of(Job(environment, source))
        environment = environment.with_tables(catalog.tables)
        return catalog.warnings + database.check_log(Job(environment, source))

    for name, run_check in checks():
        try:
            warnings = run_check()
        except PipelineError as error:
            errors = [f"Error: {line}" for line in str(error).splitlines()]
            print_section(out, f"{name}: failed", errors, colour="red")
            exit_code = max(exit_code, error.exit_code)
        else:
            print_section(out, f"{name}: ok", [f"Warning: {each}" for each in warnings], colour="green")
    sys.exit(exit_code)
