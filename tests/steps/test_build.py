"""SQL transforms."""

from contextlib import closing
from decimal import Decimal

import pytest

from etl_pipeline.write.transform_table import TransformTable

TOTALS = {"name": "totals", "sql": "select g, sum(n) as n from t group by g; -- by group"}


@pytest.fixture
def shop(project):
    project.put("all.csv", "id,g,n\n1,a,1\n2,a,2\n3,b,4\n")
    return project.configure(mode="replace")


def build(project, *transforms, tables=(), **options):
    return (
        project.with_sections(transforms=list(transforms), load={"tables": list(tables)})
        .run_all(**options)
        .transforms
    )


def totals(project):
    return project.sql("select g, n from totals order by g")


def test_a_vanished_group_disappears_and_views_and_grants_stay(shop):
    build(shop, TOTALS, tables=[{"name": "totals", "primary_key": "g", "indexes": ["n", ["g", "n"]]}])
    shop.sql("create view mine as select n from totals")
    if shop.url:
        shop.sql("grant select on totals to public")
    shop.put("all.csv", "id,g,n\n1,a,7\n")
    result = shop.run_all().transforms
    assert shop.sql("select * from mine") == [(7,)]
    assert shop.sql("select _source_file, _pipeline_run_id, _transform_steps from totals") == [
        ("in/*.csv", result.run_id, "totals")
    ]
    assert not shop.url or shop.sql("select has_table_privilege('public', 'totals', 'select')") == [(True,)]
    assert shop.sql(
        "select status, rows_inserted from pipeline_runs where source = 'transforms' order by start_time"
    ) == [("SUCCEEDED", 2), ("SUCCEEDED", 1)]


def test_a_reader_never_sees_half_a_build(shop, monkeypatch):
    both = [TOTALS, {"name": "grand", "sql": "select sum(n) as n from totals"}]
    build(shop, *both)
    shop.put("all.csv", "id,g,n\n1,a,1\n")
    publish, seen = TransformTable.publish, []

    def look(*arguments):
        publish(*arguments)
        seen.extend(shop.sql("select (select sum(n) from totals), n from grand"))

    monkeypatch.setattr(TransformTable, "publish", look)
    build(shop, *both)
    assert (seen, shop.sql("select n from grand")) == ([(7, 7)] * 2, [(1,)])


@pytest.mark.parametrize(
    ("second", "table", "words"),
    [
        ({"sql": "select nothing from totals"}, {}, "nothing"),
        ({"sql": "delete from t"}, {}, "syntax error"),
        ({"sql": "select * from t a join t b on a.id = b.id"}, {}, "two columns named g, id, n"),
        ({"sql": "select 1 as k from t"}, {"primary_key": "k"}, '2 rows have the primary key (k) = "1"'),
        ({"sql": "select nullif(id, 1) as k from t"}, {"primary_key": "k"}, "null in 1 of"),
        ({"sql": "select nullif(id, 1) as k from t"}, {"not_null": "k"}, "null in 1 of"),
        ({"sql": "select id from t"}, {"columns": {"ids": {"required": True}}}, 'Did you mean "id"'),
        ({"sql": "select id from t"}, {"indexes": ["g"]}, 'no column "g"'),
        (
            {"sql": "select 'z' as g"},
            {"foreign_keys": [{"column": "g", "references": "totals.g"}]},
            "not in totals.g: z",
        ),
        (
            {"sql": "select 9 as id"},
            {"foreign_keys": [{"column": "id", "references": "feed.id"}]},
            "not in feed.id: 9",
        ),
        (
            {
                "sql": "select n from t",
                "expect": [{"type": "expect_column_values_to_be_between", "column": "n", "max_value": 8}],
            },
            {},
            "fails in 1 row",
        ),
        (
            {"sql": "select n from t", "expect": [{"type": "expect_table_row_count_to_equal", "value": 5}]},
            {},
            "found 2",
        ),
    ],
)
def test_a_failed_build_names_the_cause_and_leaves_every_table(shop, second, table, words):
    keyed = {"name": "totals", "primary_key": "g"}
    build(shop, TOTALS, tables=[keyed])
    shop.put("all.csv", "id,g,n\n1,a,8\n2,a,9\n")
    result = build(shop, TOTALS, {"name": "second", **second}, tables=[keyed, {"name": "second", **table}])
    assert result.error.startswith("second: ")
    assert words in result.error
    assert (totals(shop), result.counts.inserted) == ([("a", 3), ("b", 4)], 0)
    assert shop.cli("run").exit_code == 1


