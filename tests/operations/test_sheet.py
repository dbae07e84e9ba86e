import csv

import openpyxl
import pytest

TRICKY = [
    "=1+1",
    "+44 20",
    "-3",
    "@home",
    "0042",
    "1e5",
    "1.50",
    "'quoted",
    "MAR1",
    "true",
    "12345678901234567890",
    "a\nb",
    "\x07",
]


def edit(file, column, value):
    """Set a column in the first row and save, as a spreadsheet would."""
    if file.suffix == ".xlsx":
        book = openpyxl.load_workbook(file)
        book.active.cell(2, [cell.value for cell in book.active[1]].index(column) + 1, value)
        book.save(file)
        return
    with file.open(encoding="utf-8-sig", newline="") as opened:
        rows = list(csv.reader(opened))
    rows[1][rows[0].index(column)] = value
    with file.open("w", newline="") as opened:
        csv.writer(opened, delimiter=";").writerows(rows)


@pytest.fixture(params=["rejects.xlsx", "rejects.csv"])
def file(request, tmp_path):
    return tmp_path / request.param


def test_cells_stay_text_and_only_edited_rows_are_replayed(local, file):
    local.load("v,n\nok,1\n" + "".join(f'"{value}",x\n' for value in TRICKY), columns={"n": "integer"})
    assert local.cli("rejects", "export", file).exit_code == 0
    if file.suffix == ".xlsx":
        cells = [cell for row in openpyxl.load_workbook(file).active for cell in row]
        assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    else:
        with file.open(encoding="utf-8-sig", newline="") as opened:
            assert [row["v"] for row in csv.DictReader(opened)][:11] == [f"'{value}" for value in TRICKY[:11]]
    assert local.json("rejects", "import", file)["sources"] == {}
    edit(file, "n", "7")
    assert local.json("rejects", "import", file)["sources"]["feed"]["read"] == 1
    assert local.rows() == [("ok", 1), ("=1+1", 7)]
    assert local.json("rejects", "import", file)["sources"] == {}


def test_a_masked_cell_that_is_left_alone_keeps_its_value(project, file, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret")
    project.load(
        "card,n\n4111111111110001,1\n4111111111110002,x\n4111111111110003,y\n",
        columns={"card": {"mask": "last4"}, "n": "integer"},
    )
    project.cli("rejects", "export", file)
    edit(file, "n", "2")
    project.json("rejects", "import", file)
    project.fix(2, "card=4111111111110009", "n=3")
    assert project.rows() == [("****0001", 1), ("****0002", 2), ("****0009", 3)]
    assert "41111111" not in str(project.sql("select * from pipeline_rejects"))


def test_a_sheet_that_is_not_an_export_is_refused(local, tmp_path):
    local.load("n\n1\nx\n", columns={"n": "integer"})
    for content, message in {
        "n\n1\n": "needs the headers",
        "_id,_line,n\n1,9,5\n": "another database",
        "_id,_line,m\n1,3,5\n": '"m" is not one',
    }.items():
        (tmp_path / "sheet.csv").write_text(content)
        done = local.cli("rejects", "import", tmp_path / "sheet.csv")
        assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_a_stale_sheet_reverts_nothing_and_an_export_overwrites_only_an_export(local, file):
    local.load("n,m\n1,1\nx,1\n", columns={"n": "integer"})
    for _ in range(2):
        assert local.cli("rejects", "export", file).exit_code == 0
    local.fix(1, "m=500", exit_code=1)
    edit(file, "n", "5")
    assert "edited since the export: 1" in local.cli("rejects", "import", file).stderr
    assert local.cli("rejects", "export", local.root / "in" / "1.csv").exit_code == 2
