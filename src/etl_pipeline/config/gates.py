"""A source's `gates`: the limits past which a batch is halted."""

from __future__ import annotations

from datetime import timedelta

from pydantic import Field

from etl_pipeline.config.fields import Duration, Percentage, Settings


class Gates(Settings):
    max_reject_rate: Percentage | None = None
    """Halt a batch if more than this share of its rows is newly quarantined, such as `5%`. By default the
    limit is 80%, and applies once 100 rows are quarantined."""
    max_same_error: int | None = Field(None, ge=0)
    """Halt a batch if it takes the rows that were quarantined with one code in one column, within
    `error_window`, past this number. By default there is no limit."""
    error_window: Duration = timedelta(hours=1)
    """How far back `max_same_error` counts."""
    freshness: Duration | None = None
    """Halt a batch if the source's newest data is older than this, such as `2d`. By default there is no
    limit."""
    freshness_column: str | None = None
    """The column that gives the age of the data. By default it is `order_by` or the cursor, or else the date
    in the path, or else the file's own time."""
    max_delete_rate: Percentage | None = None
    """Halt a batch if its `deletes` take more than this share of the table's rows. By default the limit is
    50%, and applies once 10 rows are deleted."""
