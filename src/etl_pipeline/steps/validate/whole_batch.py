"""The part of `validate` that needs all of a batch's rows at once, on just the columns that rules name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.model.batches import Batch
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
    is_among,
    patch,
)
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.reasons import mark_faults
from etl_pipeline.write.order import VersionOrder
from etl_pipeline.write.repeats import Repeats
from etl_pipeline.write.strategies import strategy_for

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner


def check_batch(chunks: Iterator[pl.DataFrame], runner: SuiteRunner) -> Iterator[pl.DataFrame]:
    """Rules about the batch describe the delivery, so they see its bad rows too."""
    if runner.batch_columns is None:
        yield from chunks
        return
    seen = []
    for chunk in chunks:
        seen.append(detach(chunk.filter(pl.col(FIELDS).is_not_null()).select(LINE, *runner.batch_columns)))
        yield chunk
    runner.judge_batch(pl.concat(seen))


def check_across_rows(
    job: Job,
    batch: Batch,
    chunks: Iterator[pl.DataFrame],
    runner: SuiteRunner,
    findings: Findings,
    neighbours: pl.DataFrame | None,
) -> Iterator[pl.DataFrame]:
    """Rules across rows see one copy of each key. The rows wait on disk."""
    if runner.across_columns is None:
        yield from chunks
        return
    source = job.source
    order = VersionOrder.of(source, {each.name: each.type for each in batch.columns})
    needed = {FILE, LINE, EXTRACTED_AT, *runner.across_columns}
    needed |= {*source.key, *order.terms} if source.key else set()
    needed |= {ROW_HASH} if source.is_distinct else set()
    needed |= {IS_DELETE} if source.has_delete_rows else set()
    with Spool.temporary(job) as spool, Spool.temporary(job) as narrow:
        start = 0
        for chunk in chunks:
            spool.add(chunk)
            good = chunk.with_row_index("_at", start).filter(pl.col(REASONS).is_null())
            narrow.add(detach(good.select("_at", *needed)))
            start += chunk.height

        if (unique := runner.unique_columns) and neighbours is None:
            parts = list(_with_repeats(source, narrow, unique, runner))
        else:
            parts = list(narrow.read())
        verdicts, losers = _judge_together(source, order, parts, runner, findings, neighbours)
        findings.superseded += len(losers)
        start = 0
        for chunk in spool.read():
            places = pl.int_range(start, start := start + chunk.height, dtype=pl.UInt32, eager=True)
            here = verdicts.filter(pl.col("_at").is_between(start - chunk.height, start, closed="left"))
            reasons = patch(chunk[REASONS], places.is_in(here["_at"].implode()), here[REASONS])
            yield chunk.with_columns(reasons).filter(~places.is_in(losers.implode()))


def _with_repeats(
    source: Source, rows: Spool, unique: list[list[str]], runner: SuiteRunner
) -> Iterator[pl.DataFrame]:
    """The rows that may share their key or a unique value with another. The rest are judged in chunks."""
    identities = [*unique, source.key, [ROW_HASH] * source.is_distinct]
    seen = {tuple(columns): Repeats() for columns in identities if columns}

    def values(chunk: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        return chunk.select(columns).fill_nan(None)  # pandas takes the two for one.

    for chunk in rows.read():
        for columns, repeats in seen.items():
            # A null repeats no other, but in a compound value. In a key it stands for NaN.
            counts_nulls, own = len(columns) > 1 or columns == source.key, values(chunk, columns)
            repeats.add(own if counts_nulls else own.drop_nulls())
    repeated = {columns: repeats.hashes() for columns, repeats in seen.items()}
    for chunk in rows.read():
        found = (is_among(values(chunk, columns).hash_rows(), hashes) for columns, hashes in repeated.items())
        is_alone = ~reduce(or_, found)
        alone = chunk.filter(is_alone & ~chunk[IS_DELETE] if source.has_delete_rows else is_alone)
        # So that the rules' results count them.
        if runner.judge_across_rows(alone):
            raise AssertionError("A row that repeats no value has failed a rule about uniqueness.")
        yield detach(chunk.filter(~is_alone))


def _judge_together(
    source: Source,
    order: VersionOrder,
    parts: list[pl.DataFrame],
    runner: SuiteRunner,
    findings: Findings,
    neighbours: pl.DataFrame | None,
) -> tuple[pl.DataFrame, pl.Series]:
    """The reasons of those that fail, by their places in the batch, and the places of the superseded."""
    rows, strategy = pl.concat(parts), strategy_for(source)
    parts.clear()  # Or they would stay in memory beside each filtered copy.
    is_copy = ~pl.col(ROW_HASH).is_first_distinct() if source.is_distinct else pl.lit(False)
    copies, (rows, others) = rows.filter(is_copy), _pick_one_of_each_key(source, order, rows.filter(~is_copy))
    rows = rows.filter(~pl.col(IS_DELETE)) if source.has_delete_rows else rows
    if neighbours is not None and {*(runner.across_columns or ()), *source.key} <= set(neighbours.columns):
        beside = neighbours.join(rows, on=source.key, how="anti") if source.key else neighbours
        rows = pl.concat([rows, beside], how="diagonal").sort(EXTRACTED_AT, LINE)
    faults = [fault.only(rows["_at"].is_not_null()) for fault in runner.judge_across_rows(rows)]
    failed = mark_faults(rows, faults, findings).drop_nulls(["_at", REASONS])

    # A copy that no rule has seen must not load in the place of one that failed. `load` settles the others.
    beaten = others.clear()
    if others.height and (source.is_snapshot or not strategy.keeps_versions):
        beaten = others.join(failed, on=source.key, how="semi")
    if strategy.rejects_repeats:
        everywhere, message = beaten["_at"].is_not_null(), "an earlier row of the batch has this key"
        fault = Fault.where(everywhere, Code.DUPLICATE_KEY, ", ".join(source.key), message)
        failed = pl.concat([failed, mark_faults(beaten, [fault], Findings())], how="diagonal")
        beaten = beaten.clear()
    return failed.select("_at", REASONS).sort("_at"), pl.concat([beaten["_at"], copies["_at"]])


def _pick_one_of_each_key(
    source: Source, order: VersionOrder, rows: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The copy of each key that `load` would make the current one, and the others."""
    if not source.key or rows.select(source.key).hash_rows().n_unique() == rows.height:
        return rows, rows.clear()
    if strategy_for(source).rejects_repeats:
        ranked, wins = rows.sort(EXTRACTED_AT, LINE), pl.struct(source.key).is_first_distinct()
    else:
        ranked, wins = order.oldest_first(rows, source.key), pl.struct(source.key).is_last_distinct()
    return ranked.filter(wins).sort("_at"), ranked.filter(~wins)


def detach(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy whose text no longer keeps the whole chunk's memory alive."""
    return rows.with_columns(pl.col(pl.String) + "")
