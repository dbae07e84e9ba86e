"""The usual script: pandas reads, Great Expectations validates, and execute_values upserts."""

import os
import sys

import great_expectations as gx
import pandas as pd
import psycopg2
from great_expectations import expectations as rules
from psycopg2.extras import execute_values

frame = pd.read_csv(sys.argv[1])
context = gx.get_context(mode="ephemeral")
asset = context.data_sources.add_pandas("pandas").add_dataframe_asset("transactions")
batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame})
required = ["transaction_id", "customer_id", "amount", "occurred_at"]
expectations = [
    *(rules.ExpectColumnValuesToNotBeNull(column=name) for name in required),
    rules.ExpectColumnValuesToBeBetween(column="quantity", min_value=1, max_value=1000),
    rules.ExpectColumnValuesToBeInSet(column="currency", value_set=["EUR", "USD", "GBP", "CHF", "SEK"]),
    rules.ExpectColumnValuesToBeInSet(column="status", value_set=["settled", "pending", "refunded"]),
    rules.ExpectColumnValuesToMatchRegex(column="customer_id", regex="^C[0-9]{6}$"),
]
if not batch.validate(gx.ExpectationSuite("transactions", expectations=expectations)).success:
    sys.exit("The clean file failed its suite.")

changes = ", ".join(f"{name} = excluded.{name}" for name in frame.columns[1:])
upsert = f"insert into transactions values %s on conflict (transaction_id) do update set {changes}"
with psycopg2.connect(os.environ["BENCHMARK_URL"]) as connection, connection.cursor() as cursor:
    execute_values(cursor, upsert, frame.itertuples(index=False, name=None), page_size=10_000)
