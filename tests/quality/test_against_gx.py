"""Every row-level expectation, judged by a run and by the public `batch.validate` of Great Expectations."""

import io
import re
from functools import cache

import great_expectations as gx
import pandas as pd
import pytest
from great_expectations.expectations import expectation, registry

from etl_pipeline.model import limits

# Great Expectations trips this when it lists the failing values of a pair of timestamps.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

TABLE = """\
kind,n,m,x,s,t,j,d,at,until,ok
skip,9,1,9.5,zz,a,[1],oops,2025-03-01T00:00:00Z,2025-01-01T00:00:00Z,false
keep,1,1,0.5,a,a,{},2025-01-01,2025-01-01T00:00:00Z,2025-01-01T00:00:00Z,true
keep,,,,,,,,,,
skip,1,1,0.5,a,a,{},2025-01-01,2025-01-01T00:00:00Z,2025-01-02T00:00:00Z,true
keep,2,,1.5,bb,,7,2025-01-02,2025-01-02T00:00:00Z,,false
keep,,2,,,b,[],02/01/2025,,2025-01-02T00:00:00Z,
,3,1,2.0,ccc,a,{},never,2025-01-03T00:00:00Z,2025-01-02T00:00:00Z,true
keep,2,2,1.5,bb,bb,{},2025-13-45,2025-01-02T00:00:00Z,2025-01-02T00:00:00Z,true
skip,,,,,,,,,,
keep,40,3,-8.0,é9,z,"{""a"":1}",2025-01-04,2025-01-04T00:00:00Z,2025-01-01T00:00:00Z,false
keep,1,3,1.0,a,b,{},2025-01-05,2024-12-31T00:00:00Z,2025-01-05T00:00:00Z,true
skip,3,,2.0,ccc,,null,x,2025-01-03T00:00:00Z,,false
keep,3,1,2.0,ccc,a,{},2025-01-06,2025-01-03T00:00:00Z,2025-01-02T00:00:00Z,true
keep,1,1,0.5,a,a,{},2025-01-01,2025-01-01T00:00:00Z,2025-01-01T00:00:00Z,true
"""
TYPES = dict.fromkeys(("kind", "s", "t", "j", "d"), "text") | {
    "n": "integer",
    "m": "integer",
    "x": "decimal(9,1)",
    "at": "timestamp",
    "until": "timestamp",
    "ok": "boolean",
}
JAN_1, JAN_2 = (pd.Timestamp(day, tz="UTC").to_pydatetime() for day in ("2025-01-01", "2025-01-02"))
NOT_AT_JAN_2 = 'at != "2025-01-02T00:00:00Z"'


def on(column, **arguments):
    return {"column": column, **arguments}


def pair(a, b, **arguments):
    """One case for each way to treat nulls."""
    ways = ("both_values_are_missing", "either_value_is_missing", "neither")
    return [{"column_A": a, "column_B": b, "ignore_row_if": way, **arguments} for way in ways]


def several(*columns, **arguments):
    ways = ("all_values_are_missing", "any_value_is_missing", "never")
    return [{"column_list": list(columns), "ignore_row_if": way, **arguments} for way in ways]


