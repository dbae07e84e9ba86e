"""The records of a batch whose source has children, kept until it is known which of them the table has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.model.rows import CHILDREN, FILE, LINE
from etl_pipeline.steps.spool import Spool

#: Whether the table has this copy of the parent. Only then do its children count.
IS_IN_TABLE = "_is_in_table"


class Parents:
    def __init__(self, source: Source, spool: Spool) -> None:
        self._key, self._spool = source.key, spool
        self._current = pl.DataFrame(schema={FILE: pl.String(), LINE: pl.Int64()})
        self._keys: list[pl.DataFrame] = []
        self.has_lost_rows = False

    def keep(self, chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for chunk in chunks:
            if chunk.height:
                self._spool.add(chunk.select(FILE, LINE, CHILDREN, *self._key))
                self._keys.append(chunk.select(FILE, LINE, *self._key))
            yield chunk

    def settle(self, current: Sequence[tuple[str, bool, str]], *, has_lost_rows: bool) -> None:
        """`current` comes from `Stage.lines`. Of equal copies of a parent, the last one counts."""
        self.has_lost_rows = has_lost_rows
        if current:
            lines = pl.DataFrame([(file, text) for file, _, text in current], [FILE, LINE], orient="row")
            lines = (
                lines.with_columns(pl.col(LINE).str.split(","))
                .explode(LINE, empty_as_null=False)
                .cast({LINE: pl.Int64})
            )
            found = pl.concat(self._keys).join(lines, on=[FILE, LINE], how="semi", maintain_order="left")
            self._current = found.unique(self._key, keep="last").select(FILE, LINE)
        self._keys = []

    def read(self) -> Iterator[pl.DataFrame]:
        """Each parent's key, its CHILDREN and IS_IN_TABLE."""
        marks = self._current.with_columns(pl.lit(True).alias(IS_IN_TABLE))
        for rows in self._spool.read():
            yield rows.join(marks, on=[FILE, LINE], how="left", maintain_order="left").with_columns(
                pl.col(IS_IN_TABLE).fill_null(False)
            )
