"""Counting the rows that repeat an earlier one, in memory that does not grow with their number."""

from __future__ import annotations

import tempfile
import weakref

import numpy as np
import polars as pl

_AT_ONCE = 2**21


class Repeats:
    """Rows are compared by a hash of 64 bits, so a repeat is never missed, and hardly ever imagined."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(8 * _AT_ONCE)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, rows: pl.DataFrame) -> pl.Series:
        """Returns their hashes."""
        hashes = rows.hash_rows()
        self._file.write(hashes.to_numpy().tobytes())
        return hashes

    def count(self) -> int:
        shares, repeats = self._file.tell() // (8 * _AT_ONCE) + 1, 0
        for share in range(shares):
            self._file.seek(0)
            blocks = (np.frombuffer(each, np.uint64) for each in iter(lambda: self._file.read(_AT_ONCE), b""))
            hashes = np.concatenate(
                [np.empty(0, np.uint64), *(each[each % shares == share] for each in blocks)]
            )
            hashes.sort()
            repeats += int((hashes[1:] == hashes[:-1]).sum())
        return repeats