CASES = {
    "column_pair_values_a_to_be_greater_than_b": [
        *pair("n", "m"),
        *pair("n", "m", or_equal=True),
        *pair("at", "until"),
    ],
    "column_pair_values_to_be_equal": [*pair("n", "m"), *pair("s", "t"), *pair("at", "until")],
    "column_pair_values_to_be_in_set": [
        *pair("n", "m", value_pairs_set=[[1, 1], [2, None]]),
        *pair("s", "ok", value_pairs_set=[["a", True], ["bb", False]]),
        *pair("at", "x", value_pairs_set=[[JAN_1, 0.5]]),
    ],
    "column_value_lengths_to_be_between": [on("s", max_value=2), on("s", min_value=1, strict_min=True)],
    "column_value_lengths_to_equal": [on("s", value=2)],
    "column_value_z_scores_to_be_less_than": [
        on("n", threshold=0.4, double_sided=True),
        on("x", threshold=0.4, double_sided=False),
    ],
    "column_values_to_be_between": [
        on("n", min_value=2, max_value=3),
        on("n", min_value=2, max_value=3, strict_min=True),
        on("x", max_value=1.5, strict_max=True),
        on("at", min_value=JAN_1, max_value=JAN_2),
    ],
    "column_values_to_be_dateutil_parseable": [on("d")],
    "column_values_to_be_decreasing": [on("n"), on("x", strictly=True), on("at")],
    "column_values_to_be_in_set": [
        on("n", value_set=[1, 2]),
        on("x", value_set=[0.5, 2]),
        on("s", value_set=["a", "é9"]),
        on("s", value_set=[]),
        on("ok", value_set=[True]),
        on("at", value_set=[JAN_1]),
    ],
    "column_values_to_be_increasing": [on("n"), on("n", strictly=True), on("at"), on("s")],
    "column_values_to_be_json_parseable": [on("d")],
    "column_values_to_be_null": [on("n"), on("s"), on("at"), on("ok")],
    "column_values_to_be_unique": [on("n"), on("s"), on("at")],
    "column_values_to_match_json_schema": [on("j", json_schema={"type": "object"})],
    "column_values_to_match_regex": [on("s", regex="^[ab]"), on("s", regex=r"^\w\w$")],
    "column_values_to_match_regex_list": [
        on("s", regex_list=["^a", "b$"]),
        on("s", regex_list=["^b", "[ab]$"], match_on="all"),
    ],
    "column_values_to_match_strftime_format": [on("d", strftime_format="%Y-%m-%d")],
    "column_values_to_not_be_in_set": [
        on("n", value_set=[1]),
        on("s", value_set=["a", None]),
        on("ok", value_set=[False]),
        on("at", value_set=[JAN_2]),
    ],
    "column_values_to_not_be_null": [on("n"), on("x", mostly=0.75), on("s"), on("at"), on("ok")],
    "column_values_to_not_be_outliers": [on("n"), on("x", method="std", multiplier=1)],
    "column_values_to_not_match_regex": [on("s", regex="a|n")],
    "column_values_to_not_match_regex_list": [on("s", regex_list=["a", r"\d"])],
    "compound_columns_to_be_unique": [*several("n", "m"), *several("s", "at", "ok")],
    "multicolumn_sum_to_equal": [*several("n", "m", sum_total=4), *several("n", "x", sum_total=1.5)],
    "multicolumn_values_to_be_equal": [*several("n", "m"), *several("s", "t"), *several("at", "until")],
    "select_column_values_to_be_unique_within_record": [*several("n", "m", "x"), *several("s", "t")],
}

#: A run refuses the first, which need SQL. It judges the others for a whole column, so they name no rows.
NOT_BY_ROW = ("_like_pattern", "_of_type", "_in_type_list")
ROW_LEVEL = [
    name.removeprefix("expect_")
    for name in registry.list_registered_expectation_implementations()
    if issubclass(
        registry.get_expectation_impl(name),
        expectation.ColumnMapExpectation
        | expectation.ColumnPairMapExpectation
        | expectation.MulticolumnMapExpectation,
    )
    and not any(words in name for words in NOT_BY_ROW)
]

ACROSS_ROWS = "z_scores|increasing|decreasing|outliers|be_unique$"
#: With one row in each, some chunks are all nulls, and some have no row that meets a condition.
CHUNK_SIZES = (1, limits.CHUNK_BYTES)


@cache
def batch_definition():
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("table").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("table")


def summary(answer, lines):
    counts = {
        key: answer.result.get(key) or 0 for key in ("element_count", "missing_count", "unexpected_count")
    }
    return {"lines": sorted(lines), "success": answer.success, **counts}


