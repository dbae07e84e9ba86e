"""What format 1 stored, which every later release must open. The files in format_1/ never change.

Its dumps are of two runs of its pipeline: one with in/1.csv, and one that brought in/2.csv.
"""

import shutil
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from tests.project import counts

FROZEN = Path(__file__).with_name("format_1")


@pytest.fixture
def old(project, database, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "frozen")
    shutil.copytree(FROZEN / "in", project.root / "in", dirs_exist_ok=True)
    project.file.write_text(
        (FROZEN / "pipeline.yaml").read_text() + yaml.safe_dump({"target": project.target})
    )
    with closing(project.connect()) as connection:
        (connection.execute if project.url else connection.executescript)(
            (FROZEN / f"{database}.sql").read_text()
        )
    return project


def test_its_files_marks_and_rejects_are_known(old):
    assert [run.status for run in old.run_all().runs] == ["skipped", "skipped"]
    status = old.json("status")[0]
    assert (status["watermark"], status["open_rejects"]) == ("2026-01-17T10:00:00+00:00", 1)
    assert old.codes() == [(4, "BAD_TYPE")] * 2


def test_its_rows_are_unchanged_when_they_come_again(old):
    for name in ("1.csv", "2.csv"):
        old.put(name, (FROZEN / "in" / name).read_text() + "\n")
    feed, plain = map(counts, old.run_all().runs)
    assert feed == {"read": 5, "unchanged": 4, "superseded": 1}
    assert plain == {"read": 3, "unchanged": 2, "condemned": 1}


def test_its_sealed_reject_can_be_fixed_in_the_spelling_of_its_file(old):
    assert old.fix(1, "amount=3,10")["inserted"] == 1
    assert old.rows("amount", order="id")[2] == (Decimal("3.10"),)


def test_its_run_can_be_undone(old):
    [(run_id,)] = old.sql("select run_id from pipeline_batches where file = 'in/2.csv'")
    old.json("undo", run_id)
    assert old.rows("id, amount", order="id") == [(1, Decimal("1.50")), (2, Decimal("2.25"))]
