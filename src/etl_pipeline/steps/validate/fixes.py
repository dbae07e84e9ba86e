"""The part of `validate` that applies a person's fix again, when its record is read again."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import mask
from etl_pipeline.model.batches import Delivery, Fix
from etl_pipeline.model.rows import LINE, ORIGINAL_HASH, RAW, ROW_HASH
from etl_pipeline.steps.validate.evidence import clear_fields


class Fixes:
    """Each fix is used once in a batch, so the nth copy of a record gets the nth fix."""

    def __init__(self, source: Source, fixes: Sequence[Fix]) -> None:
        self._secret = Secret() if source.masks else None
        self._unused: dict[str, deque[Fix]] = defaultdict(deque)
        for fix in fixes:
            self._unused[fix.row_hash].append(fix)
        self._taken: dict[tuple[str, str], list[tuple[Fix, int, str]]] = defaultdict(list)
        self.are_used = False

    def take(self, records: pl.DataFrame, hashes: pl.Series) -> pl.Series | None:
        """Marks the records that have a fix, if any has. `corrected` gives the rows for their places."""
        if not self._unused:
            return None
        found = records.select(LINE, RAW, hashes.alias(ROW_HASH))
        found = mask(found, {}, self._secret) if self._secret else found
        lines = []
        for line, raw, row_hash in found.filter(pl.col(ROW_HASH).is_in(list(self._unused))).rows():
            if self._unused[row_hash]:
                fix = self._unused[row_hash].popleft()
                self._taken[fix.batch_id, fix.file].append((fix, line, raw))
                lines.append(line)
                self.are_used = True
        return records[LINE].is_in(lines) if lines else None

    def corrected(self, columns: Sequence[str]) -> Iterator[tuple[Delivery, pl.DataFrame]]:
        """The text of the rows that were taken, each part with the file whose spelling it has."""
        schema = {LINE: pl.Int64(), **dict.fromkeys([RAW, ORIGINAL_HASH, *columns], pl.String())}
        while self._taken:
            _, taken = self._taken.popitem()
            values = [
                (line, raw, fix.row_hash, *map((clear_fields(fix, self._secret) or {}).get, columns))
                for fix, line, raw in taken
            ]
            delivery = taken[0][0].delivery
            assert delivery
            yield delivery, pl.DataFrame(values, schema, orient="row")
