"""dlt at its fastest: Arrow in, Parquet between its steps, ADBC out. It validates nothing."""

import os
import sys
from collections.abc import Iterator

import dlt
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

TYPES = {"amount": pa.decimal128(18, 2), "occurred_at": pa.timestamp("us", "UTC")}


@dlt.resource(primary_key="transaction_id", write_disposition={"disposition": "merge", "strategy": "upsert"})
def transactions(path: str) -> Iterator[pa.RecordBatch]:
    if path.endswith(".parquet"):
        yield from pyarrow.parquet.ParquetFile(path).iter_batches(200_000)
        return
    yield from pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=2**24),
        convert_options=pyarrow.csv.ConvertOptions(column_types=TYPES),
    )


destination = dlt.destinations.postgres(os.environ["BENCHMARK_URL"])
pipeline = dlt.pipeline("benchmark", pipelines_dir="dlt", destination=destination, dataset_name="public")
pipeline.run(transactions(sys.argv[1]), loader_file_format="parquet")
