import pytest
from great_expectations.expectations import registry

from etl_pipeline.model import limits
from tests.project import counts


def rule(name, column="v", **arguments):
    return {"type": f"expect_column_values_to_{name}", "column": column, **arguments}


def column(*values):
    return "id,v\n" + "".join(f"{row},{value}\n" for row, value in enumerate(values))


def failing_lines(project):
    return [line for line, *_ in project.codes()]


def test_every_failing_row_is_quarantined(project):
    result = project.load(column(*range(1000)), expect=[rule("be_between", min_value=450)])
    assert counts(result) == {"read": 1000, "inserted": 550, "quarantined": 450}
    assert failing_lines(project) == list(range(2, 452))


def test_a_decimal_exactly_on_a_bound_passes(project):
    bounds = rule("be_between", min_value=0.01, max_value=0.07)
    project.load(column("0.01", "0.07", "0.00", "0.08"), columns={"v": "decimal(18,2)"}, expect=[bounds])
    assert failing_lines(project) == [4, 5]


def test_numbers_too_long_for_a_float_are_still_compared_exactly(new_project):
    project = new_project("postgresql")
    values = column("1000000000000000.01", "1000000000000000.00", "0.01", "", "999999999999999.99")
    rules = [rule("be_between", min_value=0.01, max_value=10**15), rule("be_unique")]
    project.load(values, columns={"v": "decimal(18,2)"}, expect=rules)
    assert failing_lines(project) == [2]


def test_sums_of_decimals_are_exact(local):
    rules = [
        {"type": "expect_multicolumn_sum_to_equal", "column_list": ["a", "b"], "sum_total": 0.3},
        {"type": "expect_column_sum_to_be_between", "column": "a", "min_value": 0.3, "max_value": 0.3},
    ]
    result = local.load("a,b\n0.1,0.2\n0.2,0.2\n", expect=rules)
    assert failing_lines(local) == [3]
    assert result.batches[0].findings.rules[1].result["observed_value"] == 0.3


def test_a_blank_and_a_stranger_fail_for_different_reasons(project):
    project.load(
        column("", "zzz", "NO"),
        columns={"v": {"required": True}},
        expect=[rule("be_in_set", value_set=["NO"])],
    )
    assert project.codes() == [(2, "MISSING_VALUE"), (3, "EXPECTATION_FAILED")]


def test_a_value_that_failed_its_type_is_not_judged_again(local):
    local.load(column("x", ""), columns={"v": "integer"}, expect=[rule("not_be_null")])
    assert local.codes() == [(2, "BAD_TYPE"), (3, "EXPECTATION_FAILED")]


@pytest.mark.parametrize(
    ("expectation", "words"),
    [
        (rule("be_betwen", min_value=1), 'be_betwen" is not an expectation. Did you mean'),
        (rule("be_between", min_valeu=1), 'no argument "min_valeu". Did you mean "min_value"?'),
        (rule("be_between"), "min_value and max_value"),
        (rule("not_be_null", column="nope"), '"nope", which does not exist'),
        (rule("not_be_null", row_condition="nope > 1"), "nope"),
        (rule("be_between", min_value=1), "could not run"),
        ({"type": "expect_table_row_count_to_equal_other_table", "other_table_name": "u"}, "a data source"),
    ],
)
@pytest.mark.parametrize("in_suite", [True, False])
def test_a_rule_that_cannot_run_loads_nothing_and_is_named(project, expectation, words, in_suite):
    arguments = dict(expectation)
    project.put_suite("s", [{"type": arguments.pop("type"), "kwargs": arguments}])
    assert words in project.refusal(
        column("a"), **({"suite": "s"} if in_suite else {"expect": [expectation]})
    )
    assert not project.has_table()


@pytest.mark.parametrize("severity", ["warning", "info"])
def test_a_lesser_severity_loads_the_rows_and_reports_them(local, severity):
    rules = [rule("be_between", min_value=2, severity=severity)]
    rules += [{"type": "expect_table_row_count_to_equal", "value": 9, "severity": severity}]
    result = local.load(column(1, 2), expect=rules)
    assert result.counts.inserted == 2
    assert [each.success for each in result.batches[0].findings.rules] == [False, False]


@pytest.mark.parametrize(("mostly", "success"), [(0.75, True), (0.8, False)])
def test_mostly_decides_success_over_the_whole_batch_and_spares_no_row(local, monkeypatch, mostly, success):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1)
    result = local.load(column(0, 1, 1, "", 1), expect=[rule("be_between", min_value=1, mostly=mostly)])
    assert (result.batches[0].findings.rules[0].success, result.counts.quarantined) == (success, 1)


