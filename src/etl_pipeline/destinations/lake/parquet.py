"""Frames to Parquet files of a sensible size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import polars as pl
import pyarrow.parquet

from etl_pipeline.destinations.table import rebatch, to_arrow
from etl_pipeline.model import limits
from etl_pipeline.storage.disk import disk

_BUFFER_BYTES = 32 * limits.MIB
_MAX_OPEN_FILES = 200


def write(frames: Iterator[pl.DataFrame], folder: Path, stem: str, partitions: Sequence[str] = ()) -> None:
    """Into Hive partitions under `folder`. With no rows, it writes nothing.

    pyarrow's dataset writer would do the same, but reads up to 8 million rows ahead of what it has written.
    """
    numbers, files = count(), dict[Path, _File]()
    with disk():
        try:
            # Small frames are joined, so that the row groups have a useful size.
            for rows in rebatch(frames, min(_BUFFER_BYTES, limits.LAKE_FILE_BYTES)):
                parts = (
                    rows.partition_by(partitions, include_key=False, as_dict=True)
                    if partitions
                    else {(): rows}
                )
                for values, part in parts.items():
                    named = zip(partitions, values, strict=True)
                    directory = folder.joinpath(
                        *(f"{name}={value or '__HIVE_DEFAULT_PARTITION__'}" for name, value in named)
                    )
                    file = files.pop(directory, None) or _File(
                        directory / f"{stem}-{next(numbers)}.parquet", part
                    )
                    if file.add(part):
                        files[directory] = file
                    if len(files) > _MAX_OPEN_FILES:
                        files.pop(next(iter(files))).close()
        finally:
            for file in files.values():
                file.close()


class _File:
    def __init__(self, path: Path, like: pl.DataFrame) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        schema = to_arrow(like.clear()).schema
        self._writer, self._bytes_left = pyarrow.parquet.ParquetWriter(path, schema), limits.LAKE_FILE_BYTES

    def add(self, rows: pl.DataFrame) -> bool:
        """Write the rows. Returns False if the file is now full, and has been closed."""
        self._writer.write_table(table := to_arrow(rows))
        self._bytes_left -= table.nbytes
        if self._bytes_left <= 0:
            self.close()
        return self._bytes_left > 0

    def close(self) -> None:
        self._writer.close()
