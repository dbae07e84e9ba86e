"""The options that several commands share."""

from __future__ import annotations

import functools
import getpass
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.cli.logs import quiet_logs, verbose_logs
from etl_pipeline.cli.printing import plain_console
from etl_pipeline.config import Pipeline, load_pipeline
from etl_pipeline.config.fields import with_floats
from etl_pipeline.config.yaml_file import YamlFile
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.steps.job import Environment

json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print the result as one JSON value. All other output goes to standard error.",
)


#: `on_a_pipeline` takes this flag and sets up the logging, so the command does not receive it.
verbose_option = click.option("--verbose", is_flag=True, help="Log each step's row counts and SQL.")


def parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f'"{text}" is not a date or a time, such as 2025-05-04 or 2025-05-04T10:00.'
        ) from None


def _suite_parameters(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    try:
        pairs = (each.split("=", 1) for each in given)
        return {name: with_floats(YamlFile.parse(value, Path(name)).data) for name, value in pairs}
    except (ValueError, ConfigError):
        raise click.BadParameter("write NAME=VALUE, such as most=100 or 'currencies=[EUR, NOK]'.") from None


#: `on_a_pipeline` puts these values into the pipeline, so the command does not receive them.
suite_parameter_option = click.option(
    "--suite-parameter",
    "suite_parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_suite_parameters,
    help="Give a value to the rules' `$PARAMETER` of that name, as in `most=100`. Can be repeated.",
)


def environment_of(pipeline: Pipeline) -> Environment:
    return Environment(pipeline, AirflowConnections())


def with_known_tables(pipeline: Pipeline) -> Pipeline:
    return environment_of(pipeline).with_known_tables().pipeline


def on_loaded_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Like `on_a_pipeline`, but each table that a `database` source has loaded is a source too."""

    @functools.wraps(command)
    def with_tables(pipeline: Pipeline, **options: Any) -> None:
        command(pipeline=with_known_tables(pipeline), **options)

    return on_a_pipeline(with_tables)


def whoever() -> str:
    """The operating system's user name, which is recorded in a reject's history."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"user {os.getuid()}"


def on_a_pipeline(command: Callable[..., None]) -> Callable[..., None]:
    """Adds -c, -o and --target, and passes the command a `pipeline` and a console, `out`.

    Only `out` writes to standard output. All else is redirected to standard error, because Airflow logs to
    standard output when it looks up a connection, which would corrupt --json.
    """
    file = click.Path(dir_okay=False, path_type=Path)

    @click.option("-c", "--config", required=True, type=file, help="The pipeline file to read.")
    @click.option("-o", "--output", type=file, help="Use this SQLite file in place of the pipeline's target.")
    @click.option(
        "--target",
        type=click.Choice(["sqlite", "postgresql"]),
        help="Use this kind of target. PostgreSQL needs `target.url` or `target.conn_id` in the file.",
    )
    @functools.wraps(command)
    def with_pipeline(config: Path, output: Path | None, target: str | None, **options: Any) -> None:
        pipeline = load_pipeline(config).with_target(kind=target, sqlite_file=output)
        pipeline = pipeline.with_run_parameters(options.pop("suite_parameters", {}))
        out = plain_console(sys.stdout)
        logs = verbose_logs if options.pop("verbose", False) else quiet_logs
        with redirect_stdout(sys.stderr), logs():
            command(pipeline=pipeline, out=out, **options)

    return with_pipeline
