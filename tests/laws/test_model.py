"""Model: after any sequence of steps, the counts, the table, the mark and the rejects are as predicted."""

import pytest

from tests.laws.cases import Case, Dismiss, Fix, Put, Remove, Rename, Row, Run, Settings, Undo
from tests.laws.generate import MODES, Sequence, any_settings
from tests.laws.model.source import Model
from tests.laws.reading import read_state


def make_case(random, modes=tuple(MODES)):
    return Sequence(random, any_settings(random, modes)).grow(random.randint(3, 7)).case()


def law(start, case):
    model = Model(case.settings)
    with start(case.settings) as product:
        for number, step in enumerate(case.steps, 1):
            if not model.predicts(step):
                continue
            expected, found = {"outcome": model.apply(step)}, {"outcome": product.apply(step)}
            if not isinstance(step, Put | Rename | Remove):
                expected |= model.state()._asdict()
                found |= read_state(product)._asdict()
            differences = [
                f"{name}\n  model:   {expected[name]}\n  product: {found[name]}"
                for name in expected
                if expected[name] != found[name]
            ]
            if differences:
                raise AssertionError(
                    "\n".join([f"After step {number}, {step}:", *differences, product.messages])
                )


@pytest.mark.parametrize("mode", MODES)
def test_the_model_predicts_every_step(holds, mode):
    holds(law, lambda random: make_case(random, [mode]), percent=60 * MODES[mode] / sum(MODES.values()))


def test_a_dismissal_outlasts_the_undo_of_an_earlier_fix(start):
    steps = Put("a", (Row(1, 1), Row(None, 1))), Run(), Fix(0, {"n": 2}), Dismiss(0), Undo()
    law(start, Case(Settings(mode="upsert", key=True), steps))


def test_a_copy_that_no_run_has_read_is_no_rename(start):
    first, second = (Row(1, 1),), (Row(2, 2),)
    steps = (
        Put("1a", first),
        Run(),
        Remove("1a"),
        Put("2a", first),
        Run(backfill=(4, 4)),
        Put("2a", second),
        Run(),
    )
    law(start, Case(Settings(mode="append", dated=True), steps))
