"""Rejecting the values that a declared `sql_type` cannot hold. It asks the target, inside `load`."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from etl_pipeline.databases.database import Database
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import IS_DELETE, Fault, quoted
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.validate.reasons import mark_faults
from etl_pipeline.write.casts import Cast


def mark_misfits(
    job: Job, batch: Batch, chunks: Iterator[pl.DataFrame], database: Database, findings: Findings
) -> Iterator[pl.DataFrame]:
    """Such a value becomes null, like any other that does not fit its type."""
    source = job.source
    casts = [
        Cast(database, each) for each in batch.columns if each.sql_type and each.name in job.cast_columns
    ]
    for chunk in chunks:
        faults = []
        for cast in casts:
            values = chunk[name := cast.column.name]
            is_unfit = values.is_in(cast.misfits(values).implode()).fill_null(False)
            chunk = chunk.with_columns(pl.when(~is_unfit).then(name))
            if IS_DELETE in chunk and name not in (*source.key, source.order_by, source.cursor):
                is_unfit &= ~chunk[IS_DELETE].fill_null(False)
            cause = f" does not fit {cast.sql_type}, and nothing is cut or rounded"
            faults.append(
                Fault(Code.BAD_TYPE, name, is_unfit.arg_true(), quoted(values.filter(is_unfit)) + cause)
            )
        yield mark_faults(chunk, faults, findings)
