from decimal import Decimal

import pytest

from etl_pipeline.model import limits

MONEY = "decimal(18,3)"


def column(*values, delimiter=","):
    return f"id{delimiter}v\n" + "".join(f'{row}{delimiter}"{value}"\n' for row, value in enumerate(values))


@pytest.mark.parametrize(
    "written",
    [
        ["1,234.5", "-7"],
        ["1.234,5", "-7"],
        ["1 234,5", "7-"],
        ["1\u00a0234,50 €", "-7 €"],
        ["1'234.50", "\u22127"],
        ["£1,234.50", "(£7.00)"],
        ["$ 1234.5", "$-7"],
        ["1.2345E+3", "(7)"],
    ],
)
def test_numbers_are_read_as_people_write_them(local, written):
    local.load(column(*written), columns={"v": MONEY})
    assert local.values("v") == [Decimal("1234.5"), -7]


@pytest.mark.parametrize(
    "written",
    [
        ["04/05/2025", "25/05/2025"],
        ["5/4/2025", "5/25/2025"],
        ["04.05.2025", "25.5.2025"],
        ["2025/05/04", "2025/5/25"],
        ["4 May 2025", "25th MAY, 2025"],
        ["Sun, May 4, 2025", "25-may-2025"],
    ],
)
@pytest.mark.parametrize("columns", [{}, {"v": "date"}], ids=["inferred", "declared"])
def test_dates_are_read_as_people_write_them(local, written, columns):
    local.load(column(*written), columns=columns)
    assert local.values("v") == ["2025-05-04", "2025-05-25"]


@pytest.mark.parametrize(
    ("written", "stated"),
    [
        ("5/25/2025 12:30 AM", None),
        ("25 May 2025 02:30:00 +0200", None),
        ("2025-05-25 00:30:00 UTC", None),
        ("1748133000", "epoch_seconds"),
        ("1748133000000", "epoch_milliseconds"),
        ("45802.020833333336", "spreadsheet_serial"),
        ("25.05.25 01:30:00.000 +01:00", "%d.%m.%y %H:%M:%S.%f %z"),
    ],
)
def test_timestamps_are_read_as_people_write_them(local, written, stated):
    local.load(column(written), columns={"v": {"type": "timestamp", "format": stated}})
    assert local.values("v") == ["2025-05-25 00:30:00+00:00"]


@pytest.mark.parametrize(
    ("content", "kind", "setting", "value", "expected"),
    [
        (column("04/05/2025"), "date", "format", "%d/%m/%Y", "2025-05-04"),
        (column("25/05/2025", "05/25/2025"), "date", "format", "%m/%d/%Y", "2025-05-25"),
        (column("1,234", "5"), MONEY, "decimal_mark", ",", Decimal("1.234")),
        (column("1,000"), "integer", "decimal_mark", ".", 1000),
        (column("1.000", "12.000", "500", delimiter="\t"), "integer", "decimal_mark", ",", 1000),
        (column("1.234", delimiter=";"), MONEY, "decimal_mark", ",", 1234),
        (column("1.005", "2.125", "1,5"), MONEY, "decimal_mark", ".", Decimal("1.005")),
    ],
)
@pytest.mark.parametrize("where", ["column", "source"])
def test_two_readings_stop_the_batch_and_name_the_setting(
    local, content, kind, setting, value, expected, where
):
    error = local.refusal(content, columns={"v": kind})
    assert "line 2" in error
    assert f"columns.v.{setting}" in error
    local.configure(
        **({"columns": {"v": {"type": kind, setting: value}}} if where == "column" else {setting: value})
    ).run()
    assert local.values("v")[0] == expected


@pytest.mark.parametrize(("mark", "good", "bad"), [(".", "1.5", "2,5"), (",", "1,5", "2.5")])
def test_the_reject_of_the_other_decimal_mark_names_the_columns_own(local, mark, good, bad):
    local.load(column(good, bad), columns={"v": {"type": MONEY, "decimal_mark": mark}})
    [reject] = local.rejects()
    assert f'decimal_mark, which is "{mark}"' in reject["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("values", "setting"),
    [(["04/05/2025"], "format"), (["1,234"], "decimal_mark"), (["2", "2,2"], "decimal_mark")],
)
def test_an_undeclared_column_with_two_readings_stays_text_and_names_the_setting(local, values, setting):
    assert f"columns.v.{setting}" in local.load(column(*values)).all_warnings[0]
    assert local.values("v") == values


