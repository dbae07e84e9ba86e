"""Chunks kept on disk between two steps."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.secret import Secret


class Spool:
    """Those of a source with a mask are encrypted."""

    def __init__(self, folder: Path, source: Source) -> None:
        self._folder, self._secret = folder, Secret() if source.masks else None
        self._added = 0

    def add(self, chunk: pl.DataFrame) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        content = chunk.write_ipc(None, compression="lz4").getvalue()
        file = self._folder / f"{self._added:08}.arrow"
        file.write_bytes(self._secret.seal(content) if self._secret else content)
        self._added += 1

    def read(self) -> Iterator[pl.DataFrame]:
        for file in sorted(self._folder.glob("*.arrow")):
            yield pl.read_ipc(self._secret.unseal(file.read_bytes()) if self._secret else file.read_bytes())
