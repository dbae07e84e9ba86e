"""Where a load goes, and the advice that a slip gets."""

import pytest

from etl_pipeline import ConfigError, load_pipeline


def test_a_file_that_sets_only_the_schema_loads_into_the_default_database(new_project, monkeypatch):
    project = new_project("postgresql")
    monkeypatch.setenv("ETL_PIPELINE_DEFAULTS", f"target: {{url: '{project.url}'}}")
    project.target = {"schema": "sales"}
    project.configure().put("a.csv", "n\n1\n")
    output = project.cli("run").output
    assert project.sql("select n from sales.t") == [(1,)]
    assert f"Target: PostgreSQL, {project.url.partition('@')[2]}, schema sales" in output


@pytest.mark.parametrize("target", [{"path": "own.db"}, {"type": "sqlite"}, {"conn_id": "own"}, {}])
def test_a_file_with_a_database_of_its_own_takes_nothing_from_the_default_one(local, monkeypatch, target):
    monkeypatch.setenv("ETL_PIPELINE_DEFAULTS", "target: {url: 'postgresql://127.0.0.1/a', schema: raw}")
    local.target = target
    found = load_pipeline(local.configure().file).target
    assert (found.url, found.db_schema) == (None, None)


def test_sections_are_merged_key_by_key_and_a_slip_is_found_where_it_is(local, monkeypatch):
    monkeypatch.setenv(
        "ETL_PIPELINE_DEFAULTS", "storage: {work: shared, reports: pages}\ncleaning: {trim: false}"
    )
    pipeline = load_pipeline(
        local.with_sections(storage={"work": "own"}, cleaning={"null_synonyms": ["-"]}).file
    )
    assert (pipeline.storage.work, pipeline.storage.reports, pipeline.cleaning.trim) == ("own", "pages", True)
    monkeypatch.setenv("ETL_PIPELINE_DEFAULTS", "storage: {reprots: pages}")
    with pytest.raises(ConfigError, match="ETL_PIPELINE_DEFAULTS, line 1"):
        load_pipeline(local.file)


@pytest.mark.parametrize(
    ("target", "source"),
    [
        ({"url": "bigquery://project/data"}, {}),
        ({}, {"type": "sql", "url": "mssql+pyodbc://127.0.0.1/erp", "source_table": "t"}),
        ({}, {"type": "api", "url": "ftp://127.0.0.1/rows"}),
    ],
)
def test_an_unknown_scheme_fails_offline(local, target, source):
    local.target = target
    done = local.configure(**source).cli("check", "--offline")
    assert (done.exit_code, ":// is not supported here" in done.output) == (2, True)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("oath", None), ("data", None), ("verb", None), ("pth", "path"), ("kye", "key"), ("mede", "mode")],
)
def test_only_a_likely_slip_gets_a_suggestion(local, typed, meant):
    with pytest.raises(ConfigError, match=f'Did you mean "{meant}"' if meant else "The keys here are"):
        load_pipeline(local.configure(**{typed: 1}).file)


def test_a_transform_finds_a_function_in_public(new_project):
    project = new_project("postgresql")
    project.sql(
        "create function twice(bigint) returns bigint return $1 * 2; create table t as select 99 as n"
    )
    project.target["schema"] = "sales"
    project.with_sections(transforms=[{"name": "doubled", "sql": "select twice(n) as n from t"}]).put(
        "a.csv", "n\n2\n"
    )
    assert (project.run_all().transforms.error, project.sql("select n from sales.doubled")) == (None, [(4,)])
