"""A whole run in one process, with each step working on the next chunk while a later one has the last."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Batch, Delivery, Plan, RunOptions
from etl_pipeline.model.results import Findings, PipelineResult, RunResult
from etl_pipeline.model.rows import RAW
from etl_pipeline.steps.build import build
from etl_pipeline.steps.closing import close_run
from etl_pipeline.steps.extract import extract
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.load import load, recording_failure
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.plan import plan
from etl_pipeline.steps.report import report
from etl_pipeline.steps.validate import validate
from etl_pipeline.steps.work_area import temporary

log = logging.getLogger(__name__)

#: Told the source, the share of its bytes that is done, and the rows read so far.
Progress = Callable[[str, float, int], None]


def run_all(
    environment: Environment, sources: Sequence[Source], options: RunOptions, progress: Progress | None = None
) -> PipelineResult:
    """The sources, and then the pipeline's transforms."""
    started = time.monotonic()
    with ExitStack() as held:
        if options.dry_run:
            database = held.enter_context(environment.connect())
            # In one order, so that two dry runs cannot wait for each other.
            for name in sorted([*(source.name for source in sources), TRANSFORMS]):
                held.enter_context(database.lock(Ledger(database, environment.pipeline.name, name).lock_name))
            held.enter_context(database.dry_run())
            environment = replace(environment, dry_run_database=database)
        runs = {source.name: run_source(Job(environment, source), options, progress) for source in sources}
        built = build_all(environment, options)
    result = PipelineResult(sources=runs, transforms=built)
    written = sum(run.counts.inserted + run.counts.updated for run in result.runs)
    log.info("[DONE] %s in %.1f s: %d rows written", result.status, time.monotonic() - started, written)
    return result


def build_all(environment: Environment, options: RunOptions) -> RunResult | None:
    return (
        monitor(environment, report(environment, build(environment, options)))
        if environment.pipeline.transforms
        else None
    )


def run_source(job: Job, options: RunOptions, progress: Progress | None = None) -> RunResult:
    with temporary(job):
        with recording_failure(job, options):
            planned = plan(job, options)
        return close_run(job, _load(job, planned, progress))


def _load(job: Job, run: Plan, progress: Progress | None) -> RunResult:
    total, done, rows = sum(batch.size for batch in run.batches), 0, 0

    def text_of(delivery: Delivery) -> Iterator[pl.DataFrame]:
        return ahead(extract(job, delivery))

    def rows_of(batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        nonlocal done, rows
        end = done + batch.size
        for chunk in validate(job, batch, text_of, findings):
            yield chunk
            if progress:
                done, rows = min(end, done + int(chunk[RAW].str.len_bytes().sum())), rows + chunk.height
                progress(job.source.name, done / max(total, 1), rows)
        done = end

    return load(job, run, rows_of)
