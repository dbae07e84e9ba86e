"""`etl-pipeline verify`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_a_pipeline, suite_parameter_option
from etl_pipeline.cli.printing import print_runs, print_section
from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.transforms import Transform
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import ConfigError, did_you_mean
from etl_pipeline.model.results import PipelineResult
from etl_pipeline.model.verification import Verified
from etl_pipeline.steps.job import Environment, Job

_COLOURS = {"equal": "green", "repaired": "yellow", "skipped": "blue", "differs": "red", "failed": "red"}


@click.command()
@on_a_pipeline
@click.option(
    "--source", "names", metavar="NAME", multiple=True, help="Verify only this source. Can be repeated."
)
@click.option(
    "--destination",
    metavar="NAME",
    help="Compare each table with its copy in this destination, instead of with its source.",
)
@click.option(
    "--repair",
    "repairs",
    is_flag=True,
    help="Insert the missing rows, update the different ones and delete the extra ones, in a run that can "
    "be undone.",
)
@click.option("--ignore-gates", is_flag=True, help="Repair even if a gate would halt the run.")
@click.option(
    "--live",
    is_flag=True,
    help="For a source that keeps changing: if there is a difference, run the source and compare again.",
)
@suite_parameter_option
@json_option
def verify(
    pipeline: Pipeline,
    out: Console,
    names: tuple[str, ...],
    destination: str | None,
    repairs: bool,
    ignore_gates: bool,
    live: bool,
    as_json: bool,
) -> None:
    """Compare each source with its table, value by value.

    \b
      etl-pipeline verify -c shop.yaml --source orders

    The command reads the whole source, and names the rows that are missing, extra or different. The exit code
    is 1 if a table differs, or a source cannot be read.
    """
    from etl_pipeline.operations import verify as step  # Late, so that --help loads no Polars.
    from etl_pipeline.operations.database import with_present_tables
    from etl_pipeline.steps.direct import build_all

    if destination:
        environment = environment_of(pipeline).with_known_tables()
        found_by_name = _of_destination(environment, names, destination, repairs=repairs)
    else:
        environment, sources = with_present_tables(environment_of(pipeline), names)
        verify_one = partial(step.verify, repairs=repairs, ignore_gates=ignore_gates, looks_twice=live)
        found_by_name = ((each.name, verify_one(Job(environment, each))) for each in sources)
    results = {}
    for name, found in found_by_name:
        results[name] = found
        if not as_json:
            print_section(out, f"{name}: {found.headline}", found.details(), colour=_COLOURS[found.status])
    has_changed = any(run.changed_the_table for each in results.values() for run in each.runs)
    built = PipelineResult(
        sources={}, transforms=build_all(environment, RunOptions()) if has_changed else None
    )
    has_failed = built.status == "failed" or any(
        each.status in ("differs", "failed") for each in results.values()
    )
    if as_json:
        printed = {
            "status": "failed" if has_failed else "succeeded",
            "sources": {name: _summary(each) for name, each in results.items()},
        }
        out.out(json.dumps(built.summary() | printed, indent=2))
    else:
        print_runs(built, out, as_json=False)
    sys.exit(1 if has_failed else 0)


def _of_destination(
    environment: Environment, names: Sequence[str], destination: str, *, repairs: bool
) -> Iterator[tuple[str, Verified]]:
    from etl_pipeline.operations.verify_destination import verify_destination

    pipeline = environment.pipeline
    if destination not in pipeline.destinations:
        advice = did_you_mean(destination, pipeline.destinations)
        raise ConfigError(f'{pipeline.file.name} has no destination "{destination}".{advice}')
    owners: list[Source | Transform] = [*pipeline.selected(names), *(() if names else pipeline.transforms)]
    for owner in (each for each in owners if destination in pipeline.destinations_of(each)):
        yield owner.name, verify_destination(environment, owner, destination, repairs=repairs)


def _summary(found: Verified) -> dict[str, object]:
    run_id = found.runs[-1].run_id if found.runs else None
    return found.model_dump(mode="json") | {"run_id": run_id, "runs": [each.summary() for each in found.runs]}
