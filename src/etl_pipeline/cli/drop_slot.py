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
@click.option("--source", "name", required=True, metavar="NAME", help="The database source.")
@json_option
def drop_slot(pipeline: Pipeline, out: Console, name: str, as_json: bool) -> None:
    """Drop a database's replication slot and publication, so that its server can let go of its log."""
    from etl_pipeline.operations import database  # Imports Polars, which --help is spared.

    if not (source := pipeline.source(name)).is_database:
        raise ConfigError(f"{name} has the type {source.type}, and only a database has a slot.")
    dropped = database.drop_slot(Job(environment_of(pipeline), source))
    if as_json:
        out.out(json.dumps({"source": name, "dropped": dropped}))
    elif dropped:
        out.out(f"Dropped {' and '.join(dropped)}. With changes: log, the next run reads every table whole.")
    else:
        out.out(f"The server has nothing of {name}'s to drop.")
