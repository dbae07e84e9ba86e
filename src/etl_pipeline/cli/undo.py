"""`etl-pipeline undo`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_loaded_tables, whoever
from etl_pipeline.cli.printing import print_runs, print_section
from etl_pipeline.config import Pipeline
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.results import PipelineResult


@click.command()
@on_loaded_tables
@click.argument("run_id")
@json_option
def undo(pipeline: Pipeline, out: Console, run_id: str, as_json: bool) -> None:
    """Take back a run's changes to its table, rejects and mark.

    \b
      etl-pipeline undo -c shop.yaml e4a48375

    RUN_ID is the id that `run` and `status` print, and its start is enough. The rows that the run inserted
    are removed, those that it overwrote or deleted are put back, and the transforms are built again.

    The undo is refused, with exit code 1, if a later run depends on this one or `retention.undo` has passed.
    """
    from etl_pipeline.operations import undo as step  # Late, so that --help loads no Polars.
    from etl_pipeline.steps.direct import build_all

    undone = step.undo(environment_of(pipeline), run_id, whoever())
    built = PipelineResult(sources={}, transforms=build_all(environment_of(pipeline), RunOptions()))
    if as_json:
        out.out(json.dumps(asdict(undone) | {"transforms": built.summary().get("transforms")}, indent=2))
    else:
        headline, *lines = undone.summary()
        print_section(out, headline, lines, colour="green")
        print_runs(built, out, as_json=False)
    sys.exit(1 if built.status == "failed" else 0)
