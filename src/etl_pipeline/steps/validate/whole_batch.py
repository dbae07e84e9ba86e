"""The part of `validate` that needs all of a batch's rows at once, on just the columns that rules name."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import (
    EXTRACTED_AT,
    FIELDS,
    FILE,
    IS_DELETE,
    LINE,
    REASONS,
    ROW_HASH,
    Fault,
    patch,
    version_columns,
)
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.reasons import mark_faults

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner


def check_batch(chunks: Iterator[pl.DataFrame], judge: SuiteRunner) -> Iterator[pl.DataFrame]:
    """Rules about the batch describe the delivery, so they see its bad rows too."""
    if judge.batch_columns is None:
        yield from chunks
        return
    seen = []
    for chunk in chunks:
        seen.append(_detach(chunk.filter(pl.col(FIELDS).is_not_null()).select(LINE, *judge.batch_columns)))
        yield chunk
    judge.judge_batch(pl.concat(seen))


def check_across_rows(
    job: Job,
    chunks: Iterator[pl.DataFrame],
    judge: SuiteRunner,
    findings: Findings,
    neighbours: pl.DataFrame | None,
) -> Iterator[pl.DataFrame]:
    """Rules across rows see the rows that would load. Their columns wait in memory, and the rest on disk."""
    if judge.across_columns is None:
        yield from chunks
        return
    source = job.source
    needed = {FILE, LINE, *judge.across_columns, *source.key, *version_columns(source)}
    needed |= set() if neighbours is None else {EXTRACTED_AT}
    needed |= {ROW_HASH} if source.is_distinct else set()
    needed |= {IS_DELETE} if source.delete_marker else set()
    with tempfile.TemporaryDirectory(prefix="etl-pipeline-") as folder:
        spool, parts, start = Spool.on_disk(Path(folder), source), [], 0
        for chunk in chunks:
            spool.add(chunk)
            good = chunk.with_row_index("_at", start).filter(pl.col(REASONS).is_null())
            parts.append(_detach(good.select("_at", *needed)))
            start += chunk.height

        verdicts, losers = _judge_together(job, parts, judge, findings, neighbours)
        findings.superseded += len(losers)

        start = 0
        for chunk in spool.read():
            places = pl.int_range(start, start := start + chunk.height, dtype=pl.UInt32, eager=True)
            here = verdicts.filter(pl.col("_at").is_between(start - chunk.height, start, closed="left"))
            reasons = patch(chunk[REASONS], places.is_in(here["_at"].implode()), here[REASONS])
            yield chunk.with_columns(reasons).filter(~places.is_in(losers.implode()))


def _judge_together(
    job: Job,
    parts: list[pl.DataFrame],
    judge: SuiteRunner,
    findings: Findings,
    neighbours: pl.DataFrame | None,
) -> tuple[pl.DataFrame, pl.Series]:
    """The reasons of those that fail, by their places in the batch, and the places of the superseded."""
    source, rows = job.source, pl.concat(parts)
    parts.clear()  # Or they would stay in memory beside each filtered copy.
    is_copy = ~pl.col(ROW_HASH).is_first_distinct() if source.is_distinct else pl.lit(False)
    copies, (rows, losers) = rows.filter(is_copy), _set_repeats_aside(job, rows.filter(~is_copy))
    rows = rows.filter(~pl.col(IS_DELETE)) if source.delete_marker else rows
    if neighbours is not None:
        others = neighbours.join(rows, on=source.key, how="anti") if source.key else neighbours
        rows = pl.concat([rows, others], how="diagonal").sort(EXTRACTED_AT, LINE)
    faults = [fault.only(rows["_at"].is_not_null()) for fault in judge.judge_across_rows(rows)]
    verdicts = mark_faults(rows, faults, findings).select("_at", REASONS).drop_nulls()
    if source.mode == "insert":
        everywhere, message = losers["_at"].is_not_null(), "an earlier row of the batch has this key"
        fault = Fault.where(everywhere, Code.DUPLICATE_KEY, ", ".join(source.key), message)
        verdicts = pl.concat([verdicts, mark_faults(losers, [fault], Findings()).select("_at", REASONS)])
        losers = losers.clear()
    return verdicts.sort("_at"), pl.concat([losers["_at"], copies["_at"]])


def _set_repeats_aside(job: Job, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The copy of each key that `load` would keep, and the others."""
    source = job.source
    if not source.key or rows.select(source.key).hash_rows().n_unique() == rows.height:
        return rows, rows.clear()
    order = [*version_columns(source), "_at"]
    descending = [source.keeps_least and name == source.order_by for name in order]
    ranked = rows.sort(order, descending=descending, nulls_last=False)
    key = pl.struct(source.key)
    wins = key.is_first_distinct() if source.mode == "insert" else key.is_last_distinct()
    return ranked.filter(wins).sort("_at"), ranked.filter(~wins)


def _detach(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy whose text no longer keeps the whole chunk's memory alive."""
    return rows.with_columns(pl.col(pl.String) + "")
