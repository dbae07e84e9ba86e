"""The part of `load` that copies a batch's chunks into the database, while the next are being validated."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

import polars as pl

from etl_pipeline.conform.values import convert
from etl_pipeline.databases.database import Encoded
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import FILE, LINE, REASONS
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.lake_files import LakeFiles
from etl_pipeline.steps.load.outbox_writer import OutboxWriter
from etl_pipeline.steps.overlap import ahead, meanwhile
from etl_pipeline.write.client_comparison import ClientComparison
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.quarantine import STAGED_REJECTS, Quarantine
from etl_pipeline.write.unavailable import UnavailableValues


class LossError(BatchError):
    """A value that the table's own type would not keep."""


def copy_rows(
    job: Job,
    chunks: Iterator[pl.DataFrame],
    unavailable: UnavailableValues,
    quarantine: Quarantine,
    lake: LakeFiles | None = None,
    outbox: OutboxWriter | None = None,
    compared: ClientComparison | None = None,
) -> None:
    stage, plan = unavailable.stage, unavailable.plan
    if compared and job.validates_in_target:
        compared.read_table()
    elif compared:  # The first chunk has to wait for Great Expectations to be imported.
        chunks = meanwhile(compared.read_table, chunks)

    def encoded() -> Generator[list[tuple[str, Encoded]]]:
        for chunk in (_as_stored(plan, each) for each in chunks if each.height):
            is_good, has_marker = chunk[REASONS].is_null(), unavailable.find(chunk)
            if lake:
                lake.hold(chunk, is_good & ~has_marker)
            if outbox:
                outbox.hold(chunk, is_good)
            bad = [] if is_good.all() else [(STAGED_REJECTS, quarantine.encode(chunk.filter(~is_good)))]
            is_staged, others = compared.sort(chunk, is_good, has_marker) if compared else (is_good, [])
            yield [(stage.name, stage.encode(chunk, is_staged)), *bad, *others]

    # Validating in the target uses the connection, which only this thread may.
    is_serial = job.validates_in_target or plan.batch.is_small
    with closing(encoded() if is_serial else ahead(encoded())) as parts:
        for table, rows in chain.from_iterable(parts):
            copied = stage.database.copy(table, rows)
            if compared and table == plan.table:
                compared.written += copied
    stage.complete()
    quarantine.complete()
    if compared:
        compared.complete()


def _as_stored(plan: WritePlan, chunk: pl.DataFrame) -> pl.DataFrame:
    """With each column whose new type is held in the type that the table has."""
    kept = plan.schema.kept
    for column in (column for column in plan.batch.columns if column.name in kept):
        values, is_lost = convert(chunk[column.name], column.type, kept[column.name])
        if (lost := chunk.filter(is_lost & chunk[REASONS].is_null())).height:
            file, line, value = lost.select(FILE, LINE, pl.col(column.name).cast(pl.String)).row(0)
            raise LossError(
                f'{file}, line {line}: {column.name} has "{value:.80}", which would be lost in the '
                f"table's {kept[column.name]}."
            )
        chunk = chunk.with_columns(values)
    return chunk
