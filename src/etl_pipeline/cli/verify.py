"""`etl-pipeline verify`."""

from __future__ import annotations

import json
import sys

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_a_pipeline, suite_parameter_option
from etl_pipeline.cli.printing import print_runs
from etl_pipeline.config import Pipeline
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.results import PipelineResult
from etl_pipeline.model.verification import Verified
from etl_pipeline.report.summary import printable
from etl_pipeline.steps.job import Job

_COLOURS = {"equal": "green", "repaired": "yellow", "skipped": "blue"}


@click.command()
@on_a_pipeline
@click.option("--source", "names", metavar="NAME", multiple=True, help="Only this source. Can be repeated.")
@click.option("--repair", "repairs", is_flag=True, help="Mend the differences, in a run that can be undone.")
@click.option("--ignore-gates", is_flag=True, help="Repair although a gate would halt that.")
@click.option(
    "--live", is_flag=True, help="For a source that keeps changing: on a difference, load and look again."
)
@suite_parameter_option
@json_option
def verify(
    pipeline: Pipeline,
    out: Console,
    names: tuple[str, ...],
    repairs: bool,
    ignore_gates: bool,
    live: bool,
    as_json: bool,
) -> None:
    """Compare each source with its table, value by value. Exits with 1 if they differ."""
    from etl_pipeline.operations import verify as step  # These import Polars, which --help is spared.
    from etl_pipeline.operations.database import with_present_tables
    from etl_pipeline.steps.direct import build_all

    environment, sources = with_present_tables(environment_of(pipeline), names)
    results = {}
    for source in sources:
        job = Job(environment, source)
        results[source.name] = found = step.verify(
            job, repairs=repairs, ignore_gates=ignore_gates, looks_twice=live
        )
        if not as_json:
            out.print(
                printable(f"{source.name}: {found.headline}"),
                style=f"bold {_COLOURS.get(found.status, 'red')}",
            )
            out.file.writelines(f"  {printable(line)}\n" for line in found.details())
    has_changed = any(run.changed_the_table for each in results.values() for run in each.runs)
    built = PipelineResult(
        sources={}, transforms=build_all(environment, RunOptions()) if has_changed else None
    )
    has_failed = built.status == "failed" or any(each.status not in _COLOURS for each in results.values())
    if as_json:
        printed = {
            "status": "failed" if has_failed else "succeeded",
            "sources": {name: _summary(each) for name, each in results.items()},
        }
        out.out(json.dumps(built.summary() | printed, indent=2))
    else:
        print_runs(built, out, as_json=False)
    sys.exit(1 if has_failed else 0)


def _summary(found: Verified) -> dict[str, object]:
    run_id = found.runs[-1].run_id if found.runs else None
    return found.model_dump(mode="json") | {"run_id": run_id, "runs": [each.summary() for each in found.runs]}
