"""The children inside JSON records, as records of their own."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config.child import POSITION
from etl_pipeline.formats import json_text
from etl_pipeline.model.names import fold


def member_values(records: pl.Series, path: str) -> pl.DataFrame:
    """The `row` and `value` of each valid record that has the key `path`, such as lines or order.lines."""
    valid = records.to_frame("value").with_row_index("row").filter(json_text.fault_of(records).is_null())
    top = json_text.members(valid)
    outer = top.filter(pl.col("value").str.starts_with("{"), pl.lit("." in path))
    found = pl.concat([top, json_text.nested_members(outer)])
    return found.filter(
        pl.col("key").is_in([key for key in found["key"].unique() if fold(key) == fold(path)])
    )


def child_records(values: pl.DataFrame, links: pl.Series, *, is_numbered: bool) -> pl.Series:
    """One JSON record for each element of each `value`. It starts with its parent's key, from `links`.

    A value that is not an array counts as one element. An element that is not an object is wrapped in one,
    under the key `value`.
    """
    value = pl.col("value")
    arrays = values.filter(~value.str.contains(r"^(null|\{\s*\})$")).with_columns(
        pl.when(value.str.starts_with("[")).then(value).otherwise("[" + value + "]").alias("value")
    )
    found = json_text.elements_of(arrays)
    number = (
        pl.format(f',"{POSITION}":{{}}', pl.int_range(1, pl.len() + 1).over("row"))
        if is_numbered
        else pl.lit("")
    )
    rest = (
        pl.when(value.str.contains(r"^\{\s*\}$"))
        .then(pl.lit("}"))
        .when(value.str.starts_with("{"))
        .then("," + value.str.slice(1))
        .otherwise(',"value":' + value + "}")
    )
    return found.select("{" + pl.lit(links.gather(found["row"])) + number + rest).to_series()
