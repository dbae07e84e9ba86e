"""Validate: type and compute, run the rules, and give each bad row all its reasons."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.batches import Batch, Delivery
from etl_pipeline.conform.conformer import Conformer, hash_text
from etl_pipeline.errors import BatchError
from etl_pipeline.results import Findings
from etl_pipeline.rows import (
    EXTRACTED_AT,
    FIELDS,
    FILE,
    LINE,
    MALFORMED,
    PASSED_OVER,
    RAW,
    REASONS,
    ROW_HASH,
    SOURCE_DATE,
    STEPS,
    Code,
    Fault,
    patch,
    storable,
)
from etl_pipeline.steps import marks
from etl_pipeline.steps.extract import records
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.reasons import mark_faults
from etl_pipeline.steps.whole_batch import check_across_rows, check_batch

if TYPE_CHECKING:
    from etl_pipeline.quality.judge import Judge

#: Reads a file's chunks from its top, as often as it is called.
TextOf = Callable[[Delivery], Iterator[pl.DataFrame]]


def validate(job: Job, batch: Batch, text_of: TextOf, findings: Findings) -> Iterator[pl.DataFrame]:
    """Every record of the batch, typed and with its lineage. A bad row has REASONS, RAW and FIELDS.

    `findings` is complete when the stream ends. Raises `BatchError`, perhaps only at the very end, if the
    batch must not load.
    """
    findings.warnings += batch.warnings
    if batch.error:
        raise BatchError(batch.error)
    judge = _judge_for(job, batch)
    try:
        chunks: Iterator[pl.DataFrame]
        chunks = (
            chunk
            for each in batch.deliveries
            for chunk in _check_rows(job, batch, each, text_of, judge, findings)
        )
        if judge:
            chunks = check_across_rows(job, check_batch(chunks, judge), judge, findings)
        for chunk in chunks:
            marks.follow(job.source, batch, chunk, findings)
            yield _keep_evidence(chunk)
    finally:
        findings.rules = judge.results() if judge else []
    if findings.behind_mark and job.source.reads_files:
        findings.warnings.append(
            f"{batch.label}: {findings.behind_mark:,} rows are behind the mark, "
            f"{batch.deliveries[0].window.mark}, and were not loaded. If they are late or corrected rows, "
            "a backfill or a full refresh loads them."
        )
    if not (findings.read or batch.deliveries[0].window.end):
        findings.warnings.append(f"{batch.label} has no rows.")


def _judge_for(job: Job, batch: Batch) -> Judge | None:
    if not (job.source.suite or job.source.expect):
        return None
    # Importing Great Expectations takes seconds, which a source with no expectations is spared.
    from etl_pipeline.quality.judge import Judge
    from etl_pipeline.quality.rules import read_rules

    first, *others = batch.deliveries
    present = [name for name in first.feeds if name and all(name in other.feeds for other in others)]
    computed = [name for name, settings in job.source.columns.items() if settings.compute]
    return Judge(read_rules(job.pipeline, job.source), batch.columns, [*present, *computed])


def _check_rows(
    job: Job, batch: Batch, delivery: Delivery, text_of: TextOf, judge: Judge | None, findings: Findings
) -> Iterator[pl.DataFrame]:
    """All that can be said of a row by itself."""
    conformer = Conformer(
        job.source,
        batch.columns,
        delivery,
        lambda: (records(chunk, delivery) for chunk in text_of(delivery)),
        decimals_are_floats=job.pipeline.target.type == "sqlite",
    )
    computes = any(settings.compute for settings in job.source.columns.values())
    steps = ["type", *["compute"] * computes, *["validate"] * bool(judge)]
    lineage = {
        FILE: pl.lit(delivery.file),
        EXTRACTED_AT: pl.lit(delivery.delivered_at),
        STEPS: pl.lit(",".join(steps)),
    }
    if job.source.dated:
        lineage[SOURCE_DATE] = pl.lit(delivery.dated, pl.Datetime("us", "UTC"))
    absent = [
        pl.lit(None, pl.String).alias(each.name) for each in batch.columns if each.name not in delivery.feeds
    ]

    for chunk in text_of(delivery):
        findings.read += chunk[PASSED_OVER].null_count()
        for kind, lines in chunk[PASSED_OVER].drop_nulls().value_counts().rows():
            findings.pass_over(kind, lines)

        text = records(chunk, delivery).with_columns(absent)
        typed = conformer.conform(text)
        if (outside := marks.outside(job.source, delivery, typed.rows, typed.unfit)) is not None:
            if delivery.window.end:
                findings.read -= int(outside.sum())
                findings.pass_over("outside the backfill", int(outside.sum()))
            else:
                findings.behind_mark += int(outside.sum())
            typed = conformer.conform(text := text.filter(~outside))
        for name, nulls in typed.rows.null_count().row(0, named=True).items():
            findings.nulls[name] = findings.nulls.get(name, 0) + nulls - int(typed.unfit[name].sum())
        faults = typed.faults + (judge.judge_each_row(typed.rows, text, typed.unfit) if judge else [])
        fields = text.select(each.name for each in batch.columns if each.header is not None).to_struct(FIELDS)
        rows = typed.rows.with_columns(text[LINE], text[RAW], fields, typed.hashes.alias(ROW_HASH), **lineage)
        rows = mark_faults(rows, faults, findings)

        malformed = chunk.filter(pl.col(MALFORMED).is_not_null())
        if malformed.height:
            fault = Fault(
                Code.MALFORMED_ROW,
                None,
                malformed[MALFORMED].is_not_null().arg_true(),
                "the row " + malformed[MALFORMED],
            )
            broken = malformed.select(LINE, RAW, hash_text(malformed[RAW]).alias(ROW_HASH), **lineage)
            rows = pl.concat([rows, mark_faults(broken, [fault], findings)], how="diagonal")
        yield rows
    findings.warnings += sorted(conformer.warnings)


def _keep_evidence(rows: pl.DataFrame) -> pl.DataFrame:
    """Turn the text of the bad rows into JSON, and let go of that of the good ones."""
    has_fields = rows[REASONS].is_not_null() & rows[FIELDS].is_not_null()
    nothing = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
    fields = patch(nothing, has_fields, rows[FIELDS].filter(has_fields).struct.json_encode())
    has_nul = rows[RAW].str.contains("\0", literal=True)
    return rows.with_columns(
        fields.alias(FIELDS), patch(rows[RAW], has_nul, storable(rows[RAW].filter(has_nul)))
    )