def test_a_critical_rule_about_the_batch_halts_it(project):
    mean = {"type": "expect_column_mean_to_be_between", "column": "v", "min_value": 10}
    assert "v: expect_column_mean_to_be_between(min_value=10) failed (found 1.5)" in project.refusal(
        column(1, 2), expect=[mean]
    )
    assert not project.has_table()


@pytest.mark.parametrize(
    "condition",
    [
        'Kind == "sale"',
        {"type": "comparison", "column": {"name": "kind"}, "operator": "==", "parameter": "sale"},
    ],
)
def test_a_row_condition_limits_a_rule(local, condition):
    local.load(
        "Kind,v\nsale,-1\nrefund,-1\nsale,1\n",
        expect=[rule("be_between", min_value=0, row_condition=condition)],
    )
    assert failing_lines(local) == [2]


@pytest.mark.parametrize(
    ("condition", "lines"),
    [
        ('day == "2024-06-01"', [2]),
        ('day != "2024-06-01" & v < 0', [3, 4]),
        ('`Seen At` in ["2024-06-01T12:00:00+02:00"]', [2]),
        ('"2024-06-01" < day', [3]),
        ({"type": "comparison", "column": {"name": "day"}, "operator": ">", "parameter": "2024-06-01"}, [3]),
        ("day.dt.month == 7", [3]),
        ("not paid", [3]),
        ("paid != True", [3, 4]),
        ('day.isin(["2024-06-01"])', [2]),
        ('~v.isin(["-1", -2])', [4]),
        ('day in {"2024-06-01", "2024-07-01"}', [2, 3]),
        ('v == "-3"', [4]),
    ],
)
def test_a_conditions_literals_meet_their_columns_in_their_own_types(local, condition, lines):
    text = "v,day,Seen At,paid\n-1,2024-06-01,2024-06-01T10:00:00Z,true\n-2,2024-07-01,2024-07-01T10:00:00Z,false\n-3,,,\n"
    local.load(text, expect=[rule("match_regex", regex="^[0-9]", row_condition=condition)])
    assert failing_lines(local) == lines


@pytest.mark.parametrize(
    ("rows", "lines", "seen"),
    [("sale,1,1\nrefund,1,2\nsale,1,3\nsale,,\n", [4], (3, 1)), ("refund,1,1\nrefund,1,2\n", [], (0, 0))],
)
def test_a_row_condition_limits_a_rule_about_pairs_in_a_set(local, rows, lines, seen):
    pairs = {"type": "expect_column_pair_values_to_be_in_set", "column_A": "a", "column_B": "b"}
    pairs |= {"value_pairs_set": [[1, 1]], "row_condition": 'kind == "sale"'}
    [outcome] = local.load(f"kind,a,b\n{rows}", expect=[pairs]).batches[0].findings.rules
    assert failing_lines(local) == lines
    assert (outcome.result["element_count"], outcome.result["missing_count"]) == seen


def test_a_condition_for_the_old_parser_is_read_whole_or_refused(local):
    old = rule("be_null", condition_parser="great_expectations")
    both = old | {"row_condition": 'col("id") > 0 & col("v") == 2'}
    assert "reads only one comparison" in local.refusal(column(1, 2, 3), expect=[both])
    local.configure(expect=[old | {"row_condition": 'col("v") == 2'}]).run()
    assert failing_lines(local) == [3]


def test_each_rule_about_the_batch_has_its_own_condition(local):
    rules = [
        {**about, "min_value": 0, "row_condition": condition}
        for about in (
            {"type": "expect_table_row_count_to_be_between"},
            {"type": "expect_column_sum_to_be_between", "column": "v"},
        )
        for condition in ("v > 1", "v > 2", "v > 3")
    ]
    outcomes = local.load(column(1, 2, "", 3), expect=rules).batches[0].findings.rules
    assert [each.result["observed_value"] for each in outcomes] == [2, 1, 0, 5, 3, 0]


@pytest.mark.parametrize("condition", ["id", "id % 2", "id.max() > 0"])
def test_a_condition_that_is_not_true_or_false_for_each_row_loads_nothing(local, condition):
    message = local.refusal(
        column(1, 2, 3), expect=[rule("be_between", max_value=1, row_condition=condition)]
    )
    assert "row_condition must be true or false for each row" in message
    assert not local.has_table()


