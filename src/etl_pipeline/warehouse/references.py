"""Finding the values of a column that its parent lacks."""

from __future__ import annotations

import re
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.config.pipeline import Parent
from etl_pipeline.model.errors import BatchError, did_you_mean
from etl_pipeline.model.rejects import Selection
from etl_pipeline.warehouse.database import Database, Shape
from etl_pipeline.warehouse.search import Search

_ASKED = "_asked_values"
_NUMBER = r"bigint|int|smallint|numeric|real|double"


def orphans_in(database: Database, table: str, column: str, parent: Parent) -> list[tuple[Any, int]]:
    """Each value with no parent, and how many live rows have it."""
    columns = database.columns(table)
    link = link_to(database, columns[column], parent)
    return database.query("table.orphans", table=table, column=column, columns=columns, **link)


def lack_parents(database: Database, values: pl.Series, column_type: ColumnType, parent: Parent) -> pl.Series:
    """Those of the values that the parent lacks."""
    asked = values.drop_nulls().unique().to_frame("value").with_row_index("position")
    if not asked.height:
        return asked["value"]
    columns = {"position": ColumnType("integer"), "value": column_type}
    types = database.sql_types(columns)
    database.create(_ASKED, Shape(types), temporary=True)
    database.copy(_ASKED, database.encode(asked.cast({"position": pl.Int64}), columns))
    database.analyze(_ASKED, ["value"])
    found = database.query("table.unmatched", table=_ASKED, **link_to(database, types["value"], parent))
    database.execute("table.drop", table=_ASKED)
    return asked["value"].gather([position for (position,) in found])


def with_parents(search: Search, orphans: Selection, table: str, column: str, parent: Parent) -> list[int]:
    """The ids of those that were first found to lack this parent, which now has their value."""
    database = search.database
    if not (sql_type := database.columns(table).get(column)):
        return []
    link = link_to(database, sql_type, parent) | search.shape(orphans)
    return [found for (found,) in database.query("rejects.with_parent", column=column, type=sql_type, **link)]


def link_to(database: Database, sql_type: str, parent: Parent) -> dict[str, Any]:
    """What a statement needs to join values of this type to the parent. Raises `BatchError` if it is gone."""
    columns = {name.lower(): kind for name, kind in database.columns(parent.table).items()}
    if parent.column not in columns:
        raise BatchError(
            f"the parent {parent.table}.{parent.column} does not exist.{did_you_mean(parent.column, columns)}"
        )
    other = columns[parent.column]
    as_text = sql_type != other and not (re.match(_NUMBER, sql_type) and re.match(_NUMBER, other))
    return {"parent": parent, "parent_columns": columns, "as_text": as_text}
