"""Validate: clean, type and compute, run the rules, give each bad row all its reasons, and mask."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import mask
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Batch, Column, Delivery
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import ERASED
from etl_pipeline.model.text import counted
from etl_pipeline.steps import freshness, marks
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.validate.all_rows import check_all_rows
from etl_pipeline.steps.validate.duplicates import count_duplicates
from etl_pipeline.steps.validate.each_row import RowChecker, TextOf
from etl_pipeline.steps.validate.evidence import keep_evidence
from etl_pipeline.steps.validate.fixes import Fixes
from etl_pipeline.steps.validate.mostly import settle_provisional
from etl_pipeline.steps.validate.neighbours import find_neighbours
from etl_pipeline.steps.validate.orphans import mark_orphans, own_parents
from etl_pipeline.steps.validate.parts import CheckedPart, join_parts
from etl_pipeline.steps.validate.sql_types import mark_misfits
from etl_pipeline.steps.validate.whole_batch import check_across_rows, check_batch

if TYPE_CHECKING:
    from etl_pipeline.quality.rules import Rule
    from etl_pipeline.quality.suite_runner import SuiteRunner


def validate(
    job: Job,
    batch: Batch,
    text_of: TextOf,
    findings: Findings,
    neighbours: pl.DataFrame | None = None,
    parts: Mapping[str, Sequence[CheckedPart]] | None = None,
) -> Generator[pl.DataFrame]:
    """Every record of the batch, typed and with its lineage. A bad row has REASONS, RAW and FIELDS.

    `findings` is complete when the stream ends. Raises `BatchError`, perhaps only at the very end, if the
    batch must not load. In a replay, `neighbours` are loaded rows that rules may need to see too. `parts` has
    the files whose rows have each been checked already.
    With `job.validates_in_target` it stops half way, and `finish_in_target` does the rest under the lock.
    """
    findings.warnings += batch.warnings
    if batch.error:
        raise BatchError(batch.error)
    is_whole, runner, fixes = (
        not job.validates_in_target,
        suite_runner_for(job, batch),
        Fixes(job.source, batch.fixes),
    )
    findings.types = {column.name: str(column.type) for column in batch.columns}
    checker = RowChecker(job, batch, runner, findings)

    def text_ahead(delivery: Delivery) -> Iterator[pl.DataFrame]:
        return text_of(delivery) if batch.is_small else ahead(text_of(delivery))

    checked = (
        chunk
        for each in batch.deliveries
        for chunk in (
            join_parts(checker, each, parts[each.file])
            if parts and each.file in parts
            else checker.check_file(each, text_ahead, fixes)
        )
    )
    if is_whole and not batch.is_small:  # The second half adds to the findings too, and so needs one thread.
        checked = ahead(checked)
    try:
        chunks = count_duplicates(job, batch, checked, findings)
        if runner:
            chunks = chunks if batch.replay or batch.is_compared else check_batch(chunks, runner)
            chunks = settle_provisional(job, chunks, runner, findings, neighbours)
        if runner and is_whole:
            chunks = check_all_rows(job, batch, chunks, runner, findings, neighbours, None)
            chunks = check_across_rows(job, batch, chunks, runner, findings, neighbours)
        yield from _finish(job, batch, chunks, findings) if is_whole else chunks
    finally:
        checked.close()
        findings.rules = runner.results(late=None if is_whole else False) if runner else []
    if findings.behind_mark and job.source.reads_files:
        window = batch.deliveries[0].window
        findings.warnings.append(
            f"{batch.label}: {counted(findings.behind_mark, 'row')} behind the mark, "
            f"{window.mark or window.start}, did not load. If they are late or corrected rows, "
            "a backfill or a full refresh loads them."
        )
    if not (
        findings.read
        or ERASED in findings.passed_over
        or batch.deliveries[0].window.end
        or job.source.parent
        or job.source.member
    ):
        findings.warnings.append(f"{batch.label} has no rows.")


def finish_in_target(
    job: Job, batch: Batch, chunks: Iterator[pl.DataFrame], ledger: Ledger, findings: Findings
) -> Iterator[pl.DataFrame]:
    """The rest of `validate`: own types, SQL rules and parents. A row that fails them beats no other copy."""
    if not job.validates_in_target:
        yield from chunks
        return
    runner, database = suite_runner_for(job, batch), ledger.database
    neighbours = find_neighbours(job, batch, ledger, runner)
    if job.cast_columns:
        chunks = mark_misfits(job, batch, chunks, database, findings)
    if runner:
        chunks = check_all_rows(job, batch, chunks, runner, findings, neighbours, database)
    if job.source.references:
        chunks = mark_orphans(job, batch, chunks, database, findings)
    if runner and runner.across_columns is not None:
        chunks = check_across_rows(job, batch, chunks, runner, findings, neighbours)
        if own_parents(job):  # Such a rule may have rejected a parent.
            chunks = mark_orphans(job, batch, chunks, database, findings, skips_bad_rows=True)
    try:
        yield from _finish(job, batch, chunks, findings)
    finally:
        findings.rules += runner.results(late=True) if runner else []


def _finish(
    job: Job, batch: Batch, chunks: Iterator[pl.DataFrame], findings: Findings
) -> Iterator[pl.DataFrame]:
    """Once each row has all its reasons."""
    source = job.source
    for chunk in chunks:
        marks.advance(source, batch, chunk, findings)
        if not batch.replay:
            freshness.advance(source, batch, chunk, findings)
        yield keep_evidence(mask(chunk, source.masks, Secret()) if source.masks else chunk, source)


def suite_runner_for(job: Job, batch: Batch) -> SuiteRunner | None:
    if not job.source.has_rules:
        return None
    # Importing Great Expectations takes seconds, which a source with no expectations is spared.
    from etl_pipeline.quality.suites import read_rules

    first, *others = batch.deliveries
    present = [name for name in first.feeds if name and all(name in other.feeds for other in others)]
    computed = [name for name, settings in job.source.columns.items() if settings.compute]
    return runner_of(job, read_rules(job.pipeline, job.source), batch.columns, [*present, *computed])


def runner_of(
    job: Job, rules: Sequence[Rule], columns: Sequence[Column], present: Sequence[str] = ()
) -> SuiteRunner:
    from etl_pipeline.quality.suite_runner import SuiteRunner

    source, target = job.source, job.pipeline.target
    loads = source.within_mostly == "load"
    return SuiteRunner(rules, columns, present, target.type, key=source.key, loads_within_mostly=loads)
