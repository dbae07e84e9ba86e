"""Computed columns. Integers and decimals are worked as exact fractions, so nothing is rounded unasked."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce

import polars as pl

from etl_pipeline.config import ColumnType
from etl_pipeline.config.formula import Call, Formula, columns_in
from etl_pipeline.model.rows import dtype

_OF_A_TIME = {"date": "date", "text": "zone"}  # The one function that gives each of these types.
_LARGEST = 8e37  # Under half of what 128 bits hold, so that a sum of two cannot wrap round either.


@dataclass(frozen=True)
class _Fraction:
    """`top / bottom / 10**scale`, with `bottom` positive. Null marks a missing input or a failure."""

    top: pl.Series
    scale: int = 0
    bottom: pl.Series | None = None

    def __add__(self, other: _Fraction) -> _Fraction:
        scale = max(self.scale, other.scale)
        mine = _product(self.top, 10 ** (scale - self.scale), other.bottom)
        theirs = _product(other.top, 10 ** (scale - other.scale), self.bottom)
        bottom = other.bottom if self.bottom is None else _product(self.bottom, other.bottom)
        return _Fraction(
            _guard(mine + theirs, mine.cast(pl.Float64) + theirs.cast(pl.Float64)), scale, bottom
        )

    def __sub__(self, other: _Fraction) -> _Fraction:
        return self + _Fraction(_product(other.top, -1), other.scale, other.bottom)

    def __mul__(self, other: _Fraction) -> _Fraction:
        bottom = other.bottom if self.bottom is None else _product(self.bottom, other.bottom)
        return _Fraction(_product(self.top, other.top), self.scale + other.scale, bottom)

    def __truediv__(self, other: _Fraction) -> _Fraction:
        top = _product(other.top.sign(), 10**other.scale, other.bottom)
        return self * _Fraction(top, 0, other.top.abs().set(other.top == 0, None))

    def __abs__(self) -> _Fraction:
        return _Fraction(self.top.abs(), self.scale, self.bottom)

    def at_scale(self, scale: int, *, rounded: bool = False) -> _Fraction:
        """With `scale` decimals: rounded half away from zero, or else null where that would lose digits."""
        top = _product(self.top, 10 ** max(scale - self.scale, 0))
        bottom = _product(_constant(10 ** max(self.scale - scale, 0), len(top)), self.bottom)
        whole, left = top.abs() // bottom, top.abs() % bottom
        whole = whole + (left + left >= bottom).cast(pl.Int128) if rounded else whole.set(left != 0, None)
        return _Fraction(whole * top.sign(), scale)


_OPERATORS: dict[str, Callable[..., object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "abs": abs,
}


def check(formula: Formula, result: ColumnType, types: Mapping[str, ColumnType]) -> None:
    """Raises ValueError unless the formula can give `result` from columns of these types."""
    inputs = {name: types[name] for name in columns_in(formula)}
    wanted: tuple[str, ...]
    if function := _OF_A_TIME.get(result.kind):
        if not (
            isinstance(formula, Call)
            and formula.function == function
            and isinstance(formula.arguments[0], str)
        ):
            raise ValueError(f"a {result} is computed as {function}(column).")
        wanted = ("timestamp", "date") if function == "date" else ("timestamp",)
    elif _is_of_a_time(formula):
        raise ValueError("date() needs type: date, and zone() needs type: text.")
    else:
        wanted = ("integer", "decimal", "minor_units", *["float"] * (result.kind == "float"))
    for name, column_type in inputs.items():
        if column_type.kind not in wanted:
            kinds = " or ".join(kind for kind in wanted if kind != "minor_units")
            raise ValueError(f"{name} is {column_type}, and must be {kinds}. Declare its type.")


def compute(formula: Formula, result: ColumnType, rows: pl.DataFrame, zones: Mapping[str, str]) -> pl.Series:
    """The formula's value for each row, or null where an input is missing or the result does not fit."""
    if result.kind == "date":
        [name] = columns_in(formula)
        return (rows[name].dt.convert_time_zone(zones[name]) if name in zones else rows[name]).dt.date()
    if result.kind == "float":
        floats = rows.with_columns(_=_approximately(formula))["_"]
        return floats.set(~floats.is_finite(), None)
    digits = _exactly(formula, rows).at_scale(result.scale).top
    if result.kind == "integer":
        return digits.cast(pl.Int64, strict=False)
    unit = pl.Series([Decimal(1).scaleb(-result.scale)], dtype=pl.Decimal(38, result.scale))
    digits = digits.set(digits.abs().cast(pl.Float64) >= 10.0 ** (38 - result.scale), None)
    return (digits.cast(pl.Decimal(38, 0)) * unit).cast(dtype(result), strict=False)


