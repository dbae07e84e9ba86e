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

_TIME_FUNCTIONS = {"date": "date", "text": "zone"}  # The one function that gives each of these types.
_MAX_MAGNITUDE = 8e37  # Under half of what 128 bits hold, so that a sum of two cannot wrap round either.


@dataclass(frozen=True)
class _Fraction:
    """The value `numerator / denominator / 10**scale`, where `denominator` is positive.

    Null marks a missing input, an overflow or a division by zero.
    """

    numerator: pl.Series
    scale: int = 0
    denominator: pl.Series | None = None

    def __add__(self, other: _Fraction) -> _Fraction:
        scale = max(self.scale, other.scale)
        left = _product(self.numerator, 10 ** (scale - self.scale), other.denominator)
        right = _product(other.numerator, 10 ** (scale - other.scale), self.denominator)
        denominator = (
            other.denominator if self.denominator is None else _product(self.denominator, other.denominator)
        )
        return _Fraction(
            _null_on_overflow(left + right, left.cast(pl.Float64) + right.cast(pl.Float64)),
            scale,
            denominator,
        )

    def __sub__(self, other: _Fraction) -> _Fraction:
        return self + _Fraction(_product(other.numerator, -1), other.scale, other.denominator)

    def __mul__(self, other: _Fraction) -> _Fraction:
        denominator = (
            other.denominator if self.denominator is None else _product(self.denominator, other.denominator)
        )
        return _Fraction(_product(self.numerator, other.numerator), self.scale + other.scale, denominator)

    def __truediv__(self, other: _Fraction) -> _Fraction:
        numerator = _product(other.numerator.sign(), 10**other.scale, other.denominator)
        return self * _Fraction(numerator, 0, other.numerator.abs().set(other.numerator == 0, None))

    def __abs__(self) -> _Fraction:
        return _Fraction(self.numerator.abs(), self.scale, self.denominator)

    def at_scale(self, scale: int, *, rounded: bool = False) -> _Fraction:
        """With `scale` decimals: rounded half away from zero, or else null where that would lose digits."""
        numerator = _product(self.numerator, 10 ** max(scale - self.scale, 0))
        denominator = _product(_constant(10 ** max(self.scale - scale, 0), len(numerator)), self.denominator)
        whole, remainder = numerator.abs() // denominator, numerator.abs() % denominator
        whole = (
            whole + (remainder + remainder >= denominator).cast(pl.Int128)
            if rounded
            else whole.set(remainder != 0, None)
        )
        return _Fraction(whole * numerator.sign(), scale)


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
    if function := _TIME_FUNCTIONS.get(result.kind):
        if not (
            isinstance(formula, Call)
            and formula.function == function
            and isinstance(formula.arguments[0], str)
        ):
            raise ValueError(f"a {result} is computed as {function}(column).")
        wanted = ("timestamp", "date") if function == "date" else ("timestamp",)
    elif _uses_time_function(formula):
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
        floats = rows.with_columns(_=_evaluate_as_float(formula))["_"]
        return floats.set(~floats.is_finite(), None)
    digits = _evaluate_exactly(formula, rows).at_scale(result.scale).numerator
    if result.kind == "integer":
        return digits.cast(pl.Int64, strict=False)
    unit = pl.Series([Decimal(1).scaleb(-result.scale)], dtype=pl.Decimal(38, result.scale))
    digits = digits.set(digits.abs().cast(pl.Float64) >= 10.0 ** (38 - result.scale), None)
    return (digits.cast(pl.Decimal(38, 0)) * unit).cast(dtype(result), strict=False)


def has_inputs(formula: Formula) -> pl.Expr:
    """True for the rows that have every input that the formula needs."""
    if isinstance(formula, Call):
        either = pl.any_horizontal if formula.function == "coalesce" else pl.all_horizontal
        return either(has_inputs(argument) for argument in formula.arguments)
    return pl.col(formula).is_not_null() if isinstance(formula, str) else pl.lit(True)


def _evaluate_exactly(formula: Formula, rows: pl.DataFrame) -> _Fraction:
    if isinstance(formula, str):
        column = rows[formula]
        return _Fraction(column.to_physical().cast(pl.Int128), getattr(column.dtype, "scale", 0))
    if isinstance(formula, Decimal):
        whole, _, fraction = f"{formula:f}".partition(".")
        return _Fraction(_constant(int(whole + fraction), rows.height), len(fraction))
    first, *others = formula.arguments
    if formula.function == "round":
        return _evaluate_exactly(first, rows).at_scale(int(str(others[0])) if others else 0, rounded=True)
    values = [_evaluate_exactly(argument, rows) for argument in formula.arguments]
    if formula.function == "coalesce":
        return _choose(rows.with_columns(_=has_inputs(first))["_"], *values)
    result = _OPERATORS[formula.function](*values)
    assert isinstance(result, _Fraction)
    return result


def _evaluate_as_float(formula: Formula) -> pl.Expr:
    if not isinstance(formula, Call):
        return (pl.col(formula) if isinstance(formula, str) else pl.lit(float(formula))).cast(pl.Float64)
    values = [_evaluate_as_float(argument) for argument in formula.arguments]
    if formula.function == "round":
        digits = int(str(formula.arguments[1])) if len(values) > 1 else 0
        return values[0].round(digits, mode="half_away_from_zero")
    result = pl.coalesce(values) if formula.function == "coalesce" else _OPERATORS[formula.function](*values)
    assert isinstance(result, pl.Expr)
    return result


def _choose(take_first: pl.Series, first: _Fraction, second: _Fraction) -> _Fraction:
    scale, ones = max(first.scale, second.scale), _constant(1, len(take_first))
    numerators = [_product(each.numerator, 10 ** (scale - each.scale)) for each in (first, second)]
    denominators = [_product(ones, each.denominator) for each in (first, second)]
    return _Fraction(
        numerators[0].zip_with(take_first, numerators[1]),
        scale,
        denominators[0].zip_with(take_first, denominators[1]),
    )


def _product(first: pl.Series, *factors: pl.Series | int | None) -> pl.Series:
    def multiply(left: pl.Series, factor: pl.Series | int | None) -> pl.Series:
        if factor is None or (isinstance(factor, int) and factor == 1):
            return left
        right = _constant(factor, len(left)) if isinstance(factor, int) else factor
        return _null_on_overflow(left * right, left.cast(pl.Float64) * right.cast(pl.Float64))

    return reduce(multiply, factors, first)


def _null_on_overflow(exact: pl.Series, estimate: pl.Series) -> pl.Series:
    """Int128 overflows silently, so set to null each value whose float estimate is too large."""
    return exact.set(estimate.abs() > _MAX_MAGNITUDE, None)


def _constant(number: int, length: int) -> pl.Series:
    return pl.Series([number if abs(number) < _MAX_MAGNITUDE else None], dtype=pl.Int128).new_from_index(
        0, length
    )


def _uses_time_function(formula: Formula) -> bool:
    return isinstance(formula, Call) and (
        formula.function in _TIME_FUNCTIONS.values() or any(map(_uses_time_function, formula.arguments))
    )
