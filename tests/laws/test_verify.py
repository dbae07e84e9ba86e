"""Verify: it changes nothing, sees any edit by hand, and its repair leaves no difference and can be undone."""

from dataclasses import replace

from etl_pipeline.operations.verify import verify
from tests.laws.cases import Run
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_exactly, read_state

EDITS = ["update t set n = 77", "delete from t", "update t set n = null"]


def make_case(random):
    settings = replace(any_settings(random), max_reject_rate=None, mask=None)
    return Sequence(random, settings).grow(random.randint(2, 5)).case(edit=random.choice(EDITS))


def law(start, case):
    with start(case.settings) as product:
        for step in case.steps:
            product.apply(step)
        if product.apply(Run()).status == "failed" or not product.project.has_table():
            return
        project, before = product.project, read_exactly(product)
        first = verify(project.job())
        assert read_exactly(product) == before
        if first.error:  # Such as that all its files are gone.
            assert (
                "nothing to compare" in first.error or "No file" in first.error or "Not read" in first.error
            ), first.error
            return

        def table():
            return sorted(map(repr, project.sql("select * from t")))

        live, loaded = read_state(product).live, table()
        is_live = {"_is_current": "and _is_current", "_deleted_at": "and _deleted_at is null"}
        only_live = " ".join(is_live.get(name, "") for name in project.columns())
        project.sql(f"{case.options['edit']} where _source_line = 2 {only_live}")
        edited, found = table(), verify(project.job(), repairs=True)
        if first.status == "equal" and edited != loaded and not first.explained:
            assert found.status != "equal", found
        if found.status == "failed":
            assert "cannot be repaired" in found.error or "no rows" in found.error, found.error
        elif found.status == "repaired":
            assert (again := verify(project.job())).status == "equal", again
            if first.status == "equal" and not first.explained:
                assert read_state(product).live == live
            for run in (each for each in reversed(found.runs) if each.status == "succeeded"):
                product.runs.append(run.run_id)
                assert product.undo(run.run_id).status == "undone", product.messages
            assert table() == edited


def test_verify_sees_every_edit_and_its_repair_can_be_undone(holds):
    holds(law, make_case, percent=7)
