"""`etl-pipeline status`."""

from __future__ import annotations

import json
from datetime import timedelta

import click
from pydantic import ByteSize
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_a_pipeline, with_known_tables
from etl_pipeline.cli.printing import print_section
from etl_pipeline.config import Pipeline
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.config.transforms import TRANSFORMS

_COLOURS = {"ok": "green", "new": "blue", "rejects": "yellow"}


@click.command()
@on_a_pipeline
@click.option("--source", metavar="NAME", help="Show only this source, with its last 30 runs.")
@json_option
def status(pipeline: Pipeline, out: Console, source: str | None, as_json: bool) -> None:
    """Show each source's health, last run and open rejects.

    \b
      etl-pipeline status -c shop.yaml

    It also shows each source's lag and high-water mark. These are the facts on the Sources page in Airflow.
    """
    from etl_pipeline.steps.health import every_name, registry  # Late, so that --help loads no Polars.

    pipeline = with_known_tables(pipeline) if source and "." in source else pipeline
    environment = environment_of(pipeline)
    built = [TRANSFORMS] if pipeline.transforms and not as_json else []
    found = registry(
        environment, [pipeline.source(source).name] if source else [*every_name(pipeline), *built]
    )
    if as_json:
        out.out(json.dumps([each.model_dump(mode="json") for each in found], indent=2))
        return
    for each in found:
        facts = {
            "Loads": f"{each.reads} into {each.table}, as {each.dag_id}",
            "Lag": each.lag_seconds is not None and spell_duration(timedelta(seconds=each.lag_seconds)),
            "Mark": each.watermark,
            "Log held": each.log_bytes and ByteSize(each.log_bytes).human_readable(decimal=True),
            "Open rejects": each.type not in (TRANSFORMS, "database") and f"{each.open_rejects:,}",
        }
        lines = [f"Problem: {problem.message}" for problem in each.problems]
        lines += [f"{name}: {fact}" for name, fact in facts.items() if fact]
        runs = [each.last_run] if each.last_run else []
        if source and runs and each is found[0]:
            with environment.viewing(each.source) as ledger:
                runs = ledger.history.runs() if ledger else []
        for run in runs:
            lines.append(
                f"Run {run.run_id}: {run.started_at:%Y-%m-%d %H:%M:%S} UTC, {run.run_type}, "
                f"{run.status.lower()}, {run.counts.read + run.tally.failed_read:,} read"
            )
        print_section(out, f"{each.source}: {each.health}", lines, colour=_COLOURS.get(each.health, "red"))
