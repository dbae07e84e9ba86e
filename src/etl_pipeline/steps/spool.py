"""Chunks kept between two steps."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import polars as pl
import pyarrow.ipc

from etl_pipeline.config import Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.model.errors import TransientError
from etl_pipeline.steps.job import Job
from etl_pipeline.storage import Store


class Spool:
    """Those of a source with a mask are encrypted."""

    def __init__(self, store: Store, folder: str, source: Source | None, chunks: int = 0) -> None:
        self._store, self._folder, self._secret = (
            store,
            folder,
            Secret() if source and source.is_sealed else None,
        )
        self.chunks = chunks

    @classmethod
    def on_disk(cls, folder: Path, source: Source) -> Spool:
        return cls(Store.on_disk(folder.parent), folder.name, source)

    @classmethod
    @contextmanager
    def temporary(cls, job: Job) -> Iterator[Spool]:
        """In the job's work area, so that it is swept away even if the process is killed."""
        folder = job.scratch / uuid4().hex
        try:
            yield cls.on_disk(folder, job.source)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def add(self, chunk: pl.DataFrame) -> None:
        content = chunk.write_ipc(None, compression="lz4").getvalue()
        self._store.put(self._name(self.chunks), self._secret.seal(content) if self._secret else content)
        self.chunks += 1

    def read(self, which: slice = slice(None)) -> Iterator[pl.DataFrame]:
        for name in map(self._name, range(self.chunks)[which]):
            if (content := self._store.get(name)) is None:
                raise TransientError(f"{self._store.locate(name)} is gone from the work area.")
            clear = self._secret.unseal(content) if self._secret else content
            # Twice as fast as Polars' own reader.
            yield pl.DataFrame(pyarrow.ipc.open_file(clear).read_all())

    def _name(self, number: int) -> str:
        return f"{self._folder}/{number:08}.arrow"