def test_keys_are_declared_in_the_database_and_survive_a_rebuild(shop):
    lines = {"name": "lines", "sql": "select a.*, b._source_file from t a join t b on a.id = b.id"}
    link = {"column": "g", "references": "totals.g"}
    tables = [
        {"name": "totals", "primary_key": "g"},
        {"name": "lines", "not_null": "n", "foreign_keys": [link]},
    ]
    assert [build(shop, TOTALS, lines, tables=tables).error for _ in range(2)] == [None, None]
    with closing(shop.connect()) as connection:
        if not shop.url:
            connection.execute("pragma foreign_keys = on")
        for values, words in {"'z', 1": "(?i)foreign key", "'a', null": "(?i)not.null"}.items():
            with pytest.raises(Exception, match=words):
                connection.execute(f"insert into lines (g, n) values ({values})")


def test_other_columns_and_types_than_expected_are_warnings(shop):
    columns = {"g": "integer", "n": "decimal(18,2)", "gone": "text"}
    warnings = build(shop, TOTALS, tables=[{"name": "totals", "columns": columns}]).all_warnings
    assert warnings == ["totals.g is text, and should be integer.", "totals has no column gone."]


def test_a_suite_that_passes_is_in_the_data_docs(shop):
    rules = [
        {"type": "expect_column_values_to_be_unique", "column": "g"},
        {"type": "expect_column_values_to_be_between", "column": "n", "max_value": 3, "mostly": 0.5},
        {"type": "expect_column_values_to_be_null", "column": "n", "severity": "warning"},
    ]
    result = build(shop, TOTALS | {"expect": rules})
    assert (result.status, "totals" in result.data_docs.read_text()) == ("succeeded", True)


def test_a_transforms_table_evolves_as_a_sources_does(shop):
    def rebuilt(columns, **options):
        return build(shop, {"name": "one", "sql": f"select {columns} from t where id = 1"}, **options)

    rebuilt("id, n")
    assert rebuilt("id, n / 2.0 as n, g").all_warnings == []
    assert shop.sql("select id, n, g from one") == [(1, Decimal("0.5"), "a")]
    assert "drop g" in rebuilt("id, n").all_warnings[0]
    shop.migrate("*drop_g")
    assert "change id from bigint to text" in rebuilt("cast(id as text) as id, n").all_warnings[0]
    assert shop.sql("select id from one") == [(1,)]
    assert "would be lost" in rebuilt("g as id, n").error
    assert rebuilt("g as id, n", full_refresh=True).all_warnings == []
    assert shop.sql("select id from one") == [("a",)]


def test_sql_may_come_from_a_file_and_waits_for_its_sources(local):
    (local.root / "include" / "sql").mkdir(parents=True)
    (local.root / "include" / "sql" / "totals.sql").write_text(TOTALS["sql"])
    transform = {"name": "totals", "file": "totals.sql"}
    assert "feed has not loaded yet" in build(local, transform).warnings[0]
    local.put("1.csv", "g,n\na,1\n")
    assert (build(local, transform).status, totals(local)) == ("succeeded", [("a", 1)])


def test_a_dry_run_counts_the_new_rows_and_changes_nothing(shop):
    build(shop, TOTALS)
    before = shop.sql("select count(*) from pipeline_runs")
    shop.put("all.csv", "id,g,n\n1,a,1\n")
    assert build(shop, TOTALS, dry_run=True).counts.inserted == 1
    assert (len(totals(shop)), len(shop.rows()), shop.sql("select count(*) from pipeline_runs")) == (
        2,
        3,
        before,
    )


def test_a_transform_may_not_read_a_later_one(local):
    first, second = (
        {"name": "a", "sql": "select * from b"},
        {"name": "b", "sql": "with b as (select id from t) select * from b"},
    )
    local.with_sections(transforms=[second, first]).load("id\n1\n")
    assert (
        "reads b, which is not built before it"
        in local.with_sections(transforms=[first, second]).run_all().transforms.error
    )
    assert local.sql("select id from a") == [(1,)]
