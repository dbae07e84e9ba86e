"""`target.ledger_schema`."""

import pytest

from etl_pipeline.model.errors import ConfigError


@pytest.fixture
def feed(new_project):
    return new_project("postgresql").configure(key="id", deletes={"column": "gone"})


def aim(project, **target):
    project.target = {"url": project.url, **target}
    return project.configure()


def tables(project, schema):
    return {name for (name,) in project.sql(f"select tablename from pg_tables where schemaname = '{schema}'")}


def refusal(project):
    with pytest.raises(ConfigError) as caught:
        project.run()
    return str(caught.value)


@pytest.mark.parametrize("schema", ["raw", None])
def test_the_analysts_schema_has_only_their_tables(feed, schema):
    aim(feed, schema=schema, ledger_schema="etl").with_sections(
        transforms=[{"name": "copy", "sql": "select id from t"}]
    )
    feed.put("1.csv", "id,n,gone\n1,1,\n2,2,\n")
    assert (feed.run(dry_run=True).counts.inserted, tables(feed, "etl")) == (2, set())
    feed.run()
    second = feed.load("id,n,gone,more\n1,5,,a\n2,2,true,\n3,x,,\n")
    assert feed.run(dry_run=True, full_refresh=True).error is None
    assert tables(feed, schema or "public") == {"t", "copy"}
    assert {"pipeline_runs", "_undo_t", "_tombstones_t"} < tables(feed, "etl")
    assert (feed.codes(), feed.json("status")[0]["health"]) == ([(4, "BAD_TYPE")], "rejects")
    feed.undo(second)
    assert feed.sql(f"select id, n from {schema or 'public'}.t order by 1") == [(1, 1), (2, 2)]


def test_a_migration_finds_both_schemas(feed):
    aim(feed, schema="raw", ledger_schema="etl").load("id,n,gone\n1,1,\n")
    feed.load("id,gone\n2,\n")
    feed.migrate("*drop_n")
    assert "n" not in feed.columns("raw.t")


@pytest.mark.parametrize(("before", "after"), [(None, "etl"), ("etl", None), ("etl", "other")])
def test_a_ledger_is_not_left_behind_and_the_advice_moves_it(feed, before, after):
    first = aim(feed, schema="raw", ledger_schema=before).load("id,gone\n1,\n")
    second = feed.load("id,gone\n1,true\n")
    message = refusal(aim(feed, schema="raw", ledger_schema=after))
    assert f"is in {before or 'raw'}" in message
    feed.sql(message.partition("none of them runs: ")[2])
    assert (feed.run().status, tables(feed, before or "raw") - {"t"}) == ("skipped", set())
    feed.undo(second)
    assert feed.sql("select _pipeline_run_id from raw.t where _deleted_at is null") == [(first.run_id,)]


def test_two_stages_of_one_pipeline_cannot_share_a_ledger(feed):
    aim(feed, schema="dev", ledger_schema="etl").load("id,gone\n1,\n")
    assert "its own target.ledger_schema" in refusal(aim(feed, schema="prod", ledger_schema="etl"))
    assert aim(feed, schema="prod", ledger_schema="prod_etl").run().counts.inserted == 1


def test_pipelines_with_schemas_of_their_own_can_share_a_ledger(feed):
    aim(feed, schema="sales", ledger_schema="etl").load("id,gone\n1,\n")
    aim(feed, schema="stock", ledger_schema="etl").with_sections(pipeline={"name": "stock"})
    assert feed.configure(table="items").run().counts.inserted == 1
    assert (tables(feed, "sales"), tables(feed, "stock")) == ({"t"}, {"items"})


def test_another_stage_cannot_use_a_ledger_that_is_beside_its_tables(feed):
    feed.load("id,gone\n1,\n")
    assert "tables in public" in refusal(aim(feed, schema="dev", ledger_schema="public"))


def test_a_namesake_in_another_schema_is_not_adopted_as_if_renamed(feed):
    aim(feed, schema="sales", ledger_schema="etl").load("id,gone\n1,\n")
    aim(feed, schema="stock", ledger_schema="etl").with_sections(pipeline={"name": "stock"})
    assert "in another schema" in feed.cli("adopt").stdout
