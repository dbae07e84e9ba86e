"""A Bloom filter: a set of keys in 16 MB, which may take a new key for a known one, but never the reverse."""

from __future__ import annotations

import numpy as np
import polars as pl

#: With three bits for each key, it is wrong about 1 in 100 when it has 8 million, and 1 in 3 with 50 million.
_WORDS = 2**22


class KeyFilter:
    def __init__(self) -> None:
        self._words = np.zeros(_WORDS, np.uint32)

    def add(self, keys: pl.Series) -> pl.Series:
        """Add the keys. Returns True for each that has certainly not been seen before."""
        hashes = keys.hash()
        word, spread = (
            (hashes % _WORDS).to_numpy().astype(np.intp),
            (hashes // _WORDS).to_numpy().astype(np.uint32),
        )
        one = np.uint32(1)
        bits = one << (spread & 31) | one << (spread >> 5 & 31) | one << (spread >> 10 & 31)
        is_new = pl.Series(self._words[word] & bits != bits)
        np.bitwise_or.at(self._words, word, bits)
        return is_new & hashes.is_first_distinct()
