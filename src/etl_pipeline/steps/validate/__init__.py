"""Validate: clean, type and compute, run the rules, give each bad row all its reasons, and mask."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import mask
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Findings
from etl_pipeline.steps import freshness, marks
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.validate.duplicates import count_duplicates
from etl_pipeline.steps.validate.each_row import TextOf, check_rows
from etl_pipeline.steps.validate.evidence import keep_evidence
from etl_pipeline.steps.validate.whole_batch import check_across_rows, check_batch

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner


def validate(
    job: Job, batch: Batch, text_of: TextOf, findings: Findings, neighbours: pl.DataFrame | None = None
) -> Iterator[pl.DataFrame]:
    """Every record of the batch, typed and with its lineage. A bad row has REASONS, RAW and FIELDS.

    `findings` is complete when the stream ends. Raises `BatchError`, perhaps only at the very end, if the
    batch must not load. In a replay, `neighbours` are loaded rows that the rules across rows should see too.
    """
    findings.warnings += batch.warnings
    if batch.error:
        raise BatchError(batch.error)
    source, judge = job.source, suite_runner_for(job, batch)
    findings.types = {column.name: str(column.type) for column in batch.columns}
    checked = (
        chunk for each in batch.deliveries for chunk in check_rows(job, batch, each, text_of, judge, findings)
    )
    if not source.references:  # `load` adds orphans to the findings, so it has to be on the same thread.
        checked = ahead(checked)
    try:
        chunks = count_duplicates(job, batch, checked, findings)
        if judge:
            chunks = chunks if batch.replay else check_batch(chunks, judge)
            chunks = check_across_rows(job, chunks, judge, findings, neighbours)
        for chunk in chunks:
            marks.follow(source, batch, chunk, findings)
            if not batch.replay:
                freshness.follow(source, batch, chunk, findings)
            stored = mask(chunk, source.masks, Secret()) if source.masks else chunk
            # Where `load` looks for parents, any row may yet turn out to be bad.
            yield stored if source.references else keep_evidence(stored, source)
    finally:
        checked.close()
        findings.rules = judge.results() if judge else []
    if findings.behind_mark and job.source.reads_files:
        findings.warnings.append(
            f"{batch.label}: {findings.behind_mark:,} rows are behind the mark, "
            f"{batch.deliveries[0].window.mark}, and were not loaded. If they are late or corrected rows, "
            "a backfill or a full refresh loads them."
        )
    if not (findings.read or batch.deliveries[0].window.end):
        findings.warnings.append(f"{batch.label} has no rows.")


def suite_runner_for(job: Job, batch: Batch) -> SuiteRunner | None:
    if not job.source.has_rules:
        return None
    # Importing Great Expectations takes seconds, which a source with no expectations is spared.
    from etl_pipeline.quality.rules import read_rules
    from etl_pipeline.quality.suite_runner import SuiteRunner

    first, *others = batch.deliveries
    present = [name for name in first.feeds if name and all(name in other.feeds for other in others)]
    computed = [name for name, settings in job.source.columns.items() if settings.compute]
    return SuiteRunner(read_rules(job.pipeline, job.source), batch.columns, [*present, *computed])
