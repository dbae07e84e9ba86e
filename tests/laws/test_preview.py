"""Preview: it changes nothing, and a new rule's failing rows are those of the table that break it."""

from dataclasses import replace

from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_exactly, read_state

RULES = [
    {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 1},
    {"type": "unexpected_rows_expectation", "unexpected_rows_query": "select * from {batch} where n > 1"},
]


def make_case(random):
    settings = replace(any_settings(random), unique=False, mask=random.choice([None, None, "id"]))
    settings = replace(settings, mask=settings.mask if settings.key else None)
    return Sequence(random, settings).grow(random.randint(2, 4)).case(rule=random.randrange(len(RULES)))


def law(start, case):
    with start(case.settings) as product:
        for step in case.steps:
            product.apply(step)
        before, table = read_exactly(product), read_state(product).table
        product.project.configure(expect=[RULES[case.options["rule"]]])
        found = product.project.json("preview", "--source", "feed")["sources"]["feed"]
        assert (found["loaded"], found["newly_failing"]) == (len(table), sum(row.n > 1 for row, *_ in table))
        assert read_exactly(product) == before


def test_a_preview_counts_the_rows_that_a_rule_would_fail(holds):
    holds(law, make_case, percent=3)
