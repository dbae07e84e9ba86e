"""Frames to Parquet files of a sensible size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow as pa

from etl_pipeline import limits
from etl_pipeline.store.disk import disk

_LEAST_GROUP, _MOST_GROUP = 20_000, 250_000


def write(frames: Iterator[pl.DataFrame], folder: Path, stem: str, partitions: Sequence[str] = ()) -> None:
    """Into Hive partitions under `folder`. With no rows, it writes nothing."""
    import pyarrow.dataset  # It imports pandas, which a run with nothing to write is spared.

    frames = (frame for frame in frames if frame.height)
    if (first := next(frames, None)) is None:
        return
    most = max(int(limits.LAKE_FILE_BYTES * first.height / first.estimated_size()), 1)
    tables = (frame.to_arrow(compat_level=pl.CompatLevel.oldest()) for frame in chain([first], frames))
    batches = chain.from_iterable(table.to_batches() for table in tables)
    schema = first.clear().to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    with disk():
        pyarrow.dataset.write_dataset(
            pa.RecordBatchReader.from_batches(schema, batches),
            folder,
            format="parquet",
            partitioning=list(partitions) or None,
            partitioning_flavor="hive" if partitions else None,
            basename_template=f"{stem}-{{i}}.parquet",
            existing_data_behavior="overwrite_or_ignore",
            max_partitions=12 * 10_000,
            max_open_files=200,
            max_rows_per_file=most,
            min_rows_per_group=min(_LEAST_GROUP, most),
            max_rows_per_group=min(_MOST_GROUP, most),
        )
