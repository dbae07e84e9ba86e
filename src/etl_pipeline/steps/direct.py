"""A whole run in one process, with each step working on the next chunk while a later one has the last."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.batches import Batch, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, PipelineError, TransientError
from etl_pipeline.model.results import Findings, PipelineResult, RunResult
from etl_pipeline.model.rows import RAW
from etl_pipeline.steps import database
from etl_pipeline.steps.build import build
from etl_pipeline.steps.closing import close_run
from etl_pipeline.steps.extract import extract
from etl_pipeline.steps.head_start import HeadStart
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.load import load, recording_failure
from etl_pipeline.steps.load.runs import new_result
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.plan import plan
from etl_pipeline.steps.report import report
from etl_pipeline.steps.validate import validate
from etl_pipeline.steps.work_area import temporary

log = logging.getLogger(__name__)

#: Told the source, the share of its bytes that is done, and the rows read so far.
Progress = Callable[[str, float, int], None]


def run_all(
    environment: Environment,
    sources: Sequence[Source],
    options: RunOptions,
    progress: Progress | None = None,
    tables: Sequence[str] = (),
) -> PipelineResult:
    """The sources, and then the transforms. Of a database that has some among `tables`, only those load."""
    started = time.monotonic()
    with suppress(BatchError, TransientError):  # Each run then says so for itself.
        environment = environment.with_known_tables()
    with ExitStack() as held:
        if options.dry_run:
            target = held.enter_context(environment.connect())
            # In one order, so that two dry runs cannot wait for each other.
            for name in sorted([*(source.name for source in sources), TRANSFORMS]):
                held.enter_context(target.lock(environment.pipeline.lock_name(name)))
            held.enter_context(target.dry_run())
            environment = replace(environment, dry_run_database=target)
        runs, databases = dict[str, RunResult](), dict[str, RunResult]()
        for source in sources:
            if source.is_database:
                only = [name for name in tables if name.partition(".")[0] == source.name]
                environment, databases[source.name], own = run_database(
                    environment, source, options, only, progress
                )
                runs |= own
            else:
                runs[source.name] = run_source(Job(environment, source), options, progress)
        built = build_all(environment, options)
    result = PipelineResult(sources=runs, databases=databases, transforms=built)
    written = sum(run.counts.inserted + run.counts.updated for run in result.runs)
    log.info("[DONE] %s in %.1f s: %d rows written", result.status, time.monotonic() - started, written)
    return result


def build_all(environment: Environment, options: RunOptions) -> RunResult | None:
    return (
        monitor(environment, report(environment, build(environment, options)))
        if environment.pipeline.transforms
        else None
    )


def run_database(
    environment: Environment,
    source: Source,
    options: RunOptions,
    only: Sequence[str],
    progress: Progress | None = None,
) -> tuple[Environment, RunResult, dict[str, RunResult]]:
    """Returns the environment with the database's tables, its own run, and the run of each table."""
    with recording_failure(job := Job(environment, source), options):
        planned = database.plan_tables(job, options, only)
    environment, runs = environment.with_tables(planned.tables), {}
    for name in (each.name for each in environment.pipeline.parents_first()):
        if name in planned.reads:
            runs[name] = run_table(
                database.table_job(environment, name, planned.reads[name]), options, progress
            )
        elif name in planned.idle:
            runs[name] = new_result(Job(environment, environment.pipeline.source(name)), planned.run)
            runs[name].warnings = []
    return environment, database.finish(replace(job, environment=environment), planned), runs


def run_table(job: Job, options: RunOptions, progress: Progress | None = None) -> RunResult:
    """Whatever is wrong with one table is in its result, and does not stop the others."""
    try:
        return run_source(job, options, progress)
    except PipelineError as error:
        cause = str(error)
    except Exception as error:
        log.exception("Loading %s failed", job.source.name)
        cause = f"Unexpected {type(error).__name__}. The log has the details."
    run = Plan(run_id=job.run_id, started_at=datetime.now(UTC), options=options, error=cause)
    return monitor(job.environment, new_result(job, run))


def run_source(job: Job, options: RunOptions, progress: Progress | None = None) -> RunResult:
    with temporary(job):
        with recording_failure(job, options):
            planned = plan(job, options)
        return close_run(job, _load(job, planned, progress))


def _load(job: Job, run: Plan, progress: Progress | None) -> RunResult:
    total, done, rows = sum(batch.size for batch in run.batches), 0, 0

    def validated(batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        return validate(job, batch, partial(extract, job), findings)

    def rows_of(batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        nonlocal done, rows
        end = done + batch.size
        for chunk in chunks_of(batch, findings):
            yield chunk
            if progress:
                done, rows = min(end, done + int(chunk[RAW].str.len_bytes().sum())), rows + chunk.height
                progress(job.source.name, done / max(total, 1), rows)
        done = end

    # The rules that run in the target, and those of children, would run beside the next batch's.
    is_validated_once = not (job.validates_in_target or job.source.children)
    with closing(HeadStart(validated, run.batches if is_validated_once else ())) as chunks_of:
        return load(job, run, rows_of)
