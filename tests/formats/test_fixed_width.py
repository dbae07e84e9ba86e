"""Fixed width, record types, implied decimals and trailers."""

from decimal import Decimal

import pytest

from etl_pipeline import ConfigError
from etl_pipeline.model import limits
from tests.bank import STATEMENT, record, statement
from tests.project import counts

CLEAN = statement(record(1, 12345), record(2, -5, "A  b"), record(3, 0, ""))
ROWS = [(1, Decimal("123.45"), "Zoë"), (2, Decimal("-0.05"), "A  b"), (3, 0, None)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n") + "\x1a",
        "\ufeff" + CLEAN.replace("\n", "\r\r"),
        CLEAN.rstrip(),
        CLEAN + "9999\n",
    ],
)
@pytest.mark.parametrize("chunk", [10, 10_000])
def test_a_statement_loads_however_it_was_saved(local, monkeypatch, content, chunk):
    monkeypatch.setattr(limits, "CHUNK_BYTES", chunk)
    result = local.load(content, **STATEMENT)
    assert (counts(result), local.rows()) == ({"read": 3, "inserted": 3}, ROWS)
    assert result.batches[0].findings.passed_over["trailer"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (statement(record(1, 100), count=2), "line 3: the trailer's count is 2, and the file has 1 record."),
        (statement(record(1, 100), total=101), "total of amount is 1.01, and the records add up to 1.00. "),
        (statement(record(1, 100), total=200), "is 2.00, and the records add up to 1.00. "),
        (statement(record(1, 100), total=101), "If the file is right, correct trailer.sum.amount"),
        (statement(record(1, 100).replace("100", "1O0"), total=100), "The value in line 2 is not a number"),
        (CLEAN[: CLEAN.index("T0")], "does not end with a trailer that starts with T"),
        (CLEAN + record(4, 0), "does not end with a trailer"),
        (CLEAN + CLEAN, "count is 3, and the file has 6"),
        (CLEAN[: CLEAN.index("T0")] + "T", "has no count at 2-7"),
    ],
)
def test_a_trailer_that_disagrees_fails_the_file_whole(project, content, message):
    assert message in project.refusal(content, **STATEMENT)
    assert not project.has_table() and not project.rejects()


def test_rejected_records_count_in_the_totals_and_can_be_fixed(local):
    records = [record(1, 1), record("x", 20), record(3, 300)[:25], record(4, 4000) + "!", record(5, 5)]
    assert counts(local.load(statement(*records), **STATEMENT)) == {
        "read": 5,
        "inserted": 2,
        "quarantined": 3,
    }
    assert "is short: it has 25 characters, not 31" in " ".join(local.messages())
    ids = {each["line"]: each["id"] for each in local.rejects()}
    local.fix(ids[3], "id=2")
    local.fix(ids[4], "--raw", record(3, 300))
    local.fix(ids[5], "id=4", "amount=40.50", "payee=")
    assert local.values("amount") == [Decimal(each) for each in ("0.01", "0.2", "3", "40.5", "0.05")]


def test_records_whose_spaces_were_cut_off_load_once_that_is_stated(local):
    trimmed = "\n".join(line.rstrip() for line in CLEAN.splitlines())
    assert "records.ragged: true" in local.refusal(trimmed, **STATEMENT)
    local.configure(records={"starts_with": "D", "ragged": True}).run()
    assert local.rows() == ROWS
    local.load(statement(record(9, 1200)[:19], total=12))
    assert local.messages() == ["the row is short: it ends in the middle of amount"]


def test_a_file_with_no_line_ends_is_not_taken_for_one_record(local):
    settings = STATEMENT | {"trailer": None}
    assert "no line ends" in local.refusal(record(1, 1) + record(2, 2), **settings)


def test_of_two_lengths_that_are_equally_usual_the_one_that_fits_the_columns_is_right(local):
    local.load(statement(record(1, 1), record(2, 0) + " "), **STATEMENT)
    assert (local.values("id"), local.codes()) == ([1], [(3, "MALFORMED_ROW")])
    assert "Set records.length" in local.refusal(statement(record(1, 1) + " ", record(2, 0) + "  "))


def test_in_a_csv_file_the_type_1_is_not_the_type_10(local):
    local.load(
        "1,a\n10,b\n", header=False, records={"starts_with": "1"}, columns={"kind": "text", "v": "text"}
    )
    assert local.values("v") == ["a"]


def test_a_day_with_no_records_is_a_file_like_any_other(local):
    assert counts(local.load(statement(), **STATEMENT)) == {}


@pytest.mark.parametrize("mark", [".", ","])
def test_implied_decimals_take_a_sign_on_either_side_and_guess_nothing(local, mark):
    columns = {"v": {"type": "decimal(9,3)", "implied_decimals": 3}}
    local.load(
        f"v;w\n1234;\n5-;\n+ 60;\n1{mark}500;\n(7);\n12A;\n1050{mark}0;\n1 050;\n",
        columns=columns,
        decimal_mark=mark,
    )
    assert local.values("v") == [Decimal(each) for each in ("1.234", "-0.005", "0.06", "1.5", "-0.007")]
    assert local.codes() == [(line, "BAD_TYPE") for line in (7, 8, 9)]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("name,amount\nTom,1.50\nTina,2\nTRL,2,3.50\n", {}),
        ('name;amount\n"Tom";1,50\nTina;2\n"TRL";2;"3,50"\n\x1a', {}),
        (
            "H,2026-01-05\nTom,1.50\nX,a,b,c\nTina,2\nTRL,2,3.5",
            {"header": False, "records": {"starts_with": ["To", "Ti"]}},
        ),
        ("name,amount\nTom,1.50\nX,a,b,c\nTina,2\nTRL,2,3.5", {"records": {"starts_with": ["To", "Ti"]}}),
    ],
)
def test_a_csv_file_has_a_trailer_and_record_types_too(local, content, settings):
    local.configure(columns={"name": "text", "amount": "decimal(9,2)"}, **settings)
    local.load(content, trailer={"starts_with": "T", "count": 2, "sum": {"amount": 3}})
    assert local.rows() == [("Tom", Decimal("1.5")), ("Tina", 2)]
    assert "total of amount" in local.refusal(content.replace("Tina,2", "Tina,3").replace("Tina;2", "Tina;3"))


def test_a_ragged_row_of_a_csv_file_counts_in_the_total(local):
    local.load(
        "id,amount\n1,5\n2,7,x\n3,1\nT,3,13\n", trailer={"starts_with": "T", "count": 2, "sum": {"amount": 3}}
    )
    assert local.codes() == [(3, "MALFORMED_ROW")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"id": "integer"}}, "columns.id: needs at"),
        ({"columns": {"id": {"at": "9-2"}}}, "the first and the last"),
        ({"columns": {"id": {"at": 1, "implied_decimals": 2}}}, "needs a type"),
        ({"type": "csv"}, "give a field's number"),
        ({"due": {"calendar": "ECB"}}, "needs a cron schedule"),
        ({"due": {"calendar": "Mars"}, "schedule": "@daily"}, "is not a calendar"),
    ],
)
def test_settings_that_cannot_work_are_refused(local, settings, message):
    with pytest.raises(ConfigError, match=message):
        local.configure(**STATEMENT | settings).run()
