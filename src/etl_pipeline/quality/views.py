"""Converts typed columns and a rule's bounds to representations that compare correctly in pandas.

Great Expectations turns every bound into a float, so a decimal is passed to it as the nearest float. Up to 15
digits that keeps both order and equality. A longer value is passed as an exact fraction.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

import pandas as pd
import polars as pl
from pydantic import TypeAdapter

from etl_pipeline.config import ColumnType
from etl_pipeline.model.batches import Column
from etl_pipeline.quality.rules import Rule, Scope

_ABOUT_TEXT = r"_regex|_lengths_|_strftime_|_dateutil_|_json_"
_SUMS = r"_sum_to_|_mean_|_median_"
_BOUNDS_ARE_VALUES = r"column_(values|min|max)_to_be_between"
_STRINGS = pd.StringDtype("pyarrow", na_value=float("nan"))  # "str" means this only from pandas 3 on.
_CONDITION_ARGUMENTS = ("row_condition", "condition_parser")


@dataclass(frozen=True)
class View:
    """How one column is shown to a rule."""

    column: str
    #: "values"; "text" for the typed value as text; "spelling" for the text that the file has;
    #: "objects" for text as Python strings, which is all that the rules about types know as "str";
    #: "microseconds" for times as numbers; "flags" for booleans that `not` works on, nulls and all;
    #: "bits" for booleans as 1 and 0, to compare.
    form: str = "values"
    #: Sums are taken in units of the last decimal, in which floats add exactly.
    scale: int = 0

    def to_pandas(self, rows: pl.DataFrame, text: pl.DataFrame | None, *, exact: bool) -> Any:
        values = rows[self.column]
        if self.form == "spelling" and text is not None and self.column in text:
            values = text[self.column].set(values.is_null(), None)
        elif self.form == "microseconds":
            return values.cast(pl.Datetime("us")).to_physical().to_numpy()
        elif self.form == "flags":
            return pd.array(values.to_numpy(), dtype="boolean")
        elif self.form == "bits":
            return values.cast(pl.Float64).to_numpy()
        elif self.form != "values":
            values = values.cast(pl.String)
        elif self.scale:
            return (values.cast(pl.Float64) * 10**self.scale).round().to_numpy()

        if values.dtype == pl.String:
            strings = pd.Series(pd.array(values.to_arrow(), dtype=_STRINGS), copy=False)
            return strings.astype(object) if self.form == "objects" else strings
        if values.dtype.is_temporal():
            return pd.DatetimeIndex(values.cast(pl.Datetime("us")).to_numpy(), tz="UTC").array
        if values.dtype.is_decimal() or values.dtype.is_integer():
            return _numbers(values, exact=exact)
        return values.to_numpy()


def views(rule: Rule, bound: Mapping[str, Column]) -> dict[str, View]:
    """A view of each column that a rule judges, under the name that the rule has for it."""
    shown = {name: View(bound[name].name) for name in rule.column_names or bound}
    for name in rule.column_names:
        column = bound[name]
        if re.search(_SUMS, rule.built_in):
            shown[name] = View(column.name, scale=sum_scale(rule, bound))
        elif column.type.kind in ("text", "json"):
            shown[name] = View(column.name, "objects" if rule.is_about_type else "values")
        elif re.search(_ABOUT_TEXT, rule.built_in):
            # An integer is matched in its canonical form, so 17850.0 is "17850". Other types have no single
            # text form, so they are matched as the file wrote them.
            shown[name] = View(
                column.name, "text" if column.type.kind in ("integer", "minor_units") else "spelling"
            )
    return shown


def arguments(rule: Rule, bound: Mapping[str, Column]) -> dict[str, Any]:
    """The rule's arguments but its condition, with bounds and sets in the representation of its column."""
    kwargs = {key: value for key, value in rule.kwargs.items() if key not in _CONDITION_ARGUMENTS}
    if not rule.built_in:
        return kwargs
    if rule.is_about_columns:
        for key in kwargs.keys() & {"column", "column_list", "column_set"}:
            named = [bound[name].name if name in bound else name for name in rule.column_names]
            kwargs[key] = named[0] if key == "column" else named
        return kwargs

    types = [bound[name].type for name in rule.column_names]
    bounds = [key for key in ("min_value", "max_value", "sum_total") if kwargs.get(key) is not None]
    if scale := sum_scale(rule, bound):
        kwargs |= {key: float(Decimal(str(kwargs[key])).scaleb(scale)) for key in bounds}
    elif re.search(_BOUNDS_ARE_VALUES, rule.built_in) and types[0].kind != "text":
        kwargs |= {key: as_column_type(kwargs[key], types[0]) for key in bounds}
    if kwargs.get("value_set"):
        kwargs["value_set"] = [as_column_type(value, types[0]) for value in kwargs["value_set"]]
    if kwargs.get("value_pairs_set"):
        kwargs["value_pairs_set"] = [
            tuple(map(as_column_type, pair, types)) for pair in kwargs["value_pairs_set"]
        ]
    return kwargs


def sum_scale(rule: Rule, bound: Mapping[str, Column]) -> int:
    if not re.search(_SUMS, rule.built_in) or any(
        bound[name].type.kind == "float" for name in rule.column_names
    ):
        return 0
    return max(bound[name].type.scale for name in rule.column_names)


def needs_exact_numbers(rule: Rule) -> bool:
    """Statistics are worked in floats; comparisons of single values must be exact."""
    is_statistic = rule.scope is Scope.BATCH or re.search(r"_z_scores_|_outliers", rule.built_in)
    return bool(rule.built_in) and not is_statistic


def _numbers(values: pl.Series, *, exact: bool) -> Any:
    digits = values.to_physical().cast(pl.Float64).abs()
    if exact and (digits >= 1e15).any():
        # Slow, and only for a chunk that holds a number of more than 15 digits.
        return pd.array([_exact_number(value) for value in values], dtype=object)
    return (values.cast(pl.Float64) if values.dtype.is_decimal() else values).to_numpy()


def _exact_number(value: int | Decimal | None) -> int | float | Fraction:
    if value is None:
        return float("nan")
    if isinstance(value, int):
        return value
    return float(value) if Decimal(repr(float(value))) == value else Fraction(value)


def as_column_type(value: Any, column_type: ColumnType) -> Any:
    """A value from a suite as its column would hold it. Raises ValueError if it cannot be."""
    if value is None:
        return None
    if column_type.is_time:
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if column_type.is_number and isinstance(value, str):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if column_type.kind == "boolean" and isinstance(value, str):
        return TypeAdapter(bool).validate_python(value)
    if column_type.kind == "text":
        return str(value).lower() if isinstance(value, bool) else str(value)
    return value
