"""A source's `gates`: the limits past which a batch is halted."""

from __future__ import annotations

from datetime import timedelta

from pydantic import Field

from etl_pipeline.config.fields import Duration, Percentage, Settings


class Gates(Settings):
    max_reject_rate: Percentage | None = None
    """The share of a batch's rows that may be newly quarantined. Omitted: 80%, once 100 are."""
    max_same_error: int | None = Field(None, ge=0)
    """How many rows may be quarantined with one code in one column, within error_window."""
    error_window: Duration = timedelta(hours=1)
    """How far back max_same_error counts."""
    freshness: Duration | None = None
    """How old the source's newest data may be."""
    freshness_column: str | None = None
    """The time that says so. Omitted: order_by or the cursor, else the path's date, else the file's time."""
    max_delete_rate: Percentage | None = None
    """The share of the table's rows that a batch may delete. Omitted: 50%, once it deletes 10."""