def from_gx(rule):
    with pd.option_context("future.infer_string", True):  # As pandas 3 reads text.
        frame = pd.read_csv(
            io.StringIO(TABLE), parse_dates=["at", "until"], keep_default_na=False, na_values=""
        )
    frame.index += 2  # The index is the line in the file.
    arguments = dict(rule)
    name = arguments.pop("type")
    if name == "expect_column_pair_values_to_be_in_set" and "row_condition" in arguments:
        # The metric behind this one drops the condition and judges every row, so the frame is filtered for it.
        frame = frame.query(arguments.pop("row_condition"))
    if arguments.get("row_condition") == NOT_AT_JAN_2:
        # pandas finds no timestamp equal to a text, so Great Expectations would pick every row.
        frame = frame[frame["at"] != JAN_2]
        del arguments["row_condition"]
    if isinstance(arguments.get("row_condition"), str):
        arguments["condition_parser"] = "pandas"
    batch = batch_definition().get_batch({"dataframe": frame})
    answer = batch.validate(registry.get_expectation_impl(name)(**arguments), result_format="COMPLETE")
    assert answer.result, answer.exception_info
    return summary(answer, answer.result["unexpected_index_list"])


def from_a_run(project, rules):
    """The rules share one run, as those of a suite do. A reject's messages say which of them it failed."""
    described = [rule | {"description": label} for label, rule in rules.items()]
    [batch] = project.load(TABLE, columns=TYPES, expect=described).batches
    reasons = [(each["line"], reason["message"]) for each in project.rejects() for reason in each["reasons"]]
    return {
        label: summary(answer, [line for line, message in reasons if message.endswith(f" fails {label}")])
        for answer in batch.findings.rules
        for label in [answer.expectation["description"]]
    }


def test_every_row_level_expectation_has_a_case():
    assert sorted(name for name, cases in CASES.items() if cases) == sorted(ROW_LEVEL)


# Rules across rows get a run of their own, since they do not see the rows that other rules quarantine.
@pytest.mark.parametrize("across_rows", [False, True])
@pytest.mark.parametrize(
    "condition", [{}, {"row_condition": 'kind == "keep"'}], ids=["all rows", "some rows"]
)
def test_the_quarantined_lines_are_the_unexpected_rows(new_project, monkeypatch, condition, across_rows):
    rules = {
        f"{name} {number}": {"type": f"expect_{name}", **case, **condition}
        for name, cases in CASES.items()
        if bool(re.search(ACROSS_ROWS, name)) == across_rows
        for number, case in enumerate(cases)
    }
    expected = {label: from_gx(rule) for label, rule in rules.items()}
    assert [label for label, each in expected.items() if not each["lines"]] == []
    for size in CHUNK_SIZES:
        monkeypatch.setattr(limits, "CHUNK_BYTES", size)
        assert from_a_run(new_project(), rules) == expected


def comparison(column, operator, parameter):
    return {"type": "comparison", "column": {"name": column}, "operator": operator, "parameter": parameter}


CONDITIONS = [
    'kind != "keep"',
    'kind not in ["keep", "other"]',
    'kind == "other"',
    "kind.isnull() | n > 2",
    's.str.startswith("b")',
    "n != 1",
    "n > m",
    "n + m == 4",
    "x in [0.5, 2]",
    "1 < n <= 3",
    "~(n > 1)",
    "ok == True",
    "ok != True",
    "ok not in [False]",
    "~(ok == True)",
    "ok != (n > 1)",
    "at != until",
    'at >= "2025-01-02T00:00:00Z"',
    NOT_AT_JAN_2,
    comparison("ok", "!=", False),
    comparison("s", "NOT_IN", ["a"]),
    {"type": "nullity", "column": {"name": "ok"}, "is_null": True},
    {"type": "or", "conditions": [comparison("n", ">", 2), comparison("s", "==", "a")]},
]


def test_a_condition_picks_the_rows_that_great_expectations_picks(new_project, monkeypatch):
    # No row passes this, so the quarantine shows which rows the condition picked.
    never = {"type": "expect_column_pair_values_a_to_be_greater_than_b", **pair("m", "m")[-1]}
    rules = {str(condition): never | {"row_condition": condition} for condition in CONDITIONS}
    expected = {label: from_gx(rule) for label, rule in rules.items()}
    for size in CHUNK_SIZES:
        monkeypatch.setattr(limits, "CHUNK_BYTES", size)
        assert from_a_run(new_project(), rules) == expected
