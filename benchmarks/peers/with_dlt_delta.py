"""dlt appending Arrow batches to a Delta table. It validates nothing, and has no key."""

import sys
from collections.abc import Iterator
from pathlib import Path

import dlt
import pyarrow as pa
import pyarrow.csv

TYPES = {"amount": pa.decimal128(18, 2), "occurred_at": pa.timestamp("us", "UTC")}


@dlt.resource(write_disposition="append", table_format="delta")
def transactions(path: str) -> Iterator[pa.RecordBatch]:
    yield from pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=2**24),
        convert_options=pyarrow.csv.ConvertOptions(column_types=TYPES),
    )


destination = dlt.destinations.filesystem(Path("delta").absolute().as_uri())
pipeline = dlt.pipeline("benchmark", pipelines_dir="dlt", destination=destination, dataset_name="public")
pipeline.run(transactions(sys.argv[1]), loader_file_format="parquet")
