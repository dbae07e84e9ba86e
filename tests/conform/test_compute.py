from decimal import Decimal
from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl_pipeline.config import ColumnType
from etl_pipeline.config.formula import parse_formula
from etl_pipeline.conform.compute import compute


def computed(formula, result="decimal(18,2)"):
    return {"a": "decimal(18,2)", "b": "decimal(18,3)", "c": {"type": result, "compute": formula}}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a + b", "0.3"),
        ("a * b * 50", "1"),
        ("-a - (b - 1)", "0.7"),
        ("a / 3 * 3", "0.1"),
        ("round(a / 3, 2)", "0.03"),
        ("round(-a * 0.25, 2)", "-0.03"),
        ("abs(a - b)", "0.1"),
    ],
)
def test_arithmetic_is_exact(local, formula, expected):
    local.load("a,b\n0.10,0.200\n", columns=computed(formula))
    assert local.values("c") == [Decimal(expected)]


@pytest.mark.parametrize("formula", ["a / 3", "a / (b - b)", "a * 0.01", "a * 1e30 * 1e30"])
def test_a_result_that_does_not_fit_is_a_reject(local, formula):
    local.load("a,b\n0.10,0.200\n", columns=computed(formula))
    assert local.codes() == [(2, "BAD_TYPE")]


def test_a_missing_input_gives_null_and_a_bad_one_a_single_reason(local):
    columns = computed("a * 2") | {
        "d": {"type": "decimal(18,2)", "compute": "coalesce(c, 0) + 1", "required": True}
    }
    local.load("a,b\n,1\nx,1\n2,1\n", columns=columns)
    assert local.rows("c, d") == [(None, 1), (4, 5)]
    assert local.codes() == [(3, "BAD_TYPE")]


def test_floats_give_floats(local):
    local.load(
        "a,b\n1.5,2\n1,0\n", columns={"a": "float", "c": {"type": "float", "compute": "round(a / b, 1)"}}
    )
    assert (local.values("c"), local.codes()) == ([Decimal("0.8")], [(3, "BAD_TYPE")])


def test_a_date_is_the_day_in_the_columns_own_zone(local):
    columns = {
        "at": {"type": "timestamp", "timezone": "Asia/Tokyo"},
        "day": {"type": "date", "compute": "date(at)"},
    }
    local.load("at\n2025-01-02 01:00:00\n", columns=columns)
    assert local.rows() == [("2025-01-01 16:00:00+00:00", "2025-01-02")]


@pytest.mark.parametrize(
    ("formula", "words"), [("a * prise", 'Did you mean "price"?'), ("a * name", "name is text")]
)
def test_a_formula_that_cannot_run_fails_the_batch(local, formula, words):
    assert words in local.refusal("a,b,price,name\n1,1,1,x\n", columns=computed(formula))


amounts = st.decimals(-(10**15), 10**15, places=3)


@given(st.lists(st.tuples(amounts, amounts), min_size=1, max_size=20))
def test_a_result_is_the_true_value_or_null(pairs):
    rows = pl.DataFrame(pairs, schema={"a": pl.Decimal(19, 3), "b": pl.Decimal(19, 3)}, orient="row")
    results = compute(parse_formula("a * b - a / 8"), ColumnType("decimal", 30, 6), rows, {})
    for (a, b), result in zip(pairs, results, strict=True):
        true = Fraction(a) * Fraction(b) - Fraction(a) / 8
        assert (result is None) if abs(true) >= 10**24 else Fraction(result) == true
