"""Only the rows that may repeat a value are held in memory. The verdict is the one on all of them at once."""

from random import Random

import pytest

from etl_pipeline.model import limits
from etl_pipeline.quality.suite_runner import SuiteRunner

RULES = [
    {"type": "expect_column_values_to_be_unique", "column": "a"},
    {"type": "expect_column_values_to_be_unique", "column": "f", "row_condition": "b == 1", "mostly": 0.5},
    {"type": "expect_compound_columns_to_be_unique", "column_list": ["b", "f"]},
]


@pytest.mark.parametrize("key", [[], ["id"]])
def test_it_agrees_with_judging_every_row_together(new_project, monkeypatch, key):
    random = Random(1)
    rows = (
        f"{random.randrange(200)},{random.choice(['', *range(200)])},{random.choice(['', 1, 2])},"
        f"{random.choice(['', '0.0', '-0.0', *range(1, 30)])}\n"
        for _ in range(80)
    )
    content = "id,a,b,f\n" + "".join(rows)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 200)

    def outcome():
        project = new_project("sqlite")
        result = project.load(content, key=key, expect=RULES, columns={"f": "float"})
        rules = [each.model_dump() for each in result.batches[0].findings.rules]
        return result.counts, rules, project.rows(), project.messages()

    found = outcome()
    monkeypatch.setattr(SuiteRunner, "unique_columns", None)
    assert found == outcome()
    assert found[0].inserted > 10 and found[0].quarantined > 10


@pytest.mark.parametrize("kind", ["to_be_unique", "to_be_null"])
def test_a_condition_with_an_aggregate_sees_every_row(local, monkeypatch, kind):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1)
    rule = {"type": f"expect_column_values_{kind}", "column": "v", "row_condition": "w < w.mean()"}
    assert local.load("v,w\n1,1\n1,2\n2,30\n", expect=[rule]).counts.quarantined == 2
