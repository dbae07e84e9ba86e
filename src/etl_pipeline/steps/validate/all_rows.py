"""The part of `validate` for custom and SQL rules, which see all of a batch's well-formed rows at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.databases.database import Database
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import FIELDS, IS_DELETE, LINE, Fault
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.reasons import mark_faults
from etl_pipeline.steps.validate.whole_batch import detach
from etl_pipeline.write.batch_table import BatchTable

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner

#: A row's place in the batch. Null on a row that is only there to be seen.
AT = "_at"


def check_all_rows(
    job: Job,
    batch: Batch,
    chunks: Iterator[pl.DataFrame],
    runner: SuiteRunner,
    findings: Findings,
    neighbours: pl.DataFrame | None,
    database: Database | None,
) -> Iterator[pl.DataFrame]:
    if runner.all_rows_columns is None:
        yield from chunks
        return
    with Spool.temporary(job) as spool:

        def well_formed() -> Iterator[pl.DataFrame]:
            start = 0
            for chunk in chunks:
                spool.add(chunk)
                is_delete = pl.col(IS_DELETE) if IS_DELETE in chunk else pl.lit(False)
                yield chunk.with_row_index(AT, start).filter(pl.col(FIELDS).is_not_null(), ~is_delete)
                start += chunk.height

        beside = []
        needed = {*runner.all_rows_columns, *(each.name for each in runner.sql_columns)}
        if neighbours is not None and needed <= set(neighbours.columns):
            beside = [neighbours.with_columns(pl.lit(None, pl.UInt32).alias(AT))]
        faults = find_faults(runner, chain(well_formed(), beside), database, is_whole_batch=not batch.replay)
        start = 0
        for chunk in spool.read():
            yield mark_faults(
                chunk, [_between(each, start, start + chunk.height) for each in faults], findings
            )
            start += chunk.height


def find_faults(
    runner: SuiteRunner, parts: Iterable[pl.DataFrame], database: Database | None, *, is_whole_batch: bool
) -> list[Fault]:
    """Their positions are the rows' values of AT, which must rise."""
    has_sql = database and (runner.sql_columns or runner.queries)
    with (
        BatchTable.temporary(database, runner.sql_columns) if database and has_sql else nullcontext() as table
    ):
        held = []
        for part in parts:
            held.append(detach(part.select(AT, LINE, *runner.all_rows_columns or ())))
            if table:
                table.add(part)
        if table:
            table.complete()
        rows = pl.concat(held)
        faults = runner.judge_all_rows(rows, table, is_whole_batch=is_whole_batch)
    own = (fault.only(rows[AT].is_not_null()) for fault in faults)
    return [replace(fault, positions=rows[AT].gather(fault.positions)) for fault in own]


def _between(fault: Fault, start: int, end: int) -> Fault:
    """Its part in the chunk that has these places of the batch."""
    first, last = (fault.positions.search_sorted(each, "left") for each in (start, end))
    return replace(fault, positions=fault.positions[first:last] - start, messages=fault.messages[first:last])
