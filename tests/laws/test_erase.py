"""Erase: it takes only its own rows, and nothing that happens later brings them back."""

import json

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.model.rows import REDACTED
from tests.laws.cases import Fix, Put, Run
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_state
from tests.laws.spelling import read_row


def make_case(random):
    sequence = Sequence(random, any_settings(random), refresh=3, undo=3).grow(random.randint(2, 4))
    before = len(sequence.steps)
    return sequence.grow(random.randint(2, 3)).case(before=before, is_spooled=random.random() < 0.3)


def ids_kept(product):
    """In the table, its undo data, the rejects, and any file of the lake."""
    project = product.project
    catalog = "tablename from pg_tables" if project.url else "name from sqlite_master where type = 'table'"
    tables = [name for (name,) in project.sql(f"select {catalog}") if name == "t" or name.endswith("_t")]
    found = [
        each
        for name in tables
        if "id" in project.columns(name)
        for (each,) in project.sql(f"select id from {name}")
    ]
    rejects = project.sql("select fields, sealed from pipeline_rejects")
    fields = [each for each, _ in rejects]
    # A masked value that a fix has changed can be read only there.
    typed = {json.loads(Secret().unseal(each))["fields"]["id"] for _, each in rejects if each}
    for rows in map(pl.read_parquet, project.root.glob("lake/**/*.parquet")):
        values = rows.to_dict(as_series=False)
        found += values.get("id", [])
        fields += values.get("fields", [])
    found += [json.loads(each)["id"] for each in fields if each]
    return typed | {
        read_row(product.settings, dict.fromkeys(["n", "v", "p", "op"]) | {"id": each}).id
        for each in found
        if each and each != REDACTED
    }


def law(start, case):
    earlier, later = case.steps[: case.options["before"]], case.steps[case.options["before"] :]
    with start(case.settings, is_spooled=case.options["is_spooled"]) as product:
        for step in earlier:
            product.apply(step)
        if not product.project.has_table():
            return
        before = read_state(product)
        product.project.json("erase", "--where", "id=1", "--yes", "--source", "feed")
        after = read_state(product)
        assert after.table == [each for each in before.table if each[0].id != 1]
        assert after.mark == before.mark
        for step in [Run(), *later]:
            if not (isinstance(step, Fix) and step.changes.get("id") == 1):  # A person may type it in again.
                product.apply(step)
            if not isinstance(step, Put):
                read_state(product)
                assert 1 not in {each and int(each) for each in ids_kept(product)}, (
                    f"It is back after {step}."
                )


def test_erased_rows_never_come_back(holds):
    holds(law, make_case, percent=5)
