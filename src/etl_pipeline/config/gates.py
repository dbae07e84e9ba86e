"""A source's `gates`: the limits past which a batch is halted."""

from __future__ import annotations

from etl_pipeline.config.fields import Percentage, Settings


class Gates(Settings):
    max_delete_rate: Percentage | None = None
    """The share of the table's rows that a batch may delete. Omitted: 50%, once it deletes 10."""
