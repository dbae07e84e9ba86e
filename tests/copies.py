"""Destinations on disk, each read back by its own library and none of the product's code."""

from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import duckdb
import pyarrow
from pyiceberg.catalog import load_catalog

DESTINATIONS = {
    "delta": {"type": "delta", "path": "delta"},
    "iceberg": {
        "type": "iceberg",
        "schema": "raw",
        "catalog": {"type": "sql", "uri": "sqlite:///catalog.db", "warehouse": "iceberg"},
    },
    "duckdb": {"type": "duckdb", "path": "local.duckdb", "schema": "raw"},
}
#: A row that is only seen again gets these anew in the target, and in no destination.
SIGHTING = {"_source_file", "_source_line", "_extracted_at", "_pipeline_run_id", "_source_date"}


def catalog_of(project):
    return closing(
        load_catalog(
            "default",
            type="sql",
            uri=f"sqlite:///{project.root}/catalog.db",
            warehouse=f"file://{project.root}/iceberg",
        )
    )


def read_copy(project, kind, table="t"):
    if kind == "delta":
        stored = deltalake.DeltaTable(project.root / "delta" / table)
        return pyarrow.table(
            deltalake.QueryBuilder().register("t", stored).execute("select * from t").read_all()
        )
    if kind == "iceberg":
        with catalog_of(project) as catalog:
            return catalog.load_table(("raw", table)).scan().to_arrow()
    with closing(duckdb.connect(project.root / "local.duckdb", read_only=True)) as connection:
        connection.execute("set timezone = 'UTC'")
        return connection.sql(f'select * from raw."{table}"').to_arrow_table()


def rows_in(project, kind, columns, table="t"):
    return sorted(
        (
            tuple(row[name] for name in columns.split(", "))
            for row in read_copy(project, kind, table).to_pylist()
        ),
        key=repr,
    )


def assert_copied(project, kind, table="t"):
    names = [name for name in project.columns(table) if name not in SIGHTING]
    stored = project.sql(f"select {', '.join(f'{chr(34)}{name}{chr(34)}' for name in names)} from {table}")
    copied = rows_in(project, kind, ", ".join(names), table)
    assert Counter(map(_plain, copied)) == Counter(map(_plain, stored)), (names, copied, stored)


def _plain(row):
    def plain(value):
        if isinstance(value, datetime):
            return str(value.astimezone(UTC))
        return (
            Decimal(repr(value))
            if isinstance(value, float)
            else str(value)
            if isinstance(value, date)
            else value
        )

    return tuple(map(plain, row))
