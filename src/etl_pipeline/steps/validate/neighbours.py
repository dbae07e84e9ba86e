"""For a replay: the rows that its earlier batch loaded, which rules that relate rows have to see too."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from etl_pipeline.conform.values import read_stored
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.rows import EXTRACTED_AT, LINE
from etl_pipeline.model.types import INTEGER
from etl_pipeline.steps.job import Job
from etl_pipeline.write.stored_rows import StoredRows

if TYPE_CHECKING:
    from etl_pipeline.quality.suite_runner import SuiteRunner


def find_neighbours(
    job: Job, batch: Batch, ledger: Ledger, runner: SuiteRunner | None
) -> pl.DataFrame | None:
    """On the columns that those rules name, as far as the table has them with no mask."""
    source = job.source
    if not (batch.replay and runner and runner.relating_rules):
        return None
    names = {*source.key, *(runner.all_rows_columns or ()), *(each.name for each in runner.sql_columns)}
    names.update(*map(runner.columns_of, runner.relating_rules))
    names &= ledger.database.columns(source.table).keys() - source.masks.keys()
    types = {each.name: each.type for each in batch.columns if each.name in names}
    stored = StoredRows(ledger.database, source.table, types | {LINE: INTEGER})
    parts = [
        read_stored(text, batch.columns).with_columns(
            pl.col(LINE).cast(pl.Int64), pl.lit(each.delivered_at).alias(EXTRACTED_AT)
        )
        for each in ledger.runs.deliveries(batch.replay.batch_id)
        for text in stored.frames(stored.of_delivery(each))
    ]
    return pl.concat(parts) if parts else None
