"""One table, saved in the ways that people save tables."""

import gzip
import io
import zipfile
from decimal import Decimal

import pytest

from etl_pipeline.model import limits

CLEAN = "id,full name,amount\n1,Zoë,10.50\n2,Bo,3.25\n"
ROWS = [(1, "Zoë", Decimal("10.5")), (2, "Bo", Decimal("3.25"))]
DECLARED = {"id": "integer", "full_name": "text", "amount": "decimal(18,2)"}


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "no last line end": CLEAN.strip(),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "title with a comma": "Sales, March\n" + CLEAN.replace(",", ";"),
    "details above": "Account:,1234,\nExported:,2025-01-31,\n" + CLEAN,
    "comments above": "# Exported today, by the shop\n# Second line\n" + CLEAN,
    "title with a comma, and decimal commas": "Sales, May, net\n" + CLEAN.replace(",", ";").replace(".", ","),
    "header repeated with a mark and quotes": CLEAN.replace("2,Bo", '\ufeff"id","full name","amount"\n2,Bo'),
    "separator rows": CLEAN.replace("2,Bo", ",,\n  \n2,Bo") + ',,\n"","",""\n',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators on rows alone": CLEAN.replace("0\n", "0,\n").replace("5\n", "5,\n"),
    "trailing separator on the header alone": CLEAN.replace("amount", "amount,"),
    "uneven trailing separators": CLEAN.replace("amount", "amount,,,").replace("10.50", "10.50,,"),
    "header repeated": CLEAN.replace("2,Bo", "id,full name,amount\n2,Bo"),
    "header repeated in capitals": CLEAN.replace("2,Bo", "ID,FULL_NAME,Amount\n2,Bo"),
    "padded": CLEAN.replace(",", " , "),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"export/sales.csv": CLEAN, "__MACOSX/._sales.csv": "x"}),
}


@pytest.mark.parametrize("columns", [{}, DECLARED], ids=["inferred", "declared"])
@pytest.mark.parametrize("way", SAVED)
def test_it_loads_with_no_setting(local, way, columns):
    result = local.load(SAVED[way], columns=columns)
    assert (local.rows("id, full_name, amount"), len(local.rows()[0])) == (ROWS, 3)
    assert (result.counts.read, result.all_warnings) == (2, [])


def test_what_is_passed_over_is_counted_by_kind(local):
    [batch] = local.load("Report\n\n" + SAVED["header repeated"] + ",,\n").batches
    assert batch.findings.passed_over == {"title": 1, "blank": 2, "repeated header": 1}
    assert local.values("_source_line") == [4, 6]


def test_one_row_with_an_extra_empty_field_is_not_taken_for_padding(local):
    local.load("id,name,note\n1,Al,\n2,Smith, John,\n3,Bo,\n")
    assert local.codes() == [(3, "MALFORMED_ROW")]


def test_a_column_with_no_header_keeps_its_values(local):
    local.load(",v,\n0,a,x\n")
    assert local.rows("column_1, v, column_3") == [(0, "a", "x")]


def test_a_late_value_under_no_header_is_a_reject(local):
    local.load("v,\n" + "a,\n" * 200 + "b,stray\n")
    assert local.messages() == ["the row has a value under no header"]


@pytest.mark.parametrize("again", ["id,Last,First", "id,last,given name"])
def test_a_repeated_header_in_another_order_fails_the_batch(local, again):
    message = local.refusal(f"id,first,last\n1,Al,Ng\n{again}\n2,Smith,Jo\n")
    assert "line 3: the header stands here again, with its columns in another order" in message
    assert local.configure(header_row=1).run().counts.inserted == 3


def test_letters_under_a_header_of_letters_are_values(local):
    local.load("A,B\nB,A\na,b\nA,B\n")
    assert local.rows() == [("B", "A"), ("a", "b")]


