"""Amounts of money as whole numbers of their currency's minor unit."""

from __future__ import annotations

from collections.abc import Collection

import polars as pl
from iso4217 import Currency

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.conform.numbers import to_number, without_exponent
from etl_pipeline.model.errors import BatchError, did_you_mean
from etl_pipeline.model.rows import quoted

# Old records are in currencies that ISO 4217 has withdrawn, and its list of those has no exponents.
_WITHDRAWN = {
    0: "ADP BEF BYR ESP GRD ITL LUF MGF PTE TRL",
    2: "ANG ATS AZM BGN CSD CUC CYP DEM EEK FIM FRF GHC HRK IEP LTL LVL MRO MTL MZM NLG SDD SIT SKK SLL STD "
    "TMM VEB VEF YUM ZMK ZWD ZWL",
}
_EXPONENTS = {code: exponent for exponent, codes in _WITHDRAWN.items() for code in codes.split()}
_EXPONENTS |= {each.code: each.exponent for each in Currency if each.exponent is not None}


def currency_of(source: Source, name: str, columns: Collection[str]) -> pl.Expr:
    """The currency of a column's amounts. Raises `BatchError` if it is neither a code nor a column."""
    stated = source.columns[name].currency or "currency" if name in source.columns else "currency"
    if stated in _EXPONENTS:
        return pl.lit(stated)
    if (column := source.refer(stated)) not in columns:
        raise BatchError(
            f'columns.{name}.currency: "{stated}" is neither a column nor an ISO 4217 code such as EUR.'
            f"{did_you_mean(stated, columns)}"
        )
    return pl.col(column).str.strip_chars().str.to_uppercase()


def to_minor_units(plain: pl.Series, currencies: pl.Series) -> pl.Series:
    """Null for an amount that is finer than its currency, or whose currency is not known."""
    shifted = without_exponent(plain + "e" + _exponents(currencies).cast(pl.String))
    return to_number(shifted, ColumnType("integer"))


def explain_amounts(plain: pl.Series, currencies: pl.Series) -> pl.Series:
    """For each invalid amount, the end of its error message, such as "is not an amount"."""
    exponents = _exponents(currencies)
    decimals = plain.str.extract(r"\.([0-9]*[1-9])").str.len_bytes()
    cause = (
        pl.when(plain.is_null())
        .then(pl.lit("is not an amount"))
        .when(exponents.is_null())
        .then(pl.lit("needs a currency, and " + quoted(currencies) + " is not an ISO 4217 code"))
        .when(decimals > exponents)
        .then(pl.lit("has more decimals than " + currencies + ", and nothing is rounded"))
        .otherwise(pl.lit("is out of range for minor_units"))
    )
    return pl.select(cause).to_series()


def _exponents(currencies: pl.Series) -> pl.Series:
    return currencies.replace_strict(_EXPONENTS, default=None, return_dtype=pl.Int8)