def test_rules_that_hold_for_the_file_as_written_hold(local, caplog):
    rules = [
        rule("match_regex", "price", regex=r"^\d\.\d\d$"),
        rule("match_regex", "at", regex="T.*Z$"),
        rule("be_in_set", "paid", value_set=["True", "False"]),
        {"type": "expect_column_mean_to_be_between", "column": "price", "max_value": 0.15},
        {
            "type": "expect_column_sum_to_be_between",
            "column": "price",
            "max_value": 0.2,
            "row_condition": "price > 0.1",
        },
    ]
    text = "price,at,paid\n0.10,2024-01-01T10:00:00Z,True\n0.20,2024-01-01T11:00:00Z,False\n"
    assert local.load(text, expect=rules).counts.inserted == 2
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_rules_about_columns_see_the_files_own(local):
    local.load("id,v\n1,1\n", expect=[{"type": "expect_column_to_exist", "column": "v"}])
    assert "expect_column_to_exist failed" in local.refusal("id\n2\n")


def test_uniqueness_flags_every_copy_among_the_rows_that_would_load(project, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1)
    text = "id,v,n\n1,a,1\n2,b,1\n2,b,2\n3,c,x\n4,c,1\n5,a,1\n"
    result = project.load(text, key="id", columns={"n": "integer"}, expect=[rule("be_unique")])
    assert project.codes() == [(2, "EXPECTATION_FAILED"), (5, "BAD_TYPE"), (7, "EXPECTATION_FAILED")]
    assert counts(result) == {"read": 6, "inserted": 2, "superseded": 1, "quarantined": 3}
    assert project.rows("id, n") == [(2, 2), (4, 1)]


def test_in_insert_mode_a_repeated_key_is_condemned_before_uniqueness_is_judged(project):
    result = project.load("id,v\n1,a\n1,a\n", key="id", mode="insert", expect=[rule("be_unique")])
    assert counts(result) == {"read": 2, "inserted": 1, "condemned": 1}


def test_bounds_and_sets_meet_their_column_in_its_own_type(local):
    rules = [
        rule("be_between", "at", min_value="2025-01-01"),
        rule("be_in_set", "day", value_set=["2025-01-01"]),
        rule("be_in_set", "code", value_set=[7, "x"]),
        rule("be_in_set", "n", value_set=["1"]),
    ]
    text = "at,day,code,n\n2025-01-01T00:00:00Z,2025-01-01,7,1\n2025-01-01T00:30:00+01:00,2025-01-02,8,2\n"
    local.load(text, columns={"code": "text"}, expect=rules)
    assert local.codes() == [(3, *["EXPECTATION_FAILED"] * 4)]


N, S, PAIR, BOTH = (
    {"column": "n"},
    {"column": "s"},
    {"column_A": "n", "column_B": "m"},
    {"column_list": ["n", "m"]},
)
TABLE = "n,m,s,j,d\n1,1,a,{},2025-01-01\n2,2,b,{},2025-01-02\n3,3,c,{},2025-01-03\n2,9,zz,x,oops\n,5,,,\n"

