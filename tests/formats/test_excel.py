import io
import re
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter


@pytest.fixture
def books(local):
    return local.configure(type="excel", path="in/*.xlsx")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def test_cells_keep_their_exact_values(books):
    cells = {
        1 / 3: "0.3333333333333333",
        1e-12: "1e-12",
        123456789.12: "123456789.12",
        5: "5",
        "007": "007",
        "1.10": "1.10",
        " NA ": "NA",
        True: "true",
        date(2020, 1, 2): "2020-01-02",
        datetime.fromisoformat("2020-01-02 03:04:05.678"): "2020-01-02 03:04:05.678",
        time(4, 14): "04:14:00",
        timedelta(hours=30): "30:00:00",
        "#DIV/0!": "#DIV/0!",
    }
    books.load(workbook(data=[["v"], *([cell] for cell in cells)]), columns={"v": "text"})
    assert books.values("v") == list(cells.values())


def test_rejects_give_the_sheet_row_below_a_title(books):
    rows = [
        [],
        [None, "Report"],
        [None, "id", "price"],
        [None, 1, 2.5],
        [],
        [None, 2, "#N/A"],
        [None, "Total", 2.5],
    ]
    books.load(workbook(data=rows), columns={"price": "decimal(18,2)"})
    assert books.rows() == [(1, Decimal("2.5"))]
    assert [(each["line"], each["raw"]) for each in books.rejects()] == [
        (6, '["2","#N/A"]'),
        (7, '["Total","2.5"]'),
    ]


def test_a_stated_dimension_of_one_cell_hides_no_row(books):
    data = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(data=[["a", "b"], [1, 2], [3, 4]]))) as old,
        zipfile.ZipFile(data, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb'<dimension ref="A1:B3"', b'<dimension ref="A1"', old.read(name)))
    books.load(data.getvalue())
    assert books.rows() == [(1, 2), (3, 4)]


SHEETS = {
    "Empty": [],
    "Notes": [["Read me"], ["Exported today"]],
    "Jan": [["a", "b"], [1, 2]],
    "Feb": [["a", "b"], [3, 4]],
}


def test_the_first_table_is_read_and_the_other_sheets_are_named(books):
    assert "read the sheet Jan, and not Notes, Feb" in books.load(workbook(**SHEETS)).all_warnings[0]


@pytest.mark.parametrize("sheet", ["feb", 4])
def test_a_sheet_is_chosen_by_name_or_number(books, sheet):
    assert books.load(workbook(**SHEETS), sheet=sheet).all_warnings == []
    assert books.rows() == [(3, 4)]


def test_a_stated_format_and_mark_leave_real_dates_and_numbers_as_they_are(books):
    content = workbook(data=[["day", "n"], [date(2025, 5, 4), 1.234], [date(2025, 5, 5), 2.5]])
    books.load(
        content,
        decimal_mark=",",
        columns={"day": {"type": "date", "format": "%d/%m/%Y"}, "n": "decimal(9,3)"},
    )
    assert books.rows()[0] == ("2025-05-04", Decimal("1.234"))


def test_real_numbers_are_not_read_as_thousands_under_a_stated_comma(books):
    books.load(
        workbook(data=[["n"], [1.234], ["2.125"], ["0,5"]]), decimal_mark=",", columns={"n": "decimal(9,3)"}
    )
    assert books.values("n") == [Decimal("1.234"), 2125, Decimal("0.5")]


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        (workbook(**SHEETS), {"sheet": "March"}, 'no sheet "March" (found: Empty, Notes, Jan, Feb)'),
        (workbook(data=[["a"], ["=1+1"]]), {}, "cell A2 has a formula that was never calculated"),
        (workbook(data=[["a"], {"XFD": 1}]), {}, "Look for a stray value"),
        (b"a,b\n1,2\n", {}, "cannot be read as a workbook"),
        (b"", {}, "the file is empty"),
    ],
    ids=["no such sheet", "formula", "stray cell", "text", "empty"],
)
def test_a_workbook_that_cannot_load_says_why(books, content, settings, words):
    assert words in books.refusal(content, **settings)


def test_a_hidden_sheet_and_its_formulas_stand_in_nobodys_way(books):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(old=[["a", "b"], [1, "=1+1"]], new=[["a", "b"], [3, 4]]))
    )
    book["old"].sheet_state, book.active = "hidden", 1
    book.save(books.root / "in" / "1.xlsx")
    books.run()
    assert books.rows() == [(3, 4)]


@pytest.mark.parametrize("typed", [1, 3])
def test_date_cells_load_beside_dates_typed_in_the_stated_format(books, typed):
    cells = [[date(2026, 3, 1)], [date(2026, 3, 2)], *[["04/03/2026"]] * typed]
    books.load(workbook(data=[["d"], *cells]), columns={"d": {"type": "date", "format": "%d/%m/%Y"}})
    assert books.values("d") == ["2026-03-01", "2026-03-02", *["2026-03-04"] * typed]


def test_repeated_headers_and_totals_are_passed_over_in_a_sheet(books):
    rows = [["item", "n"], ["a", 1], ["Total", 1], ["Item", "N"], ["b", 2], ["Total", 2]]
    books.load(workbook(data=rows), totals="skip")
    assert books.rows() == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(("day", "warns"), [(5, True), (20, False)])
def test_dates_that_a_spreadsheet_may_have_swapped_get_a_warning(books, day, warns):
    sheet = workbook(data=[["d"], [date(2025, 11, day)], ["13/05/2025"]])
    result = books.load(sheet, columns={"d": {"type": "date", "format": "%d/%m/%Y"}})
    assert any("swapped day and month" in warning for warning in result.all_warnings) == warns


