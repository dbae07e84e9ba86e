"""What the settings of a source, its tables and its report do to a load."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import openpyxl
import pytest

from tests.project import counts


def write_source(project, settings):
    """As text, since a YAML writer would respell the numbers."""
    project.file.write_text(f"sources:\n  feed: {{type: csv, path: in/*.csv, table: t, {settings}}}\n")


@pytest.mark.parametrize(
    ("value", "live", "gone"),
    [
        ("1", "0", "1"),
        ("0", "1", "0"),
        ("2", "1", "2"),
        ("1", "false", "true"),
        ("0", "true", "false"),
        ("'1'", "true", "1"),
        ("false", "true", "FALSE"),
        ("X", "d", "x"),
    ],
)
def test_only_a_stated_value_marks_a_delete(local, value, live, gone):
    write_source(local, f"key: id, deletes: {{column: op, values: [{value}], action: hard}}")
    local.put("1.csv", f"id,op\n1,{live}\n2,{live}\n")
    local.run()
    local.put("2.csv", f"id,op\n1,{gone}\n")
    assert (counts(local.run()), local.values("id")) == ({"read": 1, "deleted": 1}, [2])


def test_a_number_that_stands_for_null_keeps_its_zeros(local):
    write_source(local, "cleaning: {null_synonyms: [-999.00]}")
    local.put("1.csv", "id,n\n1,-999.00\n2,12.50\n")
    local.run()
    assert local.values("n") == [None, Decimal("12.5")]


def test_a_sheet_that_is_named_like_a_number_keeps_its_zeros(local):
    book = openpyxl.Workbook()
    for name, month in {"2025.1": "January", "2025.10": "October"}.items():
        sheet = book.create_sheet(name)
        sheet.append(["id", "month"])
        sheet.append([1, month])
    book.save(local.root / "a.xlsx")
    local.file.write_text("sources: {feed: {type: excel, path: a.xlsx, table: t, sheet: 2025.10}}")
    local.run()
    assert local.values("month") == ["October"]


def test_the_fractions_in_a_rule_are_numbers(local):
    between = "{type: expect_column_values_to_be_between, column: n, min_value: 0.10, mostly: 0.50}"
    in_set = "{type: expect_column_values_to_be_in_set, column: n, value_set: [0.05, 0.10]}"
    write_source(local, f"columns: {{n: float}}, expect: [{between}, {in_set}]")
    local.put("1.csv", "n\n0.05\n0.1\n0.2\n")
    assert (local.run().counts.quarantined, local.values("n")) == (2, [Decimal("0.1")])


@pytest.mark.parametrize(
    ("cleaning", "stored"),
    [
        ({"trim": True}, "New york"),
        ({"trim": False}, " New york "),
        ({"text_standardization": [{"column": "city", "case": "lower"}]}, "new york"),
        ({"text_standardization": [{"column": "city", "case": "upper"}]}, "NEW YORK"),
    ],
)
def test_cleaning_trims_and_sets_the_case_as_asked(local, cleaning, stored):
    local.with_sections(cleaning=cleaning).load('city\n" New york "\n')
    assert local.values("city") == [stored]


def test_another_quote_character_holds_a_delimiter(local):
    local.load("id,v\n1,'a,b'\n", quote="'")
    assert local.rows() == [(1, "a,b")]


def test_a_columns_format_comes_before_its_sources(local):
    columns = {"own": {"type": "date", "format": "%m/%d/%Y"}}
    local.load("own,other\n04/05/2025,04/05/2025\n", format="%d/%m/%Y", columns=columns)
    assert local.rows() == [("2025-04-05", "2025-05-04")]


@pytest.mark.parametrize(("currency", "stored"), [(None, 1200), ("paid_in", 12)])
def test_minor_units_follow_the_column_that_currency_names(local, currency, stored):
    columns = {"amount": {"type": "minor_units", "currency": currency}}
    local.load("amount,currency,paid_in\n12,EUR,JPY\n", columns=columns)
    assert local.values("amount") == [stored]


@pytest.mark.parametrize(("column", "status"), [(None, "succeeded"), ("Sold At", "failed")])
def test_freshness_column_comes_before_order_by(local, column, status):
    local.configure(key="id", order_by="at", gates={"freshness": "1d", "freshness_column": column})
    result = local.try_load(f"id,at,Sold At\n1,{datetime.now(UTC).isoformat()},2020-01-01T00:00:00Z\n")
    assert (result.status, "2020-01-01" in str(result.error)) == (status, bool(column))


@pytest.mark.parametrize(("threshold", "badge"), [(60, "PASS"), ("2%", "WARNING"), (2.5, "WARNING")])
@pytest.mark.parametrize("empty", [5, 50])
def test_null_threshold_decides_the_badge_of_a_column(local, threshold, badge, empty):
    rows = "".join(f"{at},{'' if at < empty else 'x'}\n" for at in range(100))
    page = local.with_sections(quality={"null_threshold": threshold}).load(f"id,v\n{rows}").report.read_text()
    assert re.findall(rf'badge (\w+)">{empty}\.0%', page) == [badge]


@pytest.mark.parametrize(
    ("retention", "states"),
    [
        ({}, ["dismissed"]),
        ({"rejects": "9d"}, []),
        ({"rejects": "9d", "undo": "11d"}, ["dismissed"]),
    ],
)
def test_a_closed_reject_is_kept_for_the_longer_retention(local, monkeypatch, retention, states):
    class TenDaysOn(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=10)

    local.with_sections(retention=retention).load("n\n1\nx\n", columns={"n": "integer"})
    local.json("rejects", "dismiss", local.rejects()[0]["id"])
    monkeypatch.setattr("etl_pipeline.steps.load.runs.datetime", TenDaysOn)
    local.load("n\n2\n")
    assert local.states() == states


def indexes(project, table):
    names = project.sql(f"select name from pragma_index_list('{table}')")
    return [
        [column for (column,) in project.sql(f"select name from pragma_index_info('{name}') order by seqno")]
        for (name,) in names
    ]


@pytest.mark.parametrize("table", ["t", "copy"])
def test_stated_indexes_are_created(local, table):
    local.with_sections(
        transforms=[{"name": "copy", "sql": "select a, b, c from t"}],
        load={"tables": [{"name": table, "indexes": ["a", ["c", "b"]]}]},
    ).load("a,b,c\n1,2,3\n")
    assert [each for each in (["a"], ["c", "b"]) if each not in indexes(local, table)] == []


def test_a_foreign_key_is_indexed(local):
    link = {"column": "parent", "references": "feed.id"}
    local.with_sections(
        transforms=[{"name": "copy", "sql": "select id as parent from t"}],
        load={"tables": [{"name": "copy", "foreign_keys": [link]}]},
    ).load("id\n1\n")
    assert ["parent"] in indexes(local, "copy")


def test_a_primary_key_under_load_is_its_sources_key(local):
    local.with_sections(load={"tables": [{"name": "t", "primary_key": "id"}]}).load("id,v\n1,a\n")
    local.load("id,v\n1,b\n")
    assert local.rows() == [(1, "b")]


def test_a_transforms_suite_stops_its_build(local):
    local.put_suite("copy", [{"type": "expect_column_values_to_be_unique", "kwargs": {"column": "v"}}])
    local.put("1.csv", "v\n1\n1\n")
    local.with_sections(transforms=[{"name": "copy", "sql": "select v from t", "suite": "copy"}])
    assert "fails in 2 rows" in local.run_all().transforms.error


def test_a_transforms_type_labels_it_in_the_log(local, caplog):
    caplog.set_level("INFO", "etl_pipeline")
    local.with_sections(transforms=[{"name": "copy", "sql": "select v from t", "type": "join"}])
    local.load("v\n1\n")
    assert "copy: 1 rows (join)" in caplog.text


def test_the_state_follows_the_pipelines_name_and_not_its_files(local):
    local.with_sections(pipeline={"name": "Shop", "owner": "sales"}).load("v\n1\n")
    local.file = local.file.rename(local.file.with_name("renamed.yaml"))
    assert local.run().status == "skipped"
    [status] = local.json("status")
    assert (status["pipeline"], status["owner"]) == ("Shop", "sales")
