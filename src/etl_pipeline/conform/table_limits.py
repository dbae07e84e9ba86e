"""The values that a column of an adopted table would cut, round or refuse."""

from __future__ import annotations

import polars as pl

from etl_pipeline.conform.values import convert
from etl_pipeline.model.batches import Column
from etl_pipeline.model.types import INTEGER


def find_misfits(values: pl.Series, column: Column) -> pl.Series:
    """True for each value that the adopted column cannot hold exactly. `values` are of `column.type`."""
    table, own = column.adopted, INTEGER if column.type.kind == "minor_units" else column.type
    assert table
    misfits = pl.repeat(False, len(values), eager=True)
    are_alike = (own.is_number and table.type.is_number) or (own.is_time and table.type.is_time)
    if own != table.type and are_alike:
        values, misfits = convert(values, own, table.type)
    if table.max_length is not None:
        misfits |= values.str.len_chars() > table.max_length
    if table.bits and values.dtype.is_integer():
        misfits |= ~values.is_between(-(2 ** (table.bits - 1)), 2 ** (table.bits - 1) - 1)
    elif table.bits:  # Compared through text: no float is exactly 0.1, yet a 32-bit one prints as 0.1.
        misfits |= values.cast(pl.Float32).cast(pl.String).cast(pl.Float64) != values
    if table.second_decimals is not None and isinstance(values.dtype, pl.Datetime):
        misfits |= values.dt.microsecond() % 10 ** (6 - table.second_decimals) != 0
    if table.labels is not None:
        misfits |= ~values.is_in(table.labels)
    if table.pattern:
        misfits |= ~values.str.contains(table.pattern)
    return misfits.fill_null(False)
