"""Repeat: running again, or clearing any task of a run, changes nothing."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.laws.cases import BAD, Fix, Put, Row, Run, Settings
from tests.laws.generate import Sequence, any_settings, without_lost_commits
from tests.laws.reading import read_exactly, read_state

TASKS = ["extract", "validate", "load", "publish", "report"]


def make_case(random):
    # A batch that a gate halts is meant to be tried again, and may pass once others have loaded.
    sequence = Sequence(random, replace(any_settings(random), max_reject_rate=None)).grow(
        random.randint(1, 3)
    )
    sequence.weights = {"deliver": 5, "backfill": 1, "refresh": 1}
    case = sequence.grow(1).case(cleared=[*random.sample(TASKS, 2), "load", "publish"])
    return replace(case, steps=case.steps[:-1] + without_lost_commits(case.steps[-1:]))


def law(start, case):
    *earlier, last = case.steps
    if not isinstance(last, Run) or last.lost_commit:
        return
    with start(case.settings) as product:
        for step in earlier:
            product.apply(step)
        product.is_spooled = True
        product.apply(last)
        state = read_exactly(product)

        def check(after, ignores=None):
            found = read_exactly(product)
            found["lake"] = [
                name for name in found["lake"] if name in state["lake"] or Path(name).name != ignores
            ]
            for name in state:
                assert found[name] == state[name], (
                    f"{name} had {state[name]}\nand after {after}, {found[name]}"
                )

        for task in case.options["cleared"]:
            product.run_task(task)
        check(f"clearing {case.options['cleared']}")
        if not last.full_refresh:  # That is meant to write every row anew.
            product.is_spooled = False
            product.apply(last)
            # A query or a backfill that reads rows again is a batch, and gets a marker with its counts.
            check("running again", ignores="_SUCCESS" if case.settings.sql or last.backfill else None)


def test_running_again_changes_nothing(holds):
    holds(law, make_case, percent=6)


@pytest.mark.parametrize("mode", ["upsert", "history"])
def test_a_reject_that_is_read_again_stays_newer_than_the_row_before_it(start, mode):
    with start(Settings(mode=mode, key=True, sql=True, cursor=True)) as product:
        product.apply(Put("a", (Row(1, 1, v=1), Row(2, 1, v=3), Row(2, BAD, v=3))))
        product.apply(Run())
        before = read_exactly(product)["t"]
        assert product.apply(Run()).counts == {"read": 2, "unchanged": 2}
        assert read_exactly(product)["t"] == before
        product.apply(Fix(0, {"n": 2}))
        assert Row(2, 2, v=3) in read_state(product).live


def test_equal_bad_rows_keep_their_own_fixes(start):
    with start(Settings(mode="upsert", key=True, sql=True, cursor=True)) as product:
        rows = Put("a", (Row(1, 1, v=1), Row(3, 1, v=2), Row(2, BAD, v=3), Row(2, BAD, v=3)))
        for step in (rows, Run(), Fix(0, {"n": 2}), Fix(0, {"n": 5})):
            product.apply(step)
        assert product.apply(Run()).counts == {"read": 3, "unchanged": 2, "superseded": 1}
        assert Row(2, 5, v=3) in read_state(product).live


def test_a_backfill_does_not_bring_back_a_reject_that_was_corrected(start):
    with start(Settings(mode="upsert", key=True, cursor=True, v_type="timestamp")) as product:
        for step in (Put("a", (Row(1, BAD, v=1),)), Run(), Put("b", (Row(1, 1, v=4),)), Run()):
            product.apply(step)
        assert product.apply(Run(backfill=(1, 2))).counts == {"read": 1, "unchanged": 1}
        assert [each.status for each in read_state(product).rejects] == ["resolved"]