def test_serial_numbers_are_not_taken_for_dates_or_for_counts_in_silence(local):
    result = local.load("order_date,due\n45322,45322\n", columns={"due": "date"})
    assert "format: spreadsheet_serial" in result.all_warnings[0]
    assert "format to spreadsheet_serial" in local.messages()[0]


@pytest.mark.parametrize(
    ("kind", "usual", "odd"),
    [
        (MONEY, ["1.50", "2.25", "1,234.00"], "1,5"),
        (MONEY, ["1,50", "2,25", "1.234"], "1.5"),
        (MONEY, ["£1.50", "£2.25"], "$3.00"),
        (MONEY, ["1.50", "2.25"], "1,23,4"),
        ("date", ["25/05/2025", "26/05/2025", "04/05/2025"], "05/27/2025"),
        ("date", ["2025-05-25", "2025-05-26"], "04/05/2025"),
    ],
)
def test_one_odd_value_is_a_reject_and_flips_nothing(local, kind, usual, odd):
    result = local.load(column(odd, *usual), columns={"v": kind})
    assert (result.counts.inserted, local.codes()) == (len(usual), [(2, "BAD_TYPE")])


def test_evidence_far_down_the_file_settles_the_rows_above_it(local, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 100_000)
    text = (
        "d,n\n"
        + "04/05/2025,7\n" * 20_000
        + '04/05/2025,"1,234"\n'
        + "04/05/2025,7\n" * 20_000
        + '25/05/2025,"0,5"\n'
    )
    local.load(text, columns={"d": "date", "n": MONEY})
    assert local.sql("select min(d), min(n), max(n) from t") == [("2025-05-04", Decimal("0.5"), 7)]


def test_each_file_settles_its_own_spelling_and_equal_values_are_unchanged(local):
    local.load("id,d,n\n1,2025-05-25,1234.50\n", key="id")
    assert local.load("id;d;n\n1;25.05.2025;1.234,5\n").counts.unchanged == 1


def test_an_order_that_rests_on_one_value_gets_a_warning(local):
    result = local.load(column("05/06/2025", "07/06/2025", "05/13/2025"), columns={"v": "date"})
    assert "a single value shows that v is written month first" in result.all_warnings[0]


@pytest.mark.parametrize("kind", ["integer", "text"])
def test_a_key_that_a_spreadsheet_has_cut_is_a_reject(local, kind):
    text = "ean,n\n4006381333931,1.5E+12\n4.00638E+12,1\n4.00638E+12,2\n"
    local.load(text, key="ean", columns={"ean": kind, "n": "integer"})
    assert (local.values("n"), local.codes()) == ([15 * 10**11], [(3, "BAD_TYPE"), (4, "BAD_TYPE")])
    assert "lost digits in a spreadsheet" in local.messages()[0]


def test_text_keys_that_have_all_become_floats_get_a_warning(local):
    assert local.load("id\n1.0\n1.1\n", key="id", columns={"id": "text"}).all_warnings == []
    assert "declare columns.id as integer" in local.load("id\n101.0\n102.0\n").all_warnings[0]


def test_a_column_that_is_empty_when_its_type_is_pinned_gets_a_warning(local):
    assert "no value for refund" in local.load("id,refund\n1,\n").all_warnings[0]


def test_a_code_with_an_e_is_no_number_in_an_inferred_integer_column(local):
    local.load("n\n1234\n")
    local.load("n\n12E3\n")
    assert (local.values("n"), local.codes()) == ([1234], [(2, "BAD_TYPE")])


def test_a_point_is_not_assumed_after_a_file_with_decimal_commas(project):
    project.load(column("2,5", delimiter="\t"), columns={"v": MONEY})
    assert "Set columns.v.decimal_mark" in project.refusal(column("1.250", "7", delimiter="\t"))
    project.configure(decimal_mark=",").run()
    assert sorted(project.values("v")) == [Decimal("2.5"), 7, 1250]


def test_a_point_is_not_assumed_beside_a_column_with_decimal_commas(local):
    error = local.refusal("price\tv\n2,5\t1.250\n", columns={"price": MONEY, "v": MONEY})
    assert "Set columns.v.decimal_mark" in error


def test_a_file_that_shows_its_point_loads_after_one_with_decimal_commas(local):
    local.load(column("2,5"), columns={"v": MONEY})
    local.load(column("1.250", "0.5"))
    assert sorted(local.values("v")) == [Decimal("0.5"), Decimal("1.25"), Decimal("2.5")]
