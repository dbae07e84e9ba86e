"""Destinations on disk, each read back by its own library and none of the product's code."""

import re
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import duckdb
import pyarrow
from pyiceberg.catalog import load_catalog

from tests.project import ROOT

DESTINATIONS = {
    "delta": {"type": "delta", "path": "delta"},
    "iceberg": {
        "type": "iceberg",
        "schema": "raw",
        "catalog": {"type": "sql", "uri": "sqlite:///catalog.db", "warehouse": "iceberg"},
    },
    "duckdb": {"type": "duckdb", "path": "local.duckdb", "schema": "raw"},
}
KINDS = ["lake", *DESTINATIONS]
LAKE_QUERY = re.search(r"```sql\n(.*?);?\s*```", (ROOT / "docs/reference/lake.md").read_text(), re.S)[1]
#: A row that is only seen again gets these anew in the target, and in no destination.
SIGHTING = {"_source_file", "_source_line", "_extracted_at", "_pipeline_run_id", "_source_date"}


def send_to(project, kind):
    if kind == "lake":
        return project.configure(lake="lake")
    return project.with_sections(destinations={"there": DESTINATIONS[kind]})


def lake_query(project):
    """The live rows: by the query in docs/reference/lake.md where there is a key, and else all the rows."""
    query = LAKE_QUERY.replace("lake/processed/transactions", f"{project.root}/lake/processed/feed")
    if not (key := project.settings.get("key")):
        return query.partition("qualify")[0]
    query = query.replace(
        "partition by id", f"partition by {key if isinstance(key, str) else ', '.join(key)}"
    )
    return query if project.settings.get("deletes") else query.replace(" and not _is_delete", "")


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
    is_lake = kind == "lake"
    file = ":memory:" if is_lake else project.root / "local.duckdb"
    with closing(duckdb.connect(file, read_only=not is_lake)) as connection:
        connection.execute("set timezone = 'UTC'")
        return connection.sql(
            lake_query(project) if is_lake else f'select * from raw."{table}"'
        ).to_arrow_table()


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
