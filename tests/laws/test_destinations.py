"""Destinations: after every step, each has the table's rows. With `table: null`, it has what a table would."""

from dataclasses import replace

import pytest

from tests.copies import KINDS, assert_copied, rows_in, send_to
from tests.laws.cases import Put, Remove, Rename, Undo
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_state


def make_case(random):
    return Sequence(random, any_settings(random)).grow(random.randint(3, 5)).case()


@pytest.mark.parametrize("kind", KINDS)
def test_a_destination_has_the_tables_rows_after_every_step(holds, kind):
    def law(start, case):
        with start(replace(case.settings, lake=kind == "lake")) as product:
            send_to(product.project, kind)
            for step in case.steps:
                product.apply(step)
                assert "is behind" not in product.messages, product.messages
                if not isinstance(step, Put | Rename | Remove) and product.project.has_table():
                    # The lake has every version, and `read_state` compares the live ones.
                    read_state(product) if kind == "lake" else assert_copied(product.project, kind)

    holds(law, make_case, percent=3)


def make_case_with_no_table(random):
    settings = any_settings(random, ["upsert", "append", "insert", "replace"])
    settings = replace(settings, hard=True, lake=False, mask=None, unique=False)
    case = Sequence(random, settings).grow(random.randint(3, 5)).case()
    return replace(case, steps=tuple(each for each in case.steps if not isinstance(each, Undo)))


def test_with_no_table_a_destination_has_what_the_table_would(holds):
    def law(start, case):
        with start(case.settings) as product:
            for step in case.steps:
                product.apply(step)
            if not product.project.has_table():
                return
            expected = sorted(((row.id, row.n) for row in read_state(product).live), key=repr)
        with start(case.settings) as product:
            send_to(product.project, "delta").configure(table=None)
            for step in case.steps:
                product.apply(step)
            assert rows_in(product.project, "delta", "id, n", "feed") == expected, product.messages
            verified = product.project.cli("verify", "--source", "feed", "--destination", "there")
            assert verified.exit_code == 0, verified.output

    holds(law, make_case_with_no_table, percent=4)
