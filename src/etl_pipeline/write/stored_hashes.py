"""A table's keys and row hashes, held in 28 bytes a row."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

#: The hex digits in a row's hash. The first half is compared, which is 128 bits.
DIGITS = 64


@dataclass(frozen=True)
class HashMatches:
    #: True where the table is certain not to have the key.
    is_new: pl.Series
    #: True where it has that key with that hash.
    is_same: pl.Series
    #: There, the place in `StoredHashes.runs` of the run that wrote the row.
    run: pl.Series


class StoredHashes:
    def __init__(self, parts: Iterable[tuple[str | None, str]]) -> None:
        """Each part is a run and some of its rows. A row is a line with its hash and its key."""
        numbers: dict[str | None, int] = {}
        columns = [array(code) for code in "QQQI"]  # They grow in place, and leave no pieces behind.
        for run, text in parts:
            lines = pl.Series([text]).str.split("\n").explode(empty_as_null=False)
            number = np.full(len(lines), numbers.setdefault(run, len(numbers)), np.uint32)
            values = (lines.str.slice(DIGITS).hash().to_numpy(), *_halves(lines), number)
            for column, part in zip(columns, values, strict=True):
                column.frombytes(part.tobytes())
        self.runs = list(numbers)
        self._keys, self._high, self._low, self._run = map(np.asarray, columns)
        order = self._keys.argsort()
        for each in (self._keys, self._high, self._low, self._run):
            each[:] = each[order]

    def find(self, keys: pl.Series, hashes: pl.Series) -> HashMatches:
        """Call it only if there are `runs`."""
        wanted, (high, low) = keys.hash().to_numpy(), _halves(hashes)
        places, order = np.empty(len(wanted), np.intp), wanted.argsort()
        places[order] = self._keys.searchsorted(wanted[order])  # In order, they miss the cache far less.
        places = places.clip(max=len(self._keys) - 1)
        has_key = self._keys[places] == wanted
        is_same = has_key & (self._high[places] == high) & (self._low[places] == low)
        return HashMatches(pl.Series(~has_key), pl.Series(is_same), pl.Series(self._run[places]))


def _halves(hashes: pl.Series) -> list[np.ndarray]:
    digits = (hashes.str.slice(start, 16) for start in (0, 16))
    return [
        each.str.to_integer(base=16, dtype=pl.UInt64, strict=False).fill_null(0).to_numpy() for each in digits
    ]
