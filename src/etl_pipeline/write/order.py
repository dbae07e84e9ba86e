"""Which of two copies of a key is newer. `order.sql` has the SQL forms of the same terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.model import limits
from etl_pipeline.model.rows import EXTRACTED_AT, LINE, SOURCE_DATE


@dataclass(frozen=True)
class VersionOrder:
    """The newer copy has the greater `own` value, then date in its path, then delivery, then line.

    A null is older than any value.

    A time cursor past `horizon` is in the future, and so a mistake. It must not keep its correction out, so
    every copy from a later delivery counts as newer than that copy.
    """

    #: The column in which a row states its own version: `order_by`, else the cursor.
    own: str | None = None
    is_dated: bool = False
    #: Whether the least `own` value counts as the newest.
    keeps_least: bool = False
    horizon: datetime | None = None
    #: Set instead of `own` where that column only orders the rows of one file, as in the snapshots of
    #: `history`.
    within_file: str | None = None

    @classmethod
    def of(cls, source: Source, types: Mapping[str, ColumnType]) -> VersionOrder:
        is_by_time = source.cursor and not source.order_by and types[source.cursor].is_time
        horizon = datetime.now(UTC) + limits.CLOCK_SLACK if is_by_time else None
        return cls(source.order_by or source.cursor, bool(source.dated), source.keeps_least, horizon)

    @property
    def terms(self) -> dict[str, bool]:
        """The columns to compare, each with whether its lesser value is the newer."""
        names = filter(None, [self.own, SOURCE_DATE * self.is_dated, EXTRACTED_AT, self.within_file, LINE])
        return {name: self.keeps_least and name in (self.own, self.within_file) for name in names}

    @property
    def is_future(self) -> pl.Expr:
        own = pl.col(str(self.own)).cast(pl.Datetime("us", "UTC"))
        return (own > self.horizon).fill_null(False) if self.horizon else pl.lit(False)

    def oldest_first(self, rows: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
        if not self.horizon:
            return rows.sort(list(self.terms), descending=list(self.terms.values()))
        flagged = rows.sort(EXTRACTED_AT).with_columns(_epoch=self.is_future.cast(pl.Int64))
        counted = flagged.with_columns((pl.col("_epoch").cum_sum() - pl.col("_epoch")).over(key))
        ranked = counted.with_columns(pl.col("_epoch").min().over(*key, EXTRACTED_AT))
        return ranked.sort("_epoch", *self.terms, descending=[False, *self.terms.values()]).drop("_epoch")
