"""Undo: a run and its undo leave the table, the rejects, the mark and the lake as they were."""

from dataclasses import replace

from tests.laws.cases import Case, Put, Run
from tests.laws.generate import MODES, Sequence, any_settings
from tests.laws.model.source import Model
from tests.laws.reading import read_exactly, read_state


def make_case(random, modes=tuple(MODES)):
    sequence = Sequence(random, any_settings(random, modes), dismiss=0, undo=0, rename=0.5, refresh=2.5)
    return sequence.grow(random.randint(2, 5)).case()


def law(start, case):
    with start(case.settings) as product:
        earlier = []  # For each step that committed: how many runs came before it, and the state then.
        for step in case.steps:
            runs, state = len(product.runs), None if isinstance(step, Put) else read_exactly(product)
            product.apply(step)
            earlier += [(runs, state, step)] if len(product.runs) > runs else []
        # Only the last three replacements of a table can be undone.
        for runs, state, step in reversed(earlier[-3:]):
            while len(product.runs) > runs:
                assert product.undo(product.runs[-1]).status == "undone", product.messages
            found = read_exactly(product)
            for name in state:
                assert found[name] == state[name], (
                    f"Before {step}, {name} had {state[name]}\nand after its undo {found[name]}"
                )


def test_runs_and_their_undos_leave_all_as_it_was(holds):
    holds(law, make_case, percent=8)


def make_separate_runs(random):
    # Files that stand by themselves: no mark, snapshot or gate makes one run's rows depend on another's.
    settings = any_settings(random, ["upsert", "history", "append", "insert"])
    settings = replace(settings, sql=False, cursor=False, lookback=0, max_reject_rate=None)
    if settings.deletes == "absent" and settings.mode == "upsert":
        settings = replace(settings, deletes="marker")
    sequence = Sequence(random, replace(settings, dated=settings.dated or settings.is_snapshot))
    for day in random.sample("1234", 3):
        name = f"{day}a" if sequence.settings.dated else f"a{day}"
        rows = sequence.any_rows(name)[: random.choice([1, 1, 2])]
        if rows not in sequence.files.values():
            sequence.add(Put(name, rows))
    return Case(sequence.settings, tuple(sequence.steps), {"undone": random.randrange(2)})


def law_out_of_order(start, case):
    """The undo of an earlier run is refused and changes nothing, or it is as if the file had never come."""
    model, undone = Model(case.settings), None
    with start(case.settings) as product:
        for number, put in enumerate(case.steps):
            product.apply(put)
            if product.apply(Run()).status != "succeeded":
                return
            if number == case.options["undone"]:
                undone = product.runs[-1]
            else:
                model.apply(put)
                model.apply(Run())
        before = read_exactly(product)
        if not undone or product.undo(undone).status == "refused":
            assert read_exactly(product) == before
        else:
            found, expected = read_state(product).table, model.state().table
            assert found == expected, f"After the undo: {found}\nWithout that file: {expected}"


def test_an_undo_out_of_order_takes_back_only_its_own_run(holds):
    holds(law_out_of_order, make_separate_runs, percent=3)
