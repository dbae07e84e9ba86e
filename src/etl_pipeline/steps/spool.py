"""Chunks kept on disk between two steps."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import polars as pl


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._added = 0

    def add(self, chunk: pl.DataFrame) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        chunk.write_ipc(self._folder / f"{self._added:08}.arrow", compression="lz4")
        self._added += 1

    def read(self) -> Iterator[pl.DataFrame]:
        for file in sorted(self._folder.glob("*.arrow")):
            yield pl.read_ipc(file.read_bytes())
