"""Frames to Parquet files of a sensible size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import polars as pl
import pyarrow.parquet

from etl_pipeline.model import limits
from etl_pipeline.storage.disk import disk

_HELD_BYTES = 32 * limits.MIB
_OPEN_FILES = 200


def write(frames: Iterator[pl.DataFrame], folder: Path, stem: str, partitions: Sequence[str] = ()) -> None:
    """Into Hive partitions under `folder`. With no rows, it writes nothing.

    pyarrow's dataset writer would do the same, but reads up to 8 million rows ahead of what it has written.
    """
    numbers, files = count(), dict[Path, _File]()
    with disk():
        try:
            for rows in _gathered(frames):
                parts = (
                    rows.partition_by(partitions, include_key=False, as_dict=True)
                    if partitions
                    else {(): rows}
                )
                for values, part in parts.items():
                    named = zip(partitions, values, strict=True)
                    place = folder.joinpath(
                        *(f"{name}={value or '__HIVE_DEFAULT_PARTITION__'}" for name, value in named)
                    )
                    file = files.pop(place, None) or _File(place / f"{stem}-{next(numbers)}.parquet", part)
                    if file.add(part):
                        files[place] = file
                    if len(files) > _OPEN_FILES:
                        files.pop(next(iter(files))).close()
        finally:
            for file in files.values():
                file.close()


class _File:
    def __init__(self, path: Path, like: pl.DataFrame) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        schema = like.clear().to_arrow(compat_level=pl.CompatLevel.oldest()).schema
        self._writer, self._room = pyarrow.parquet.ParquetWriter(path, schema), limits.LAKE_FILE_BYTES

    def add(self, rows: pl.DataFrame) -> bool:
        """False if that has filled the file, which is then closed."""
        self._writer.write_table(table := rows.to_arrow(compat_level=pl.CompatLevel.oldest()))
        self._room -= table.nbytes
        if self._room <= 0:
            self.close()
        return self._room > 0

    def close(self) -> None:
        self._writer.close()


def _gathered(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Several at a time, so that each partition's share makes a row group that is worth one."""
    held: list[pl.DataFrame] = []
    for frame in (frame for frame in frames if frame.height):
        held.append(frame)
        if sum(each.estimated_size() for each in held) >= min(_HELD_BYTES, limits.LAKE_FILE_BYTES):
            yield pl.concat(held)
            held = []
    if held:
        yield pl.concat(held)
