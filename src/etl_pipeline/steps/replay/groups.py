"""The part of a replay that gives the rules across rows the rest of the batch in which they judged."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from etl_pipeline.conform.values import read_stored
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.rejects import Code, Selection, StoredReject
from etl_pipeline.model.rows import EXTRACTED_AT, LINE
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.validate import suite_runner_for
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.search import Search


def companions(job: Job, ledger: Ledger, batch: Batch) -> Iterator[list[StoredReject]]:
    """The earlier batch's rejects that only such a rule keeps out. Alone, each copy would be unique."""
    assert batch.replay
    judge = suite_runner_for(job, batch)
    if not (judge and (endings := tuple(f" fails {rule}" for rule in judge.rules_across_rows))):
        return
    earlier = batch.replay.model_dump(include={"run_id", "batch_id"})
    selection = Selection(
        source=job.source.name, status="quarantined", code=Code.EXPECTATION_FAILED, **earlier
    )
    for page in Search(ledger.database, ledger.pipeline).pages(selection):
        yield [each for each in page if any(reason.message.endswith(endings) for reason in each.reasons)]


def neighbours(job: Job, ledger: Ledger, batch: Batch) -> pl.DataFrame | None:
    """The rows that the earlier batch loaded, on the columns that those rules name, unless one is masked."""
    assert batch.replay
    source, judge = job.source, suite_runner_for(job, batch)
    if not judge or judge.across_columns is None:
        return None
    names = sorted({*judge.across_columns, *source.key})
    if not set(names) <= ledger.database.columns(source.table).keys() - source.masks.keys():
        return None
    schema, parts = {LINE: pl.Int64(), **dict.fromkeys(names, pl.String())}, []
    for delivery in ledger.deliveries(batch.replay.batch_id):
        place = {"table": source.table, "file": delivery.file, "delivered_at": delivery.delivered_at}
        for text in ledger.database.frames("rejects.loaded_beside", schema, columns=names, **place):
            rows = read_stored(text, batch.columns)
            parts.append(rows.with_columns(pl.lit(delivery.delivered_at).alias(EXTRACTED_AT)))
    return pl.concat(parts) if parts else None
