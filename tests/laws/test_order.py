"""Order: rows with versions of their own give the same table in any order, and in any grouping into runs."""

from dataclasses import replace
from random import Random

from tests.laws.cases import BAD, AddParent, Case, Put, Run, date_of
from tests.laws.generate import any_row, any_settings
from tests.laws.reading import read_state


def make_case(random):
    # Left out, since they are meant to depend on order: insert, the mark, and rules and gates on a batch.
    settings = any_settings(random, ["upsert", "history", "append", "replace"])
    settings = replace(settings, sql=False, cursor=False, lookback=0, unique=False, max_reject_rate=None)
    settings = replace(settings, dated=settings.dated or settings.is_snapshot or not settings.order_by)
    # A newer snapshot resolves the orphans of an older one, which then never load.
    settings = replace(settings, references=settings.references and not settings.is_snapshot)
    names = ["1a", "2a", "3a", "4a"] if settings.dated else list("abcd")
    steps, taken = [], set()
    for name in random.sample(names, random.randint(2, 4)):
        rows = []
        for row in (any_row(random, settings) for _ in range(random.randint(1, 4))):
            row = _for_a_snapshot(row, name, settings, is_first=not rows) if settings.is_snapshot else row
            if (version := (row.id, row.v, date_of(name))) not in taken:
                taken.add(version)
                rows.append(row)
        steps += [Put(name, tuple(rows))] if rows else []
    steps += [AddParent(2)] * settings.references
    return Case(settings, tuple(steps), {"shuffle": random.randrange(1000)})


def _for_a_snapshot(row, name, settings, is_first):
    """A snapshot is the truth of its day, so its versions follow the days, and it has a good row.

    Outside history only the newest one loads, so what a bad row leaves in place does depend on the order.
    """
    row = row._replace(v=date_of(name) if settings.order_by else None)
    if is_first or (settings.mode == "upsert" and settings.deletes):
        return row._replace(id=row.id or 1, n=1 if row.n == BAD else row.n)
    return row


def law(start, case):
    random, settings = Random(case.options["shuffle"]), case.settings
    puts = sorted((step for step in case.steps if isinstance(step, Put)), key=lambda step: step.name)
    in_one_run = [*(step for step in case.steps if step not in puts), *puts, Run()]
    shuffled = []
    for step in random.sample(case.steps, len(case.steps)):
        shuffled += [step, Run()] if isinstance(step, Put) and random.random() < 0.85 else [step]

    def table_after(steps):
        with start(settings) as product:
            for step in steps:
                product.apply(step)
            state = read_state(product)
        return state.table if settings.mode == "history" else state.live

    one, other = table_after(in_one_run), table_after([*shuffled, Run()])
    assert one == other, f"In one run: {one}\nAfter {shuffled}: {other}"


def test_the_order_of_arrival_changes_nothing(holds):
    holds(law, make_case, percent=7)