def has_inputs(formula: Formula) -> pl.Expr:
    """True for the rows in which the formula lacks no value that it needs."""
    if isinstance(formula, Call):
        either = pl.any_horizontal if formula.function == "coalesce" else pl.all_horizontal
        return either(has_inputs(argument) for argument in formula.arguments)
    return pl.col(formula).is_not_null() if isinstance(formula, str) else pl.lit(True)


def _exactly(formula: Formula, rows: pl.DataFrame) -> _Fraction:
    if isinstance(formula, str):
        column = rows[formula]
        return _Fraction(column.to_physical().cast(pl.Int128), getattr(column.dtype, "scale", 0))
    if isinstance(formula, Decimal):
        whole, _, fraction = f"{formula:f}".partition(".")
        return _Fraction(_constant(int(whole + fraction), rows.height), len(fraction))
    first, *others = formula.arguments
    if formula.function == "round":
        return _exactly(first, rows).at_scale(int(str(others[0])) if others else 0, rounded=True)
    values = [_exactly(argument, rows) for argument in formula.arguments]
    if formula.function == "coalesce":
        return _choose(rows.with_columns(_=has_inputs(first))["_"], *values)
    result = _OPERATORS[formula.function](*values)
    assert isinstance(result, _Fraction)
    return result


def _approximately(formula: Formula) -> pl.Expr:
    if not isinstance(formula, Call):
        return (pl.col(formula) if isinstance(formula, str) else pl.lit(float(formula))).cast(pl.Float64)
    values = [_approximately(argument) for argument in formula.arguments]
    if formula.function == "round":
        digits = int(str(formula.arguments[1])) if len(values) > 1 else 0
        return values[0].round(digits, mode="half_away_from_zero")
    result = pl.coalesce(values) if formula.function == "coalesce" else _OPERATORS[formula.function](*values)
    assert isinstance(result, pl.Expr)
    return result


def _choose(take_first: pl.Series, first: _Fraction, second: _Fraction) -> _Fraction:
    scale, ones = max(first.scale, second.scale), _constant(1, len(take_first))
    tops = [_product(each.top, 10 ** (scale - each.scale)) for each in (first, second)]
    bottoms = [_product(ones, each.bottom) for each in (first, second)]
    return _Fraction(
        tops[0].zip_with(take_first, tops[1]), scale, bottoms[0].zip_with(take_first, bottoms[1])
    )


def _product(first: pl.Series, *factors: pl.Series | int | None) -> pl.Series:
    def multiply(left: pl.Series, factor: pl.Series | int | None) -> pl.Series:
        if factor is None or (isinstance(factor, int) and factor == 1):
            return left
        right = _constant(factor, len(left)) if isinstance(factor, int) else factor
        return _guard(left * right, left.cast(pl.Float64) * right.cast(pl.Float64))

    return reduce(multiply, factors, first)


def _guard(exact: pl.Series, estimate: pl.Series) -> pl.Series:
    """Integers wrap round in silence, so any that a float estimate shows to be too large become null."""
    return exact.set(estimate.abs() > _LARGEST, None)


def _constant(number: int, length: int) -> pl.Series:
    return pl.Series([number if abs(number) < _LARGEST else None], dtype=pl.Int128).new_from_index(0, length)


def _is_of_a_time(formula: Formula) -> bool:
    return isinstance(formula, Call) and (
        formula.function in _OF_A_TIME.values() or any(map(_is_of_a_time, formula.arguments))
    )
