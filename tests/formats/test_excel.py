import io
import re
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest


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
        (workbook(data=[["a"], {"XFD": 1}]), {}, "Is there a stray value far out?"),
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
