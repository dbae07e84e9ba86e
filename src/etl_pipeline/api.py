"""Running a pipeline from Python."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.config import Pipeline
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.model.results import PipelineResult

if TYPE_CHECKING:
    from etl_pipeline.steps.direct import Progress


def run_pipeline(
    pipeline: Pipeline,
    *,
    sources: Sequence[str] = (),
    dry_run: bool = False,
    full_refresh: bool = False,
    force: bool = False,
    ignore_gates: bool = False,
    start: datetime | None = None,
    end: datetime | None = None,
) -> PipelineResult:
    """Run the named sources, or all of them, and then the transforms, in this process.

    A failed source does not stop the others, and is in the result. Raises `ConfigError` for a source
    that does not exist or a target that is not set up. `force` is a full refresh that goes on although
    files that once loaded are gone. `start` and `end` make it a backfill; with no zone, they are in UTC.
    """
    flags = {"dry_run": dry_run, "full_refresh": full_refresh, "force": force, "ignore_gates": ignore_gates}
    return run_sources(pipeline, sources, run_options(start=start, end=end, **flags))


def run_options(*, start: datetime | None, end: datetime | None, **flags: bool) -> RunOptions:
    options = RunOptions.model_validate(flags | {"full_refresh": flags["full_refresh"] or flags["force"]})
    if not (start or end):
        return options
    if not (start and end):
        raise ConfigError("A backfill needs both its start and its end: --from and --to.")
    start, end = utc_window(start, end)
    if options.full_refresh:
        raise ConfigError("A full refresh reads every date, so it cannot be part of a backfill.")
    return options.model_copy(update={"trigger": "backfill", "interval_start": start, "interval_end": end})


def utc_window(start: datetime | None, end: datetime | None) -> tuple[datetime | None, datetime | None]:
    """--from and --to in UTC, which a time with no zone is taken to be. Raises unless `start` is first."""
    start, end = (each and each.replace(tzinfo=each.tzinfo or UTC).astimezone(UTC) for each in (start, end))
    if start and end and start >= end:
        raise ConfigError(
            "--to must be after --from. The end is not included, so for one day, set --to to the next day."
        )
    return start, end


def run_sources(
    pipeline: Pipeline, names: Sequence[str], options: RunOptions, progress: Progress | None = None
) -> PipelineResult:
    # Imported late, so that a process that only parses DAGs does not load Polars.
    from etl_pipeline.steps.direct import run_all
    from etl_pipeline.steps.job import Environment

    tables = [name for name in names if "." in name and name.partition(".")[0] in pipeline.databases]
    wanted = {pipeline.source(name.partition(".")[0] if name in tables else name).name for name in names}
    for child in wanted - pipeline.sources.keys():
        raise ConfigError(f"{child} loads with its parent. Run {child.partition('.')[0]}.")
    # The tables of a database come first, since other sources may refer to them.
    ordered = [*pipeline.databases.values(), *pipeline.parents_first()]
    sources = [source for source in ordered if source.name in (wanted or pipeline.sources)]
    tables = [name for name in tables if name.partition(".")[0] not in names]
    return run_all(Environment(pipeline, AirflowConnections()), sources, options, progress, tables)
