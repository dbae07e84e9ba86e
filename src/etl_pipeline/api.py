"""Running a pipeline from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.batches import RunOptions
from etl_pipeline.config import Pipeline
from etl_pipeline.results import PipelineResult

if TYPE_CHECKING:
    from etl_pipeline.steps.direct import Progress


def run_pipeline(
    pipeline: Pipeline,
    *,
    sources: Sequence[str] = (),
    dry_run: bool = False,
    full_refresh: bool = False,
    force: bool = False,
) -> PipelineResult:
    """Run the named sources, or all of them, in this process.

    A failed source does not stop the others, and is in the result. Raises `ConfigError` for a source
    that does not exist or a target that is not set up. `force` is a full refresh that goes on although
    files that once loaded are gone.
    """
    options = RunOptions(dry_run=dry_run, full_refresh=full_refresh or force, force=force)
    return run_sources(pipeline, sources, options)


def run_sources(
    pipeline: Pipeline, names: Sequence[str], options: RunOptions, progress: Progress | None = None
) -> PipelineResult:
    # The steps import Polars, which a process that only parses DAGs must be spared.
    from etl_pipeline.steps.direct import run_source
    from etl_pipeline.steps.job import Job

    jobs = [
        Job(pipeline, pipeline.source(name), AirflowConnections())
        for name in dict.fromkeys(names or pipeline.sources)
    ]
    return PipelineResult(sources={job.source.name: run_source(job, options, progress) for job in jobs})
