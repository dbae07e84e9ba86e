"""Each change to a source's table that is applied by itself, and each that is not."""

from decimal import Decimal

import polars as pl
import pytest


def changes(project):
    return [change for (change,) in project.sql("select change from schema_versions order by version")]


def migrations(project):
    return sorted(file.name for file in project.root.glob("var/migrations/*"))


def test_a_new_column_is_added(project):
    project.load("id\n1\n", key="id")
    project.load("id,note\n2,a\n", columns={"twice": {"type": "integer", "compute": "id * 2"}})
    assert changes(project) == ["create", "add note text; add twice integer"]
    assert (project.rows(), migrations(project)) == ([(1, None, None), (2, "a", 4)], [])


@pytest.mark.parametrize(("old", "new"), [("integer", "decimal(18,3)"), ("decimal(5,1)", "decimal(12,3)")])
def test_a_widening_is_applied(project, old, new):
    project.load("id,v\n1,5\n", key="id", columns={"v": old})
    project.sql("create index mine on t (v)")
    result = project.load("id,v\n1,5\n2,123456.125\n", columns={"v": new}, decimal_mark=".")
    assert (result.counts.unchanged, result.all_warnings) == (1, [])
    assert project.sql("select v / 2 from t order by id") == [(Decimal("2.5"),), (Decimal("61728.0625"),)]
    assert changes(project) == ["create", f"change v from {old} to {new}"]
    project.sql("drop index mine")


def test_a_format_that_states_a_wider_type_is_followed(project):
    project.configure(type="parquet", path="in/*.parquet")
    for name, value in {"1": 1, "2": Decimal("1.50")}.items():
        pl.DataFrame({"v": [value]}).write_parquet(project.root / "in" / f"{name}.parquet")
        project.run()
    assert project.values("v") == [1, Decimal("1.5")]


def test_a_widening_leaves_a_view_in_place(project):
    project.load("v\n1\n", columns={"v": "integer"})
    project.sql("create view mine as select v from t")
    project.load("v\n2\n", columns={"v": "decimal(18,2)"})
    assert project.sql("select sum(v) from mine") == [(3,)]


def test_a_decimal_too_small_for_the_stored_integers_is_no_widening(project):
    project.load("v\n123456\n", columns={"v": "integer"})
    assert "Not applied" in project.load("v\n2\n", columns={"v": "decimal(5,2)"}).all_warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "first", "fitting", "stored", "lost"),
    [
        ("decimal(18,4)", "decimal(10,2)", "1.5", "2.25", Decimal("2.25"), None),
        ("text", "integer", "1", "2", "2", None),
        ("integer", "text", "1", "2", 2, "007"),
        ("integer", "float", "1", "2", 2, "2.5"),
        ("date", "timestamp", "2024-01-01", "2024-01-02", "2024-01-02", "2024-01-02 10:00"),
    ],
)
def test_another_type_waits_for_review_and_blocks_only_a_loss(
    project, old, new, first, fitting, stored, lost
):
    project.load(f"v\n{first}\n", columns={"v": old})
    [warning] = project.load(f"v\n{fitting}\n", columns={"v": new}).all_warnings
    assert f"change v from {old} to {new}. Review and run var/migrations/t_v2_change_v" in warning
    assert (project.types()["v"], project.values("v")[1], changes(project)) == (old, stored, ["create"])
    if lost:
        assert "line 2: v has" in project.refusal(f"v\n{lost}\n")

    project.migrate()
    result = project.load(f"v\n{first}\n{first}\n")
    assert (project.types()["v"], result.all_warnings, len(project.rows())) == (new, [], 4 + bool(lost))


def test_a_removed_or_renamed_column_stays_and_is_never_erased(project):
    project.load("id,name\n1,a\n", key="id")
    assert "drop name" in project.load("id,label\n2,b\n").all_warnings[-1]
    assert project.rows() == [(1, "a", None), (2, None, "b")]
    assert "would erase" in project.refusal("id,label\n1,c\n")
    project.migrate("*drop_name")
    assert (project.run().all_warnings, project.rows(order="id")) == ([], [(1, "c"), (2, "b")])


def test_a_removed_formula_does_not_erase_its_column(project):
    project.load("id,n\n1,1\n", key="id", columns={"twice": {"type": "integer", "compute": "n * 2"}})
    assert "would erase" in project.refusal("id,n\n1,2\n", columns={})


def test_another_key_blocks_until_its_migration_is_run(project):
    project.load("id,v\n1,a\n", key="id")
    assert "change the key from (id) to (id, v)" in project.refusal("id,v\n1,b\n", key=["id", "v"])
    project.migrate()
    assert (project.run().error, project.rows()) == (None, [(1, "a"), (1, "b")])


@pytest.mark.parametrize(
    "column", [{"type": "minor_units", "currency": "EUR"}, {"type": "integer", "mask": "redact"}]
)
def test_another_meaning_needs_a_full_refresh(project, column, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "one")
    project.load("v\n1\n", columns={"v": "integer"})
    assert "run a full refresh" in project.refusal("v\n2\n", columns={"v": column})
    assert (project.run(full_refresh=True).error, migrations(project)) == (None, [])
    assert 1 not in project.values("v")


def test_the_type_of_a_version_cannot_drift(project):
    project.load("id,at\n1,9\n", key="id", order_by="at", columns={"at": "text"})
    assert "Not applied" in project.refusal("id,at\n1,10\n", columns={"at": "integer"})


def test_a_dry_run_writes_no_migration(local):
    local.load("v\n1\n")
    local.put("2.csv", "v\n2\n")
    assert "A real run writes" in local.configure(columns={"v": "text"}).run(dry_run=True).all_warnings[0]
    assert migrations(local) == []


def test_another_type_for_the_key_blocks(project):
    project.load("id,v\n007,a\n", key=["id"])
    assert "change id from text to integer" in project.refusal("id,v\n007,b\n", columns={"id": "integer"})