def test_a_wrong_delimiter_is_warned_of_and_can_be_put_right(local):
    assert "set delimiter" in local.load(CLEAN, delimiter=";").all_warnings[0]
    assert "drop it and run a full refresh" in local.configure(delimiter=",").run(full_refresh=True).error
    local.sql("drop table t")
    local.run(full_refresh=True)
    assert local.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "setting", "value"),
    [
        (CLEAN.encode("cp1252"), "encoding", "cp1252"),
        (CLEAN.encode("utf-16"), "encoding", "utf-16"),
        ("id,v\n1,a\n".encode("utf-16-le"), "encoding", "utf-16-le"),
        ("a;b,c\nx;y,z\n", "delimiter", ";"),
        ("Shop,North,\nname,city,street\nAl,Rome,Via\n", "header_row", 2),
        ("1,2.5\n3,4.5\n", "header_row", 1),
        ("A001,5,2025-01-01\nA002,6,2025-01-02\n", "header_row", 1),
        ("name,,city\nAnn,x,Rome\nBob,y,Oslo\nCy,5,Bern\n", "header_row", 1),
        ("Report,Sales\n\ndate,amount\n2025-01-01,5\n", "header_row", 3),
        ("Report\nname,city\nAl,Rome\n", "header_row", 2),
        ("id,n\n1,5\nid,n,area\n3,7,N\n4,8,S\n", "header_row", 1),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_loads_it(local, content, setting, value):
    assert setting in local.refusal(content)
    assert local.configure(**{setting: value}).run().counts.inserted >= 1


@pytest.mark.parametrize(
    ("content", "columns", "lines", "warns"),
    [
        (
            "sku,qty,\nA,1,\nB,2,\nC,,\nD,tbc,ask Jo\nE,4,\n",
            ["sku", "qty", "column_3"],
            [2, 3, 4, 5, 6],
            False,
        ),
        (",Q1\nNorth,n/a\nSouth,5\n", ["column_1", "q1"], [2, 3], False),
        ("name\nAl\nBo\nSmith, J\nCy\n", ["name"], [2, 3, 5], False),
        ("Account:,12345\nCurrency:,EUR\n\ndate,amount\n2025-01-01,5\n", ["date", "amount"], [5], False),
        (
            "Bank,X\nAccount,7\nOwner,Ann\n\ndate,text,amount\n2025-01-01,tea,5\n",
            ["date", "text", "amount"],
            [6],
            True,
        ),
        ("Customer,,Values\n" + CLEAN, ["id", "full_name", "amount"], [3, 4], True),
    ],
)
def test_the_header_is_told_from_notes_and_preambles(local, content, columns, lines, warns):
    result = local.load(content)
    assert (list(local.types()), local.values("_source_line")) == (columns, lines)
    assert any("header_row" in warning for warning in result.all_warnings) == warns


def test_a_file_with_no_header_does_not_lose_its_first_row(local):
    local.load("name,city\nAl,Rome\n")
    assert "no column matches" in local.refusal("Bo,Oslo\nCy,Bern\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"a.csv": CLEAN, "b.txt": CLEAN}), "files of several kinds: a.csv, b.txt. Set members"),
        (gzip.compress(CLEAN.encode() * 50)[:-12], "damaged or incomplete"),
        (zipped({"a.csv": CLEAN})[:-30], "damaged or incomplete"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "Set type: excel"),
        (gzip.compress(b"v\n" + b"1\n" * 2**21), "over the limit of 1 MiB"),
        (",".join(f"c{number}" for number in range(1_501)), "over the limit of 1,500"),
    ],
    ids=["two members", "cut gzip", "cut zip", "workbook", "bomb", "too wide"],
)
def test_a_file_that_cannot_load_says_why(local, monkeypatch, content, words):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    assert words in local.refusal(content)


def test_a_file_at_the_column_limit_loads(project):
    names = [f"c{number}" for number in range(limits.MAX_COLUMNS)]
    project.load(
        ",".join(names) + "\nx" + "," * (len(names) - 1) + "\n", columns=dict.fromkeys(names, "text")
    )
    assert project.rows("c0, c1499") == [("x", None)]


def test_an_archive_of_another_kind_is_named_as_one(local):
    assert "only gzip, zip and tar archives" in local.refusal(b"BZh91AY\xff", "a.csv.bz2", path="in/*")
