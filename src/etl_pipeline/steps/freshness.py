"""How new a source's data is. It is the source that is fresh or stale, so late rows may follow fresh ones."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import REASONS


def advance(source: Source, batch: Batch, rows: pl.DataFrame, findings: Findings) -> None:
    """Move `findings.newest` up to a chunk's good rows. A date counts until it ends."""
    now = datetime.now(UTC)
    if name := _time_column(source, batch):
        times = rows[name].filter(rows[REASONS].is_null()).cast(pl.Datetime("us", "UTC"))
        newest = times.filter(times <= now + limits.CLOCK_SLACK).max()
        if not isinstance(newest, datetime):
            return
        newest += timedelta(days=rows[name].dtype == pl.Date)
    elif source.dated and batch.dated:
        newest = source.dated.after(batch.dated)
    else:
        newest = max(each.modified or each.delivered_at for each in batch.deliveries)
    findings.newest = max(min(newest, now), findings.newest or min(newest, now))


def staleness(source: Source, *times: datetime | None) -> str | None:
    """What is wrong, if none of these times of its data is fresh."""
    limit, newest = source.gates.freshness, max(filter(None, times), default=None)
    if limit is None or (newest and datetime.now(UTC) - newest <= limit):
        return None
    if newest is None:
        return "no good row has a time that shows the data to be fresh"
    return f"the newest data is of {newest:%Y-%m-%d %H:%M} UTC, and so older than {spell_duration(limit)}"


def _time_column(source: Source, batch: Batch) -> str | None:
    times = {column.name for column in batch.columns if column.type.is_time and not column.mask}
    if stated := source.gates.freshness_column:
        if source.refer(stated) not in times:
            raise BatchError(f'gates.freshness_column: "{stated}" is not a date or a timestamp with no mask.')
        return source.refer(stated)
    found = next((name for name in (source.order_by, source.cursor) if name in times), None)
    if source.gates.freshness and not (found or source.reads_files):
        raise BatchError("gates.freshness needs a time in the rows. Set gates.freshness_column.")
    return found
