"""`etl-pipeline erase`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_loaded_tables, whoever
from etl_pipeline.cli.printing import plain_console, print_runs, print_section
from etl_pipeline.config import Pipeline
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.results import PipelineResult
from etl_pipeline.model.text import counted

if TYPE_CHECKING:
    from etl_pipeline.operations.erase.search import Erasure

_AGAIN = "The erasure is not finished. Fix that problem, then run the same command again."


@click.command()
@on_loaded_tables
@click.option(
    "--where",
    required=True,
    multiple=True,
    metavar="COLUMN=VALUE",
    help="Erase the rows that have exactly this value in this column.",
)
@click.option(
    "--source", "names", metavar="NAME", multiple=True, help="Erase only from this source. Can be repeated."
)
@click.option("--yes", is_flag=True, help="Erase without asking.")
@json_option
def erase(
    pipeline: Pipeline, out: Console, where: tuple[str, ...], names: tuple[str, ...], yes: bool, as_json: bool
) -> None:
    """Remove a person's rows for good, and keep them out.

    \b
      etl-pipeline erase -c shop.yaml --where email=ada@example.org

    Every source that has the column is searched. The rows are removed from the table, the quarantine, the
    undo data, the lake and the destinations, and no later run loads them again. The command names what it
    cannot clear, such as the source files.

    It shows what it would erase and asks first, since an erasure cannot be undone. It needs the environment
    variable `ETL_PIPELINE_SECRET`.
    """
    from etl_pipeline.operations import erase as step  # Late, so that --help loads no Polars.
    from etl_pipeline.steps.direct import build_all

    spelled, _, value = where[0].partition("=")
    if len(where) > 1 or not (spelled.strip() and value.strip()):
        raise ConfigError("--where takes one column and its value, as in --where email=ada@example.org.")
    environment = environment_of(pipeline)
    chosen = step.sources_with(environment, pipeline.selected(names), spelled)

    # Every source is searched first, so that nothing is erased if one of them cannot be searched.
    found = {job.source.name: step.preview_erasure(job, column, value) for job, column in chosen}
    if not yes:
        _print(found, "would erase", plain_console(sys.stderr) if as_json else out)
        if not _is_confirmed():
            if as_json:
                out.out(json.dumps({"status": "not erased", "sources": _as_json(found)}, indent=2))
            raise PipelineError("Nothing was erased. To erase without being asked, add --yes.")

    try:
        done = {job.source.name: step.erase(job, column, value, whoever()) for job, column in chosen}
        built = PipelineResult(sources={}, transforms=build_all(environment, RunOptions()))
        for job, _ in chosen if built.status != "failed" else ():
            step.finish(job, done[job.source.name])
    except PipelineError as error:
        raise PipelineError(f"{error} {_AGAIN}") from None
    if as_json:
        summary = {"status": built.status, "sources": _as_json(done)}
        out.out(json.dumps(summary | {"transforms": built.summary().get("transforms")}, indent=2))
    else:
        _print(done, "erased", out)
        print_runs(built, out, as_json=False)
    if built.status == "failed":
        raise PipelineError(f"The transforms could not be rebuilt, and may still hold the rows. {_AGAIN}")


def _is_confirmed() -> bool:
    try:
        return click.confirm("Erase them? It cannot be undone.", err=True)
    except click.Abort:
        return False


def _as_json(erasures: Mapping[str, Erasure]) -> dict[str, object]:
    return {name: asdict(each) for name, each in erasures.items()}


def _print(erasures: Mapping[str, Erasure], verb: str, out: Console) -> None:
    for name, each in erasures.items():
        headline = f"{name}: {verb} {counted(each.rows, 'row')} of {each.table}, by {each.column}"
        print_section(out, headline, _details(each))


def _details(erasure: Erasure) -> Iterator[str]:
    yield (
        f"Copies: {counted(erasure.rejects, 'reject')}, {counted(erasure.kept_copies, 'row')} of undo data "
        f"and side tables, {counted(erasure.lake_rows, 'row')} in the lake"
    )
    for child in erasure.children.values():
        of_child = f"{counted(child.rows, 'row')} of {child.table}"
        yield f"With them: {of_child}, and {child.rejects:,} of its rejects"
    for table, rows in erasure.referring.items():
        if rows is None:
            yield f"Not erased: {table} has a foreign key to {erasure.table}"
        else:
            yield f"Not erased: {counted(rows, 'row')} of {table}, which refer{'s' * (rows == 1)} to them"
    yield from (f"Still in the source file {file}" for file in erasure.source_files)
    yield from (f"Warning: {warning}" for warning in erasure.warnings)
