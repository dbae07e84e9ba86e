"""`etl-pipeline drop-slot`."""

from __future__ import annotations

import json

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_a_pipeline
from etl_pipeline.config import Pipeline
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.steps.job import Job


@click.command("drop-slot")
@on_a_pipeline
@click.option(
    "--source", "name", required=True, metavar="NAME", help="The source, which must have the type `database`."
)
@json_option
def drop_slot(pipeline: Pipeline, out: Console, name: str, as_json: bool) -> None:
    """Drop the replication slot of a database source.

    \b
      etl-pipeline drop-slot -c app.yaml --source app

    With `changes: log`, PostgreSQL keeps its log until the source has read it. Run this command before you
    remove the source or go back to `changes: compare`, or that log will fill the server's disk. The
    publication is dropped too.
    """
    from etl_pipeline.operations import database  # Late, so that --help loads no Polars.

    if not (source := pipeline.source(name)).is_database:
        raise ConfigError(f"{name} has the type {source.type}, and only a database has a slot.")
    dropped = database.drop_slot(Job(environment_of(pipeline), source))
    if as_json:
        out.out(json.dumps({"source": name, "dropped": dropped}))
    elif dropped:
        out.out(f"Dropped {' and '.join(dropped)}. With changes: log, the next run reads every table whole.")
    else:
        out.out(f"Nothing to drop: the server has no slot or publication of {name}.")
