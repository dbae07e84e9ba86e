import json

import pytest

X = {"$PARAMETER": "x"}
TABLE = "v,w\n1,1\n2,2\n3,3\n"


def expectation(name, **arguments):
    return {"type": f"expect_column_{name}", "kwargs": arguments}


def put_suite(project, entry, parameters):
    project.put_suite("s", [entry])
    file = project.root / "great_expectations" / "expectations" / "s.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"suite_parameters": parameters}))
    project.configure(suite="s")


V, PAIR = {"column": "v"}, {"column_A": "v", "column_B": "w"}
V_IS_X = {"type": "comparison", "column": {"name": "v"}, "operator": "==", "parameter": X}

#: An expectation that uses x, a value for x, and the lines that fail with that value.
USES = {
    "allowed set": (expectation("values_to_be_in_set", **V, value_set=X), [1, 2], [4]),
    "forbidden set": (expectation("values_to_not_be_in_set", **V, value_set=X), [1, 2], [2, 3]),
    "member of a set": (expectation("values_to_not_be_in_set", **V, value_set=[1, X]), 3, [2, 4]),
    "half of a pair": (expectation("pair_values_to_be_in_set", **PAIR, value_pairs_set=[[2, X]]), 2, [2, 4]),
    "bound": (expectation("values_to_be_between", **V, min_value=X), 2, [2]),
    "flag": (expectation("values_to_be_between", **V, min_value=1, strict_min=X), False, []),
    "mostly": (expectation("values_to_be_between", **V, min_value=2, mostly=X), 0.5, [2]),
    "column": (expectation("values_to_be_between", column=X, min_value=2), "w", [2]),
    "schema": (expectation("values_to_match_json_schema", **V, json_schema={"const": X}), 2, [2, 4]),
    "condition": (expectation("values_to_be_null", **V, row_condition=V_IS_X), 2, [3]),
    "arithmetic": (expectation("values_to_be_between", **V, min_value={"$PARAMETER": "x + 1"}), 2, [2, 3]),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("in_suite", [True, False])
def test_a_parameter_with_no_value_fails_the_check_and_the_run(local, use, in_suite):
    entry, *_ = USES[use]
    if in_suite:
        put_suite(local, entry, {"y": 1})
    else:
        local.configure(expect=[{"type": entry["type"], **entry["kwargs"]}])
    checked = local.cli("check")
    assert checked.exit_code != 0
    for message in (checked.output, local.refusal(TABLE)):
        assert 'the $PARAMETER "x' in message
        assert ("s.json, expectation 1" if in_suite else "expect.0") in message
    assert not local.has_table()


@pytest.mark.parametrize("use", USES)
def test_a_suite_gives_its_parameters_their_values(local, use):
    entry, value, lines = USES[use]
    put_suite(local, entry, {"x": value})
    local.load(TABLE)
    assert [line for line, _ in local.codes()] == lines


def test_a_reject_names_the_value_of_the_parameter(local):
    put_suite(local, USES["bound"][0], {"x": 2})
    local.load(TABLE)
    [message] = local.messages()
    assert message.endswith("fails expect_column_values_to_be_between(min_value=2)")


def test_a_bound_may_be_worked_out_from_the_clock(local):
    recent = expectation("values_to_be_between", **V, min_value={"$PARAMETER": "now() - timedelta(days=x)"})
    put_suite(local, recent, {"x": 7})
    local.load("v\n2001-01-01\n2201-01-01\n")
    assert local.codes() == [(2, "EXPECTATION_FAILED")]


@pytest.mark.parametrize(
    ("value_set", "parameters", "words"),
    [
        (X, {"x": {"$PARAMETER": "y"}, "y": [1]}, "holds another $PARAMETER"),
        (X, {"x": 5}, "value_set"),
        (X, {"x": None}, "value_set"),
        (X, ["x"], '"suite_parameters" must be names and their values'),
        ({"$parameter": "x"}, {"x": [1]}, 'Did you mean "$PARAMETER"?'),
        ({"$PARAMETER": None}, {}, "must be followed by a name"),
        ({"$PARAMETER": ""}, {}, "has no value"),
        ({"$PARAMETER": "(x)"}, {}, "has no value"),
        ({"$PARAMETER": "x +"}, {"x": 1}, "Parse Failure"),
    ],
)
def test_a_parameter_that_cannot_be_used_fails_the_check(local, value_set, parameters, words):
    put_suite(local, expectation("values_to_not_be_in_set", **V, value_set=value_set), parameters)
    checked = local.cli("check")
    assert checked.exit_code != 0
    assert words in checked.output
