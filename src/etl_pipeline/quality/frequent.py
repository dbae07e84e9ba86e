"""The commonest of any number of values, in bounded memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

_KEPT = 10_000
_SCHEMA = pl.Schema({"value": pl.String(), "rows": pl.Int64()})


@dataclass
class FrequentValues:
    """A Misra-Gries summary. Past `_KEPT` different values, a count may be low by 1 in `_KEPT` rows."""

    is_exact: bool = True
    _counts: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SCHEMA))

    def add(self, values: pl.Series) -> None:
        self._add(values.rename("value").value_counts(name="rows").cast({"rows": pl.Int64}))

    def add_summary(self, commonest: Sequence[tuple[str | None, int]], *, is_exact: bool) -> None:
        self._add(pl.DataFrame(commonest, _SCHEMA, orient="row"))
        self.is_exact &= is_exact

    def commonest(self, most: int = _KEPT) -> list[tuple[str | None, int]]:
        return self._counts.sort("rows", "value", descending=[True, False]).head(most).rows()

    def _add(self, new: pl.DataFrame) -> None:
        # A copy of the text, so that it does not keep its chunk's memory alive.
        counts = pl.concat([self._counts, new]).group_by("value").sum().with_columns(pl.col("value") + "")
        if counts.height > _KEPT:
            floor = counts["rows"].top_k(_KEPT + 1).min()
            counts = counts.with_columns(pl.col("rows") - floor).filter(pl.col("rows") > 0)
            self.is_exact = False
        self._counts = counts
