"""`etl-pipeline run`."""

from __future__ import annotations

import sys
from datetime import datetime
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from etl_pipeline.api import run_options, run_sources
from etl_pipeline.cli.options import (
    json_option,
    on_a_pipeline,
    parse_time,
    suite_parameter_option,
    verbose_option,
)
from etl_pipeline.cli.printing import print_runs
from etl_pipeline.config import Pipeline
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.results import PipelineResult
from etl_pipeline.model.text import counted
from etl_pipeline.report import quality_report


@click.command()
@on_a_pipeline
@click.option(
    "--source", "sources", multiple=True, metavar="NAME", help="Run only this source. Can be repeated."
)
@click.option(
    "-r",
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write one HTML report of all the sources to this file.",
)
@click.option(
    "--path",
    metavar="FILE",
    help="Load only this file of the source, or the snapshot that it is part of, even if its load was "
    "undone.",
)
@click.option(
    "--dry-run", is_flag=True, help="Give the real counts and a report, but store nothing in the database."
)
@click.option(
    "--from",
    "start",
    type=parse_time,
    metavar="TIME",
    help="Backfill from this date or time, which is in UTC unless it has an offset. Needs --to.",
)
@click.option(
    "--to", "end", type=parse_time, metavar="TIME", help="End the backfill just before this date or time."
)
@click.option(
    "--full-refresh",
    is_flag=True,
    help="Rebuild each table from all that its source holds. On a terminal, it asks first.",
)
@click.option(
    "--force",
    is_flag=True,
    help="Run a full refresh without asking, even if it loses rows that the source no longer has.",
)
@click.option("--ignore-gates", is_flag=True, help="Load a batch even if a gate would halt it.")
@suite_parameter_option
@verbose_option
@json_option
def run(
    pipeline: Pipeline,
    out: Console,
    sources: tuple[str, ...],
    report: Path | None,
    path: str | None,
    start: datetime | None,
    end: datetime | None,
    as_json: bool,
    **flags: bool,
) -> None:
    """Load what is new in each source, then build the transforms.

    \b
      etl-pipeline run -c shop.yaml
      etl-pipeline run -c shop.yaml --source orders --dry-run
      etl-pipeline run -c shop.yaml --from 2025-05-01 --to 2025-05-08

    Good rows go into the source's table, and bad rows into the quarantine. Content that has already loaded is
    skipped, so it is safe to run the command again. It does not need a running Airflow.

    If one source fails, the others still load, and the exit code is 1. A terminal shows a progress bar, and a
    pipe or a file gets only the summary.
    """
    options = run_options(start=start, end=end, **flags)
    if path:
        if len(sources or pipeline.sources) > 1:
            raise ConfigError("--path loads a file of one source. Name that source with --source.")
        here = str(Path(path).absolute()) if Path(path).exists() else path
        options = options.model_copy(update={"path": here})
    if options.full_refresh and not (options.force or options.dry_run) and sys.stdin.isatty():
        tables = ", ".join(
            pipeline.sources[name].table if name in pipeline.sources else name
            for name in sources or pipeline.sources
        )
        click.confirm(f"Rebuild {tables} from scratch?", abort=True, err=True)

    result = _run_with_progress(pipeline, sources, options)
    print_runs(result, out, as_json=as_json)
    if report:
        try:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_bytes(quality_report.compose(pipeline, result.runs, report.absolute()))
        except OSError as error:
            raise PipelineError(f"Cannot write the report to {report}: {error.strerror}.") from None
    sys.exit(1 if result.status == "failed" else 0)


def _run_with_progress(pipeline: Pipeline, sources: tuple[str, ...], options: RunOptions) -> PipelineResult:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[rows]}"),
        TimeElapsedColumn(),
    )
    # Not `console.is_terminal`, which FORCE_COLOR makes true for a pipe or a CI job's log.
    with Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("planning", total=None, rows="")

        def advance(source: str, fraction: float, rows: int) -> None:
            # The last 5% of the bar stands for the merge, which follows the reading.
            bar.update(task, description=source, total=1.05, completed=fraction, rows=counted(rows, "row"))

        return run_sources(pipeline, sources, options, advance)
