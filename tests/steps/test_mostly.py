"""`within_mostly: load`."""

import pytest

from etl_pipeline.model import limits

SMALL = {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 50, "mostly": 0.9}
RULES = [
    SMALL,
    {
        "type": "expect_column_values_to_not_match_like_pattern",
        "column": "n",
        "like_pattern": "99",
        "mostly": 0.9,
    },
    {"type": "expect_column_values_to_be_unique", "column": "n", "mostly": 0.9},
]


def table(failing):
    """Twenty rows with a value, the failing ones first, and ten with none."""
    values = [99] * failing + list(range(20 - failing)) + [""] * 10
    return "id,n,m\n" + "".join(f"{row},{n},1\n" for row, n in enumerate(values))


@pytest.mark.parametrize("rule", RULES, ids=["each row", "sql", "across rows"])
@pytest.mark.parametrize(
    ("failing", "setting", "quarantined"), [(2, "load", 0), (3, "load", 3), (2, "quarantine", 2)]
)
def test_failing_rows_load_while_enough_others_pass(local, monkeypatch, rule, failing, setting, quarantined):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 50)
    result = local.load(table(failing), expect=[rule], within_mostly=setting)
    [verdict] = result.batches[0].findings.rules
    assert (verdict.success, verdict.result["unexpected_count"]) == (failing == 2, failing)
    assert (result.counts.quarantined, len(local.rows())) == (quarantined, 30 - quarantined)


def test_a_replay_goes_by_the_share_in_the_rows_own_batch(project):
    project.load(table(3), expect=[SMALL], within_mostly="load")
    project.cli("rejects", "replay", 1)
    assert project.states() == ["quarantined"] * 3
    project.fix(1, "n=40")
    assert project.states() == ["resolved"] * 3


def test_a_row_that_was_within_mostly_loads_once_its_other_fault_is_fixed(local):
    local.load(
        table(1).replace("0,99,1", "0,99,x"), expect=[SMALL], within_mostly="load", columns={"m": "integer"}
    )
    assert local.codes() == [(2, "BAD_TYPE")]
    assert local.fix(1, "m=1")["inserted"] == 1
