"""Counting the rows that repeat an earlier one, in memory that does not grow with their number."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

_AT_ONCE = 2**20
_BUCKETS = 256
_BUCKET_STARTS = np.arange(_BUCKETS, dtype=np.uint64) * np.uint64(2**64 // _BUCKETS)


class Repeats:
    """Rows are compared by a 64-bit hash, so a repeat is never missed, and a false one is very rare."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(8 * _AT_ONCE)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        #: For each sorted run of hashes in the file: the offset at which each bucket starts.
        self._runs: list[NDArray[np.intp]] = []

    def add(self, rows: pl.DataFrame) -> pl.Series:
        """Returns their hashes."""
        hashes = rows.hash_rows()
        run = np.sort(hashes.to_numpy())
        self._runs.append(self._file.seek(0, 2) + 8 * np.append(run.searchsorted(_BUCKET_STARTS), len(run)))
        self._file.write(run.tobytes())
        return hashes

    def count(self) -> int:
        return sum(map(len, self._later_copies()))

    def hashes(self) -> pl.Series:
        """The hashes that have been added more than once."""
        return pl.Series(np.concatenate([np.unique(each) for each in self._later_copies()]))

    def _later_copies(self) -> Iterator[NDArray[np.uint64]]:
        step = max(_BUCKETS * 8 * _AT_ONCE // max(self._file.seek(0, 2), 1), 1)
        for first in range(0, _BUCKETS, step):
            parts = (self._read(run[first], run[min(first + step, _BUCKETS)]) for run in self._runs)
            hashes = np.sort(np.frombuffer(b"".join(parts), np.uint64))
            yield hashes[1:][hashes[1:] == hashes[:-1]]

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)