#: Arguments for each built-in expectation, and the lines that fail it or its verdict on the batch.
BUILT_IN = {
    "column_distinct_values_to_be_in_set": (N | {"value_set": [1, 2]}, False),
    "column_distinct_values_to_contain_set": (S | {"value_set": ["a"]}, True),
    "column_distinct_values_to_equal_set": (N | {"value_set": [1, 2, 3]}, True),
    "column_kl_divergence_to_be_less_than": (
        N | {"partition_object": {"values": [1, 2, 3], "weights": [0.25, 0.5, 0.25]}, "threshold": 0.1},
        True,
    ),
    "column_max_to_be_between": (N | {"max_value": 2}, False),
    "column_mean_to_be_between": (N | {"min_value": 2, "max_value": 2}, True),
    "column_median_to_be_between": (N | {"min_value": 3}, False),
    "column_min_to_be_between": (N | {"min_value": 1}, True),
    "column_most_common_value_to_be_in_set": (N | {"value_set": [2]}, True),
    "column_pair_values_a_to_be_greater_than_b": (PAIR | {"or_equal": True}, [5, 6]),
    "column_pair_values_to_be_equal": (PAIR | {"ignore_row_if": "either_value_is_missing"}, [5]),
    "column_pair_values_to_be_in_set": (PAIR | {"value_pairs_set": [[1, 1], [2, 2], [3, 3]]}, [5, 6]),
    "column_proportion_of_non_null_values_to_be_between": (N | {"min_value": 0.9}, False),
    "column_proportion_of_unique_values_to_be_between": (S | {"min_value": 1}, True),
    "column_quantile_values_to_be_between": (
        N | {"quantile_ranges": {"quantiles": [0.5], "value_ranges": [[2, 2]]}},
        True,
    ),
    "column_stdev_to_be_between": (N | {"max_value": 0.1}, False),
    "column_sum_to_be_between": (N | {"min_value": 8, "max_value": 8}, True),
    "column_to_exist": ({"column": "nope"}, False),
    "column_type_to_be": (N | {"type_": "int64"}, True),
    "column_unique_value_count_to_be_between": (N | {"min_value": 4}, False),
    "column_value_lengths_to_be_between": (S | {"max_value": 1}, [5]),
    "column_value_lengths_to_equal": (N | {"value": 1}, []),
    "column_value_z_scores_to_be_less_than": ({"column": "m", "threshold": 1.5, "double_sided": True}, [5]),
    "column_values_to_be_between": (N | {"max_value": 2}, [4]),
    "column_values_to_be_dateutil_parseable": ({"column": "d"}, [5]),
    "column_values_to_be_decreasing": (N, [3, 4]),
    "column_values_to_be_in_set": (S | {"value_set": ["a", "b", "c"]}, [5]),
    "column_values_to_be_in_type_list": (S | {"type_list": ["str"]}, True),
    "column_values_to_be_increasing": (N, [5]),
    "column_values_to_be_json_parseable": ({"column": "j"}, [5]),
    "column_values_to_be_null": (N, [2, 3, 4, 5]),
    "column_values_to_be_of_type": (N | {"type_": "float64"}, False),
    "column_values_to_be_unique": (N, [3, 5]),
    "column_values_to_match_json_schema": (N | {"json_schema": {"maximum": 2}}, [4]),
    "column_values_to_match_regex": (N | {"regex": "^[12]$"}, [4]),
    "column_values_to_match_regex_list": (S | {"regex_list": ["a", "(?<!z)b", "c"]}, [5]),
    "column_values_to_match_strftime_format": ({"column": "d", "strftime_format": "%Y-%m-%d"}, [5]),
    "column_values_to_not_be_in_set": (N | {"value_set": [3]}, [4]),
    "column_values_to_not_be_null": (S, [6]),
    "column_values_to_not_be_outliers": ({"column": "m", "multiplier": 1.5, "method": "std"}, [5]),
    "column_values_to_not_match_regex": (S | {"regex": "z"}, [5]),
    "column_values_to_not_match_regex_list": (S | {"regex_list": ["a", "z"]}, [2, 5]),
    "compound_columns_to_be_unique": ({"column_list": ["j", "n"]}, []),
    "multicolumn_sum_to_equal": (BOTH | {"sum_total": 4}, [2, 4, 5, 6]),
    "multicolumn_values_to_be_equal": (BOTH, [5, 6]),
    "select_column_values_to_be_unique_within_record": (BOTH, [2, 3, 4]),
    "table_column_count_to_be_between": ({"min_value": 6}, False),
    "table_column_count_to_equal": ({"value": 5}, True),
    "table_columns_to_match_ordered_list": ({"column_list": ["N", "M", "S", "J", "D"]}, True),
    "table_columns_to_match_set": ({"column_set": ["n", "m"]}, False),
    "table_row_count_to_be_between": ({"min_value": 5}, True),
    "table_row_count_to_equal": ({"value": 4}, False),
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_expectation_runs(local, name):
    arguments, expected = BUILT_IN[name]
    result = local.try_load(TABLE, expect=[{"type": f"expect_{name}", **arguments}])
    [outcome] = result.batches[0].findings.rules
    assert outcome.error is None
    assert (outcome.success if isinstance(expected, bool) else failing_lines(local)) == expected
    assert len(list(result.data_docs.parent.glob("*/[!i]*.html"))) == 1


def test_only_the_expectations_that_need_sql_are_left_out():
    known = [  # Other tests register custom ones.
        name
        for name in registry.list_registered_expectation_implementations()
        if registry.get_expectation_impl(name).__module__.startswith("great_expectations.")
    ]
    left_out = [name for name in known if name.removeprefix("expect_") not in BUILT_IN]
    assert all(
        any(word in name for word in ("like_pattern", "query", "other_table", "unexpected_rows"))
        for name in left_out
    )
