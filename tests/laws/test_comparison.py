"""Comparison: an upsert that is compared in the client leaves just what one that is compared in the database does."""

import pytest

from etl_pipeline.model import limits
from tests.laws import test_model, test_undo
from tests.laws.cases import Put, Remove, Rename
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_state, read_tables

pytestmark = pytest.mark.parametrize("database", ["postgresql"])

#: Each run has its own.
MOMENTS = {"_pipeline_run_id", "_extracted_at", "_deleted_at"}


def make_case(random):
    sequence = Sequence(random, any_settings(random, ["upsert"]), deliver=25)
    return sequence.grow(random.randint(4, 7)).case(chunk_bytes=random.choice([1, 2**20]))


def trace(start, case, large):
    with pytest.MonkeyPatch.context() as patch, start(case.settings) as product:
        patch.setattr(limits, "LARGE_BATCH_BYTES", large)
        patch.setattr(limits, "CHUNK_BYTES", case.options["chunk_bytes"])
        for step in case.steps:
            outcome = product.apply(step)
            if not isinstance(step, Put | Rename | Remove):
                rows = [
                    {name: row[name] for name in row.keys() - MOMENTS} for row in read_tables(product)["t"]
                ]
                yield step, outcome, read_state(product), sorted(rows, key=lambda row: row["id"])


def test_the_client_and_the_database_agree_down_to_the_lineage(holds):
    def law(start, case):
        in_the_database = list(trace(start, case, large=2**40))
        for expected, found in zip(in_the_database, list(trace(start, case, large=0)), strict=True):
            assert found == expected, f"In the database: {expected}\nIn the client: {found}"

    holds(law, make_case, percent=6)


@pytest.mark.parametrize("law", [test_model, test_undo], ids=["model", "undo"])
def test_the_other_laws_hold_in_the_client(holds, monkeypatch, law):
    monkeypatch.setattr(limits, "LARGE_BATCH_BYTES", 0)
    holds(law.law, lambda random: law.make_case(random, ["upsert"]), percent=4)
