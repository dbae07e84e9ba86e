"""Size: chunks, shards, one process or a DAG's tasks, SQLite or PostgreSQL: none changes a result."""

import pytest

from etl_pipeline.model import limits
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import trace


def make_case(random):
    sequence = Sequence(random, any_settings(random))
    sequence.put()  # So that the first run has several files to share out.
    sequence.deliver()
    return sequence.grow(random.randint(1, 2)).case(
        chunk_bytes=random.choice([1, 25, 2**20]),
        shard_bytes=random.choice([1, 60]),
        is_spooled=random.random() < 0.6,
    )


def law(start, case):
    """The usual sizes in one process on SQLite, against the case's sizes on the test's database."""
    with start(case.settings, database="sqlite") as product:
        usual = trace(product, case.steps)
    with (
        pytest.MonkeyPatch.context() as patch,
        start(case.settings, is_spooled=case.options["is_spooled"]) as product,
    ):
        patch.setattr(limits, "CHUNK_BYTES", case.options["chunk_bytes"])
        patch.setattr(limits, "SHARD_BYTES", case.options["shard_bytes"])
        patch.setattr(limits, "MAX_PARTS", 2)
        other = trace(product, case.steps)
    for expected, found in zip(usual, other, strict=True):
        assert found == expected, f"With the usual sizes: {expected}\nWith these: {found}"


def test_no_size_and_no_database_changes_a_result(holds):
    holds(law, make_case, percent=4)
