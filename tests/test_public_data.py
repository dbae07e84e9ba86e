"""Real files, against the answers that were worked out for them independently."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest
from click.testing import CliRunner

from etl_pipeline import load_pipeline, run_pipeline
from etl_pipeline.cli import main
from tests.project import RETAIL

MONEY = "decimal(18,2)"


@pytest.fixture
def read(project, public_data):
    def read(path, **settings):
        result = project.configure(path=str(public_data / path), **settings).run()
        assert result.status == "succeeded", result.error
        return result

    return read


def total(project, column):
    return sum(value for value in project.values(column) if value is not None)


@pytest.mark.parametrize(
    ("path", "settings", "rows", "column", "expected", "reject_lines"),
    [
        (
            "online-retail/*.csv",
            {"columns": {"amount": RETAIL["columns"]["amount"]}},
            14_022,
            "amount",
            "235707.43",
            [],
        ),
        ("jaffle-shop/raw_payments.csv", {"key": "id"}, 113, "amount", "167200", []),
        ("uk-spend/over25k-transparency.csv", {}, 188, "amount", "51884636.79", []),
        ("uk-spend/10.January_2019.csv", {}, 53, "value", "3086508.28", []),
        ("uk-spend/10.January_2019.csv", {"columns": {"date": "date"}}, 52, "value", "3043113.28", [54]),
        ("uk-spend/epcs-dwp-cmg-spend-july-2017.csv", {}, 5, "fin_transaction_amount", "2590.20", []),
        (
            "uk-spend/Feb-2016.csv",
            {"columns": {"posted_date": "date"}},
            22,
            "invoice_net_line_amount",
            "24544.36",
            [26],
        ),
        ("bank-exports/TH_*.csv", {"encoding": "cp1250"}, 9, "amount_czk", "-2599.99", []),
        ("bank-exports/Movements_*.csv", {"encoding": "cp1250"}, 1, "zaúčtovaná_částka", "-1.00", []),
        ("country-codes/country-codes.csv", {}, 249, "iso3166_1_numeric", "108025", []),
        (
            "usgs-earthquakes/earthquakes.json",
            {"type": "json", "root_key": "features"},
            1_707,
            "properties_mag",
            "2616.39",
            [],
        ),
        ("flights/csv", {}, 255, "count", "422269", []),
        ("flights/json/2010-summary.json", {"type": "json"}, 255, "count", "422269", []),
        ("flights/parquet/2010-summary.parquet", {"type": "parquet"}, 255, "count", "422269", []),
        ("us-gov/ks_1033_data.csv", {}, 1_575, "total_cost", "4126824.62", []),
        ("us-gov/FY09_*.csv", {"columns": {"total": "integer"}}, 52, "total", "506914", []),
        ("csvkit-examples/bad.csv", {}, 1, "column_c", "17", [2, 3]),
        ("csvkit-examples/bad_skip_lines.csv", {}, 1, "_source_line", "7", [5, 6]),
        ("csvkit-examples/mac_newlines.csv", {}, 2, "c", "9", []),
        ("csvkit-examples/null_byte.csv", {}, 0, "c", "0", [2]),
        ("csvkit-examples/test_skip_lines.xlsx", {"type": "excel"}, 5, "_source_line", "35", []),
        ("csvkit-examples/sheets.xlsx", {"type": "excel"}, 5, "integer", "267", []),
        ("csvkit-examples/testjson_multiline.json", {"type": "json"}, 2, "b", "5", []),
        ("csvkit-examples/test_header_newline.csv", {}, 1, "_source_line", "8", []),
        ("csvkit-examples/test_empty_columns.csv", {}, 2, "_source_line", "5", []),
        ("csvkit-examples/test_extra_header.csv", {}, 0, "_source_line", "0", [2]),
    ],
)
def test_a_file_gives_its_answer(project, read, path, settings, rows, column, expected, reject_lines):
    assert read(path, **settings).counts.inserted == rows
    assert total(project, column) == Decimal(expected)
    assert [reject["line"] for reject in project.rejects()] == reject_lines


def test_country_codes_keep_na_and_their_lists(project, read):
    read("country-codes/country-codes.csv")
    assert (len(project.types()), project.values("continent").count("NA")) == (56, 41)
    assert "NA" in project.values("iso3166_1_alpha_2")
    assert "356,064" in project.values("iso4217_currency_numeric_code")
    assert "2,2" in project.values("iso4217_currency_minor_unit")


def test_earthquakes_keep_their_three_types_and_their_times(project, read):
    updated = {"type": "timestamp", "format": "epoch_milliseconds"}
    read(
        "usgs-earthquakes/earthquakes.json",
        type="json",
        root_key="features",
        columns={"properties_updated": updated},
    )
    assert project.rows("type, properties_type, geometry_type")[0] == ("Feature", "earthquake", "Point")
    assert max(project.values("properties_updated")) == "2018-02-07 01:45:04.877000+00:00"


def test_state_codes_keep_their_leading_zeros(project, read):
    read("us-gov/FY09_*.csv")
    assert project.values("code")[:2] == ["01", "02"]


def test_csv_spectrum(new_project, public_data):
    files = sorted((public_data / "csv-spectrum" / "csvs").iterdir())
    assert len(files) == 11
    for file in files:
        expected = json.loads((file.parents[1] / "json" / f"{file.stem}.json").read_bytes())
        project = new_project()
        project.load(
            file.read_bytes().replace(b"\n", b"\r\n" if "crlf" in file.name else b"\n"),
            columns=dict.fromkeys(expected[0], "text"),
        )
        assert project.rows() == [tuple(value or None for value in row.values()) for row in expected], (
            file.name
        )


def test_a_workbook_equals_its_csv(new_project, public_data):
    book, text = new_project(), new_project()
    book.configure(type="excel", path=str(public_data / "csvkit-examples" / "test.xlsx")).run()
    text.configure(path=str(public_data / "csvkit-examples" / "testxlsx_converted.csv")).run()
    assert book.rows() == text.rows() != []


@pytest.mark.parametrize(
    ("name", "encoding", "last"),
    [("latin1", "latin-1", "©"), ("utf16_big", "utf-16", "ʤ"), ("utf16_little", "utf-16", "ʤ")],
)
def test_other_encodings_ask_for_the_setting(local, public_data, name, encoding, last):
    assert (
        "Set encoding"
        in local.configure(path=str(public_data / "csvkit-examples" / f"test_{name}.csv")).run().error
    )
    local.configure(encoding=encoding).run()
    assert local.values("c") == ["3", last]


@pytest.mark.parametrize(
    ("path", "rows", "types"),
    [
        (
            "uk-spend/over25k-transparency.csv",
            188,
            {"date": "date", "amount": MONEY, "transaction_number": "text"},
        ),
        ("uk-spend/10.January_2019.csv", 52, {"date": "date", "value": MONEY}),
        (
            "uk-spend/epcs-dwp-cmg-spend-july-2017.csv",
            5,
            {"posting_date": "date", "fin_transaction_amount": MONEY},
        ),
        ("uk-spend/Feb-2016.csv", 22, {"posted_date": "date", "invoice_net_line_amount": MONEY}),
        ("us-gov/ks_1033_data.csv", 1_575, {"ship_date": "date", "total_cost": MONEY, "quantity": "integer"}),
        ("us-gov/FY09_EDU_Recipients_by_State.csv", 52, {"code": "text", "total": "integer"}),
        (
            "country-codes/country-codes.csv",
            249,
            {"iso4217_currency_minor_unit": "text", "iso4217_currency_numeric_code": "text"},
        ),
        ("flights/csv/2010-summary.csv", 255, {"count": "integer"}),
        ("flights/json/2010-summary.json", 255, {"count": "integer"}),
        ("flights/parquet/2010-summary.parquet", 255, {"count": "integer"}),
        ("jaffle-shop/raw_customers.csv", 100, {"id": "integer"}),
        ("jaffle-shop/raw_orders.csv", 99, {"order_date": "date"}),
        ("jaffle-shop/raw_payments.csv", 113, {"amount": MONEY}),
    ],
)
def test_add_and_then_run_loads_a_file_with_no_editing(public_data, tmp_path, path, rows, types):
    added = CliRunner().invoke(
        main, ["add", str(public_data / path), "-c", str(tmp_path / "new.yaml"), "--source", "s"]
    )
    assert added.exit_code == 0, added.output
    pipeline = load_pipeline(tmp_path / "new.yaml")
    result = run_pipeline(pipeline).sources["s"]
    assert (result.counts.inserted, result.all_warnings) == (rows, [])
    assert all(rule.success for rule in result.batches[0].findings.rules)
    assert {name: str(pipeline.source("s").columns[name].type) for name in types} == types
    assert pipeline.source("s").key == (("id",) if "jaffle" in path else ())
    with closing(sqlite3.connect(pipeline.sqlite_file)) as database:
        assert database.execute("select count(*) from stg_s").fetchone() == (rows,)
