"""Which tables a transform reads."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from etl_pipeline import ConfigError
from etl_pipeline.config.lineage import inputs
from etl_pipeline.config.loading import parse_pipeline

SQLITE, POSTGRES = {}, {"conn_id": "warehouse"}
IN_RAW = POSTGRES | {"schema": "raw"}


def on(targets, *statements):
    return [
        pytest.param(target, sql, id=f"{'-'.join(target.values()) or 'sqlite'}: {sql[:70]}")
        for target in targets
        for sql in statements
    ]


def sources_read(target, sql, **options):
    """By the transform `first`, which is built before `later`. The sources are `t` and `u`."""
    settings = {
        "target": target,
        "sources": {name: {"type": "csv", "path": "x.csv", "table": name} for name in "tu"},
        "transforms": [{"name": "first", "sql": sql}, {"name": "later", "sql": "select 1 as id"}],
    }
    pipeline = parse_pipeline(yaml.safe_dump(settings), Path("test.yaml"))
    return [source.name for source in inputs(pipeline, **options)["first"].sources]


@pytest.mark.parametrize(
    ("target", "sql"),
    on(
        [SQLITE, POSTGRES],
        "select * from t, later",
        "select * from t a,later b; -- both",
        "select * from (select * from t) a, later",
        "select * from (later join t using (id))",
        "select * from t where exists (select 1 from u, later)",
        "select (select max(later.id) from u, later) from t",
        "select id from t union all select u.id from u, later",
        'select * from t, "later"',
        "SELECT * FROM T, LATER",
        "select * from t, /* ' */ later where '--' <> ''",
        "select * from (with later as (select 1) select * from later) a join later on true",
        "select sum(id) over later from later window later as (order by id)",
    )
    + on(
        [SQLITE],
        "select * from [later]",
        "select * from `later`",
        'select * from t, "LATER"',
        "select * from MAIN.later",
        "with later as (select 1) select * from main.later",
        "select * from t where id in later",
    )
    + on(
        [POSTGRES],
        "select * from public.later",
        'select * from shop."public"."later"',
        "select * from only later",
        "select * from t, lateral (select * from u, later) a",
        "with later as (select * from later) select * from later",
        "with a as (select * from later), later as (select 1) select * from a",
        'with "Later" as (select 1) select * from later',
        "table later",
        "select id from t union all table later",
        "select * from (table later) a",
    )
    + on([IN_RAW], "select * from raw.later", "select * from t, RAW.later"),
)
def test_reading_a_later_transform_is_refused(target, sql):
    with pytest.raises(ConfigError, match="first reads later, which is not built before it"):
        sources_read(target, sql)


@pytest.mark.parametrize(
    ("target", "sql"),
    on(
        [SQLITE, POSTGRES],
        "select id, later, u, max(u) from t",
        "select * from t later",
        "select 'from later', 1 as \"from later\" from t -- , later",
        "select * from t where id is distinct from later",
        "with later as (select * from t), u as (select 1) select * from later, u",
        'with "later" (id) as materialized (select id from t) select * from (select * from LATER) a',
        "with later as (select * from t), a as (select * from later) select * from a union select * from later",
        "with recursive later as (select id from t union select id from later) select * from later",
    )
    + on(
        [SQLITE],
        "with later as (select id from t union select id from later) select * from later",
        "with a as (select * from later), later as (select * from t) select * from a",
        "select * from t indexed by later",
    )
    + on(
        [POSTGRES],
        "select extract(year from later) from t",
        "select $$ from later $$ from t",
        'select * from t, "Later"',
        "select * from t, later(1)",
        "select * from t, archive.later, archive.first",
        "select * from t later for share of later",
        "with t as (select * from t) select * from t",
        "select * from the_default_schema.t",
    )
    + on([IN_RAW], "select * from raw.t, public.later, public.u"),
)
def test_a_name_that_is_not_the_table_is_not_a_read(target, sql):
    assert sources_read(target, sql) == ["t"]


def test_the_connections_default_schema_need_not_be_public():
    assert sources_read(POSTGRES, "select * from t, public.first", default_schema="etl") == ["t"]
    with pytest.raises(ConfigError, match="reads later"):
        sources_read(POSTGRES, "select * from etl.later", default_schema="etl")


def test_a_transform_may_not_read_itself():
    with pytest.raises(ConfigError, match="reads first"):
        sources_read(SQLITE, "select * from t, first")


def test_reading_a_pipeline_file_does_not_import_sqlglot():
    look = "import sys, etl_pipeline.config.lineage; sys.exit('sqlglot' in sys.modules)"
    subprocess.run([sys.executable, "-c", look], check=True)


def test_a_later_transform_after_a_comma_fails_the_build(project):
    first = {"name": "joined", "sql": "select t.id from t, later"}
    later = {"name": "later", "sql": "select id from t"}
    project.with_sections(transforms=[later, first]).load("id\n1\n")
    built = project.with_sections(transforms=[first, later]).run_all().transforms
    assert "reads later, which is not built before it" in (built.error or "")
    assert project.sql("select id from joined") == [(1,)]


def test_a_statement_that_sqlglot_cannot_parse_still_builds(project):
    import sqlglot

    condition = "id between symmetric 2 and 0 order by id using <" if project.url else "cast(id as) = 1"
    sql = f"select id, later from t where {condition}"
    with pytest.raises(sqlglot.ParseError):
        sqlglot.parse(sql, read="postgres" if project.url else "sqlite")
    first, later = {"name": "odd", "sql": sql}, {"name": "later", "sql": "select id from odd"}
    project.with_sections(transforms=[first, later]).load("id,later\n1,2\n")
    assert project.sql("select id, _source_file from later") == [(1, "in/*.csv")]

    first["sql"] = f"select id from later where {condition}"
    assert "reads later" in project.configure().run_all().transforms.error
