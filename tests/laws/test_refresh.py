"""Refresh: a full refresh gives the live rows that loading the same files one by one gave."""

from dataclasses import replace

from etl_pipeline.operations.verify import verify
from tests.laws.cases import BAD, AddParent, Put, Rename, Run
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_state


def make_case(random):
    settings = any_settings(random, ["upsert", "append", "insert", "replace"])
    if settings.mode == "upsert" and not settings.is_snapshot and random.random() < 0.4:
        settings = replace(
            settings, cursor=True, order_by=False, v_type="date"
        )  # For cursors from the future.
    # The law's exceptions: no row is behind the mark, no rule is across rows, and nothing is fixed.
    settings = replace(settings, lookback=200 * settings.cursor, unique=False, max_reject_rate=None)
    if settings.deletes == "absent":
        settings = replace(settings, order_by=False, references=False)
    if settings.sql and not settings.is_snapshot:
        settings = replace(settings, v_type="integer")  # A future cursor depends on when it is read.
    sequence = Sequence(random, settings)
    names = [f"{random.randint(1, 4) if settings.dated else ''}{letter}" for letter in "abcdefgh"]
    may_change = settings.is_snapshot or settings.on_changed_file == "replace"
    for _ in range(random.randint(2, 4)):
        name = random.choice(sorted(sequence.files)) if sequence.files and random.random() < 0.5 else None
        if name and not settings.sql and (not may_change or random.random() < 0.4):
            sequence.add(Rename(name, f"{name[:-1]}{names.pop()[-1]}"))
        elif not (name and may_change):
            name = names.pop(0)
        rows = sequence.any_rows(name)
        if settings.deletes == "absent":  # A key whose row is bad keeps its earlier row, which no file has.
            rows = tuple(row._replace(id=row.id or 1, n=1 if row.n == BAD else row.n) for row in rows)
        # A file that is overwritten with loaded content keeps its rows until a refresh, with a warning.
        if not (settings.on_changed_file == "replace" and rows in sequence.contents):
            sequence.contents.append(rows)
            sequence.add(Put(name, rows))
        elif sequence.files:  # Or a file might be renamed and overwritten with no run to see it between.
            sequence.add(Run())
    # In insert and with a future cursor, it matters that an orphan loads after the rows that followed it.
    if settings.references and settings.mode != "insert" and not (settings.cursor and settings.has_times):
        sequence.add(AddParent(2))
    return sequence.case()


def law(start, case):
    if not any(isinstance(step, Put) for step in case.steps):
        return
    with start(case.settings) as product:
        for step in case.steps:
            product.apply(step)
            if isinstance(step, Put) and product.apply(Run()).status == "failed":
                return  # A file that has not loaded is no part of the law.
        before, found = read_state(product), verify(product.project.job())
        assert found.status == "equal", found  # It compares the table with what a refresh would give.
        assert product.apply(Run(full_refresh=True, force=True)).status == "succeeded", product.messages
        after = read_state(product)
    assert after.live == before.live, f"One by one: {before.live}\nRefreshed: {after.live}"


def test_a_full_refresh_gives_the_same_rows(holds):
    holds(law, make_case, percent=7)
