"""High-water marks: the window that follows from one, the rows inside it, and the next mark.

A mark is kept as text: an integer, a date, or a timestamp in UTC.
"""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch, Delivery, RunOptions, Window
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, PipelineError
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import FILE, LINE, ORIGINAL_HASH, REASONS


def window_for(source: Source, options: RunOptions, mark: str | None) -> Window:
    if not source.incremental:
        return Window()
    initial, mark = source.incremental.initial, None if options.full_refresh else mark
    is_of_dates = bool((known := mark or initial) and len(known) == 10 and known[4] == "-")
    if options.is_backfill:  # A dated path has chosen the files already.
        bounds = {"start": options.interval_start, "end": options.interval_end}
        return Window() if source.dated else Window(**bounds, is_of_dates=is_of_dates)
    if mark is None:
        return Window(start=_value(initial), is_of_dates=is_of_dates) if initial else Window()
    start, lookback = _value(mark), source.incremental.lookback
    if isinstance(start, int) and isinstance(lookback, int):
        start -= lookback
    elif isinstance(start, datetime) and isinstance(lookback, timedelta):
        start -= lookback
        start = start.replace(hour=0, minute=0, second=0) if is_of_dates else start
    if initial and type(_value(initial)) is type(start) and later(initial, mark) == mark:
        start = max(start, _value(initial))  # A lookback must not bring in what `initial` has left out.
    return Window(start=start, mark=mark, is_of_dates=is_of_dates)


def check_cursor(source: Source, cursor: ColumnType, window: Window) -> None:
    """Raises `BatchError` if the cursor's type does not fit the settings or the run."""
    assert source.incremental
    name, lookback = source.cursor, source.incremental.lookback
    if cursor.kind != "integer" and not cursor.is_time:
        raise BatchError(
            f"The cursor {name} is {cursor}. Declare columns.{name} as integer, date or timestamp."
        )
    if lookback and isinstance(lookback, timedelta) != cursor.is_time:
        example = "a duration, such as 10m" if cursor.is_time else "a number"
        raise BatchError(f"The cursor {name} is of type {cursor}, so incremental.lookback must be {example}.")
    if (initial := source.incremental.initial) and isinstance(_value(initial), datetime) != cursor.is_time:
        raise BatchError(f"The cursor {name} is of type {cursor}, and incremental.initial is {initial}.")
    if window.start is not None and isinstance(window.start, datetime) != cursor.is_time:
        raise BatchError(
            f"A backfill is a span of time, and the cursor {name} is an integer. Run a full refresh."
            if window.end
            else f"The cursor {name} has changed its type since the mark was set. Run a full refresh."
        )


def outside_window(
    source: Source, delivery: Delivery, rows: pl.DataFrame, unfit: pl.DataFrame
) -> pl.Series | None:
    """Marks the rows that are not this run's to load, if there are any."""
    window = delivery.window
    if not source.cursor or window.start is None:
        return None
    cursor = _comparable(rows[source.cursor])
    is_outside = (cursor < window.start).fill_null(False)
    if window.end:
        is_outside |= (cursor >= window.end).fill_null(True) & ~unfit[source.cursor]
    return is_outside if is_outside.any() else None


def advance(source: Source, batch: Batch, rows: pl.DataFrame, findings: Findings) -> None:
    """Move `findings.mark` up to a chunk's good rows, apart from those that a person has fixed.

    It never passes the moment of delivery: rows that are yet to be written would be behind it.
    """
    if not source.cursor:
        return
    is_as_delivered = rows[ORIGINAL_HASH].is_null() if ORIGINAL_HASH in rows else True
    good = rows.select(source.cursor, FILE, LINE, REASONS).filter(pl.col(REASONS).is_null() & is_as_delivered)
    if good[source.cursor].dtype.is_temporal():
        now, cursor = max(each.delivered_at for each in batch.deliveries), _comparable(good[source.cursor])
        ahead = good.filter(cursor > now + limits.CLOCK_SLACK)
        if ahead.height and not any("in the future" in warning for warning in findings.warnings):
            value, file, line, _ = ahead.row(0)
            findings.warnings.append(
                f"{file}, line {line}: {source.cursor} is {value.isoformat()}, in the future. "
                "Such rows load, and the mark does not follow them."
            )
        good = good.filter(cursor <= now)
    if (greatest := good[source.cursor].max()) is not None:
        mark = greatest.isoformat() if isinstance(greatest, date) else str(greatest)
        findings.mark = later(findings.mark, mark)


def copy_to_variable(source: Source, mark: str | None, connections: Connections) -> list[str]:
    """Call it with the source's lock, once the mark is committed. Returns a warning if it cannot be done."""
    if name := source.incremental and source.incremental.variable:
        try:
            connections.set_variable(name, mark)
        except Exception as error:  # Only our own messages are known to hold no secret.
            cause = error if isinstance(error, PipelineError) else f"{type(error).__name__}."
            return [f"The Variable {name} did not get the mark, which is safe in the ledger: {cause}"]
    return []


def later(one: str | None, other: str | None) -> str | None:
    return max(filter(None, [one, other]), key=_value, default=None)


def _value(mark: str) -> int | datetime:
    return int(mark) if mark.lstrip("-").isdecimal() else datetime.fromisoformat(mark).replace(tzinfo=UTC)


def _comparable(cursor: pl.Series) -> pl.Series:
    return cursor.cast(pl.Datetime("us", "UTC")) if cursor.dtype == pl.Date else cursor