def test_a_key_too_long_for_a_number_cell_is_a_reject(books):
    books.load(workbook(data=[["id"], [1], [4.006381333931123e18]]), key="id", columns={"id": "integer"})
    assert books.codes() == [(3, "BAD_TYPE")]


def written(rows, formulas=(), **options):
    """By XlsxWriter, which stores a formula with the result that it is given, or with 0."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        for cell, formula, result in formulas:
            sheet.write_formula(cell, formula, None, result)
    return data.getvalue()


def edited(content, old, new):
    data = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as before, zipfile.ZipFile(data, "w") as after:
        parts = {name: before.read(name) for name in before.namelist()}
        assert any(old in part for part in parts.values())
        for name, part in parts.items():
            after.writestr(name, part.replace(old, new))
    return data.getvalue()


PRICES = [["n", "total"], [2], [0]]
UNCALCULATED = written(PRICES, [("B2", "=A2*2", 0), ("B3", "=A3*2", 0)])


@pytest.mark.parametrize(
    "content",
    [UNCALCULATED, edited(UNCALCULATED, b"<f>A2*2</f><v>0</v>", b'<f t="shared" si="0"/>')],
    ids=["0", "shared"],
)
def test_a_formula_with_no_true_result_fails(books, content):
    assert "cell B2 has a formula that was never calculated" in books.refusal(content)


@pytest.mark.parametrize(
    ("content", "totals"),
    [
        (written(PRICES, [("B2", "=A2*2", 4), ("B3", "=A3*2", 0)]), [4, 0]),
        (edited(UNCALCULATED, b' fullCalcOnLoad="1"', b""), [0, 0]),
    ],
    ids=["results given", "saved by a spreadsheet"],
)
def test_a_formula_may_come_to_zero(books, content, totals):
    books.load(content)
    assert books.values("total") == totals


def test_a_shared_string_with_no_index_is_empty(books):
    books.load(edited(written([["a", "b"], [1, "x"], [2, "y"]]), b't="s"><v>2</v>', b't="s"><v/>'))
    assert books.values("b") == [None, "y"]


@pytest.mark.parametrize(
    ("kind", "cell", "stored"),
    [
        ("decimal(9,2)", 1.1 + 2.2, Decimal("3.3")),
        ("integer", 4.35 * 100, 435),
        ({"type": "minor_units", "currency": "EUR"}, 0.1 + 0.2, 30),
        ("float", 1.1 + 2.2, Decimal("3.3000000000000003")),
        ("decimal(9,2)", 1 / 3, None),
        ("decimal(9,2)", "3.30000000000000000001", None),
    ],
)
def test_a_number_has_the_15_digits_that_the_sheet_shows(project, kind, cell, stored):
    content = written([["n"], [7], [cell]])
    if not isinstance(cell, str):  # XlsxWriter writes 16 digits, and Excel 17.
        content = edited(content, b"<v>%.16G</v>" % cell, b"<v>%.17G</v>" % cell)
    project.load(content, type="excel", path="in/*.xlsx", columns={"n": kind})
    assert project.values("n")[1:] == ([] if stored is None else [stored])


SERIAL = {"day": {"type": "date", "format": "spreadsheet_serial"}}


@pytest.mark.parametrize(("is_1904", "day"), [(False, "2021-01-01"), (True, "2025-01-02")])
def test_a_serial_number_counts_from_the_workbooks_own_first_day(books, is_1904, day):
    books.load(written([["day", "n"], [44197, "x"]], date_1904=is_1904), columns=SERIAL | {"n": "integer"})
    books.fix(books.rejects()[0]["id"], "n=1")
    assert books.values("day") == [day]


def test_an_old_workbook_counts_from_1904_too(books, public_data):
    content = (public_data / "oil-prices" / "brent-day.xls").read_bytes()
    books.configure(path="in/*.xls")
    of_1904 = content.replace(b"\x22\x00\x02\x00\x00\x00", b"\x22\x00\x02\x00\x01\x00", 1)
    columns = {"price": SERIAL["day"] | {"type": "timestamp", "from": "RBRTE"}}
    books.load(of_1904, sheet="Data 1", header_row=2, columns=columns, gates={"max_reject_rate": "100%"})
    assert books.values("price")[0].startswith("1904-01-19")  # 18.63 days.


@pytest.mark.parametrize(
    "front",
    [{"Read me": [["About", "Sales"], ["By", "Finance"]]}, {"A": [["Sheet", "Holds"], ["data", "Sales"]]}],
)
def test_a_sheet_that_introduces_the_others_asks_for_sheet(books, front):
    assert 'Set sheet to the one with the data, such as "data"' in books.refusal(
        workbook(**front, data=[["a", "b"], [1, 2], [3, 4]])
    )


def test_the_brent_prices_load_by_following_the_messages(books, public_data):
    content = (public_data / "oil-prices" / "brent-day.xls").read_bytes()
    assert 'such as "Data 1"' in books.refusal(content, path="in/*.xls")
    assert "line 1 and line 3 could each be the header" in books.configure(sheet="Data 1").run().error
    books.configure(header_row=3).run()
    prices = [price for _, price in books.rows()]
    assert (len(prices), sum(prices)) == (7_928, Decimal("361391.91"))


def test_a_sheet_with_no_header(books):
    columns = {"id": "text", "amount": "decimal(9,2)", "note": "text"}
    assert "set header: false" in books.refusal(workbook(data=[["T1", 10.5], ["T2", 20], ["TRL", 2]]))
    assert "this is a trailer" in books.configure(header=False, columns=columns).run().error
    books.configure(totals="skip").run()
    assert books.rows() == [("T1", Decimal("10.5"), None), ("T2", 20, None)]
    assert "columns declares 3" in books.refusal(workbook(data=[[None, 10.5, "x"]]))
