"""Neutral rule: adding a rule that every loaded row passes leaves the table the same."""

from dataclasses import replace

from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import trace

TWO_PARENTS = "select a.* from {batch} a join {batch} b on a.p = b.p + 10"


def make_case(random):
    settings = replace(any_settings(random), unique=False, references=random.random() < 0.5, lake=False)
    return (
        Sequence(random, settings, undo=0.5).grow(random.randint(2, 3)).case(is_spooled=random.random() < 0.3)
    )


def law(start, case):
    # A key is unique among the rows that load, and with no key there are no deletes, so `op` is empty.
    rules = [
        {"type": "expect_column_values_to_be_unique", "column": "id" if case.settings.key else "op"},
        {"type": "expect_column_values_to_be_between", "column": "n", "min_value": 1},
        {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 9, "mostly": 0.5},
        {"type": "unexpected_rows_expectation", "unexpected_rows_query": TWO_PARENTS},
    ]
    with start(case.settings) as product:
        plain = trace(product, case.steps)
    with start(case.settings, rules=rules, **case.options) as product:
        product.project.configure(within_mostly="load")
        ruled = trace(product, case.steps)
    for (step, _, one), (_, _, other) in zip(plain, ruled, strict=True):
        assert (one.table, one.mark) == (other.table, other.mark), (
            f"After {step}\nwith no rule: {one}\nwith it: {other}"
        )


def test_a_rule_that_every_loaded_row_passes_changes_nothing(holds):
    holds(law, make_case, percent=5)
