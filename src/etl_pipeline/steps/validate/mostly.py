"""The part of `validate` for `within_mostly: load`: a row's fault waits until the batch's share is known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import Fault, rule_title
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.reasons import mark_faults

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner

_PREFIX = "_provisional "


def with_provisional(rows: pl.DataFrame, faults: Sequence[Fault]) -> pl.DataFrame:
    """`rows`, with the messages of each provisional fault in a column of its own."""
    return rows.with_columns(
        pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        .scatter(fault.positions, fault.messages)
        .alias(_PREFIX + fault.title)
        for fault in faults
        if fault.is_provisional
    )


def settle_provisional(
    job: Job,
    chunks: Iterator[pl.DataFrame],
    runner: SuiteRunner,
    findings: Findings,
    neighbours: pl.DataFrame | None,
) -> Iterator[pl.DataFrame]:
    if not runner.has_provisional_faults:
        yield from chunks
        return
    with Spool.temporary(job) as spool:
        for chunk in chunks:
            spool.add(chunk)
        standing = {_PREFIX + rule_title(*each): each for each in runner.beyond_mostly(neighbours)}
        for chunk in spool.read():
            faults = [
                Fault(Code.EXPECTATION_FAILED, column, own.is_not_null().arg_true(), own.drop_nulls(), rule)
                for name, (column, rule) in standing.items()
                if (own := chunk.get_column(name, default=None)) is not None
            ]
            yield mark_faults(chunk.drop(pl.selectors.starts_with(_PREFIX)), faults, findings)
