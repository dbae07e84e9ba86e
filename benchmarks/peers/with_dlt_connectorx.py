"""dlt copying a PostgreSQL table: connectorx in, Parquet between its steps, ADBC out. It has no key."""

import os
import sys

import dlt
from dlt.sources.sql_database import sql_table

url = os.environ["BENCHMARK_URL"]
table = sql_table(
    url.replace("postgresql:", "postgresql+psycopg2:"),
    sys.argv[1],
    "upstream",
    backend="connectorx",
    backend_kwargs={"conn": url},
)
destination = dlt.destinations.postgres(url)
pipeline = dlt.pipeline("benchmark", pipelines_dir="dlt", destination=destination, dataset_name="public")
pipeline.run(table, table_name="transactions", loader_file_format="parquet")
