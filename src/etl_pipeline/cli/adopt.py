"""`etl-pipeline adopt`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click
from rich.console import Console

from etl_pipeline.cli.options import environment_of, json_option, on_a_pipeline
from etl_pipeline.cli.printing import print_section
from etl_pipeline.config import Pipeline
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.errors import ConfigError, PipelineError, listed
from etl_pipeline.model.text import counted
from etl_pipeline.steps.job import Job

if TYPE_CHECKING:
    from etl_pipeline.operations.adopt import Adoption

_IN_A_DRY_RUN = {"adopted": "would adopt", "recovered": "would recover", "skipped": "would skip"}


@click.command()
@on_a_pipeline
@click.option(
    "--source",
    "names",
    metavar="NAME",
    multiple=True,
    help="Adopt only this source's table. Can be repeated.",
)
@click.option(
    "--mark",
    metavar="VALUE",
    help="The value of the cursor up to which the table is complete. Later runs read on from there.",
)
@click.option(
    "--loaded",
    metavar="GLOB",
    multiple=True,
    help="The files whose rows are already in the table, so that no run loads them. Can be repeated.",
)
@click.option(
    "--none-loaded", is_flag=True, help="State that none of the source's files is in the table yet."
)
@click.option(
    "--dry-run", is_flag=True, help="Check the table and say what would be done, but change nothing."
)
@json_option
def adopt(
    pipeline: Pipeline,
    out: Console,
    names: tuple[str, ...],
    mark: str | None,
    loaded: tuple[str, ...],
    none_loaded: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Take over an existing table without reloading it.

    \b
      etl-pipeline adopt -c shop.yaml --source orders --dry-run

    Use it for a table that another job has been loading. The table's rows, views, grants and column types
    stay, and it gets the lineage columns.

    Also run it after you rename a pipeline or a source. It then moves the runs, rejects and mark to the new
    name.
    """
    from etl_pipeline.operations import adopt as step  # Late, so that --help loads no Polars.
    from etl_pipeline.operations.adopt.databases import catalog_after_renames
    from etl_pipeline.operations.adopt.renames import recover_transforms
    from etl_pipeline.operations.database import with_catalogs

    environment = with_catalogs(environment_of(pipeline), names, catalog_after_renames)
    sources = environment.pipeline.selected(names or list(pipeline.sources))
    for child in (each for each in sources if each.parent):
        raise ConfigError(f"{child.name} is a child, whose table cannot be adopted.")
    if mark and len(sources) > 1:
        raise ConfigError("--mark is for one source. Name it with --source.")
    if loaded and none_loaded:
        raise ConfigError("--loaded cannot go with --none-loaded.")
    results, exit_code = {}, 0
    options = step.AdoptOptions(mark, loaded if loaded or none_loaded else None, dry_run)
    for source in sources:
        try:
            results[source.name] = step.adopt(Job(environment, source), options)
        except PipelineError as error:
            results[source.name] = step.Adoption(source.table, "failed", error=str(error))
            exit_code = max(exit_code, error.exit_code)
    if pipeline.transforms and not exit_code and (notes := recover_transforms(environment, dry_run=dry_run)):
        tables = listed([each.name for each in pipeline.transforms])
        results[TRANSFORMS] = step.Adoption(tables, "recovered", notes=notes)

    if as_json:
        state = {"status": "failed" if exit_code else "succeeded", "dry_run": dry_run}
        out.out(
            json.dumps(state | {"sources": {name: asdict(each) for name, each in results.items()}}, indent=2)
        )
    else:
        for name, each in results.items():
            _print(out, name, each, dry_run=dry_run)
    sys.exit(exit_code)


def _print(out: Console, name: str, adoption: Adoption, *, dry_run: bool) -> None:
    if adoption.error:
        print_section(out, f"{name}: failed", [f"Error: {adoption.error}"], colour="red")
        return
    verb = _IN_A_DRY_RUN[adoption.status] if dry_run else adoption.status
    rows = "" if adoption.rows is None else f", with {counted(adoption.rows, 'row')}"
    headline = f"{name}: {verb} {adoption.table}{rows}{' (dry run: nothing was changed)' * dry_run}"
    files = f"These {'would ' * dry_run}count as loaded: {listed(adoption.loaded_files)}."
    print_section(out, headline, [files] * bool(adoption.loaded_files) + adoption.notes, colour="green")
