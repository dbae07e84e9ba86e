"""One large batch, whose rows several tasks check."""

import gzip
import io
import json

import polars as pl
import pytest

from etl_pipeline.model import limits
from etl_pipeline.steps.spooled import SpooledRun
from etl_pipeline.steps.validate.each_row import RowChecker
from tests.project import UPSTREAM, counts
from tests.steps.test_spooled import prepare, start

ROWS = [{"id": number, "n": -number if number % 7 == 3 else number, "note": "a\nb"} for number in range(200)]
CSV = pl.DataFrame(ROWS).write_csv()
SETTINGS = {
    "key": "id",
    "expect": [{"type": "expect_column_values_to_be_between", "column": "n", "min_value": 0}],
}


def parquet():
    pl.DataFrame(ROWS).write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 400)
    monkeypatch.setattr(limits, "SHARD_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_PARTS", 3)


@pytest.fixture
def checked(monkeypatch):
    """The lines that have been checked, as often as they were."""
    lines, check = [], RowChecker._check

    def noting(self, given, *others):
        lines.extend(given["_source_line"])
        return check(self, given, *others)

    monkeypatch.setattr(RowChecker, "_check", noting)
    return lines


def outcome(project, result):
    [batch] = result.batches
    findings = batch.findings.model_dump(exclude={"newest"})
    return batch.error, batch.counts, findings, project.rows("id, n, _source_line"), project.rejects()


@pytest.mark.parametrize(
    ("name", "kind", "content"),
    [
        ("1.csv", "csv", CSV),
        ("1.csv.gz", "csv", gzip.compress(CSV.encode())),
        ("1.jsonl", "json", "".join(json.dumps(row) + "\n" for row in ROWS)),
        ("1.parquet", "parquet", parquet()),
        ("1.csv", "csv", CSV.replace("\n150,", "\nTotal,1,\n150,") + "Subtotal,9,\n"),
    ],
    ids=["csv", "gzip", "lines", "parquet", "totals"],
)
def test_each_task_checks_its_own_rows_and_the_result_is_that_of_one(
    new_project, checked, name, kind, content
):
    whole, split = (new_project().configure(**SETTINGS, type=kind, path=f"in/{name}") for _ in "ab")
    for project in (whole, split):
        project.put(name, content)
    run, shares = start(split), []
    for shard in range(run.shard_count):
        run.validate(shard)
        shares.append(len(checked) - sum(shares))
    result = run.load()
    assert len(shares) == 3 and min(shares) > 40
    assert len(checked) == len(set(checked)) == result.counts.read
    assert outcome(split, result) == outcome(whole, whole.run())


def test_a_table_is_shared_too(local, checked):
    local.upstream("create table events (id integer, n integer)")
    local.upstream("insert into events values " + ", ".join(f"({row['id']}, {row['n']})" for row in ROWS))
    run = prepare(start(local.configure(**SETTINGS, **UPSTREAM)))
    assert (run.shard_count, len(checked)) == (3, 200)
    assert (counts(run.load()), len(checked)) == ({"read": 200, "inserted": 171, "quarantined": 29}, 200)


def test_the_files_of_a_full_refresh_are_shared_and_still_commit_together(local, checked):
    for number in range(3):
        local.put(f"{number}.csv", "id,n\n" + "".join(f"{at},{number}\n" for at in range(100, 120)))
    run = prepare(start(local.configure(**SETTINGS), full_refresh=True))
    [batch] = run.load().batches
    assert (run.shard_count, len(checked), batch.counts.superseded) == (3, 60, 40)
    assert set(local.values("n")) == {2}


@pytest.mark.parametrize("mishap", ["lost", "cut otherwise", "other rules"])
def test_parts_that_do_not_fit_together_are_not_used(new_project, monkeypatch, mishap):
    whole, split = (new_project().configure(**SETTINGS) for _ in "ab")
    for project in (whole, split):
        project.put("1.csv", CSV)
    run = prepare(start(split))
    if mishap == "lost":
        next(split.root.rglob("0-1-of-3.json")).unlink()
    elif mishap == "cut otherwise":
        monkeypatch.setattr(limits, "CHUNK_BYTES", 300)
        run.validate(1)
    else:
        for project in (whole, split):
            project.configure(expect=[SETTINGS["expect"][0] | {"min_value": 50}])
    assert outcome(split, SpooledRun(split.job(), run.area).load()) == outcome(whole, whole.run())


def test_a_fixed_record_that_comes_twice_gets_its_fix_once(new_project):
    def again(project, run):
        project.load("id,n\n1,-1\n", "1.csv", expect=SETTINGS["expect"], on_changed_file="replace")
        project.fix(1, "n=5")
        project.put("1.csv", "id,n\n1,-1\n" + "2000,2000\n" * 50 + "1,-1\n")
        result = run(project)
        assert result.error is None
        return counts(result), project.rows("id, n, _source_line")

    expected = again(new_project(), lambda project: project.run())
    assert again(new_project(), lambda project: prepare(start(project)).load()) == expected
    assert expected[1][0] == (1, 5, 2) and expected[0]["quarantined"] == 1


def test_a_file_that_changes_between_its_parts_does_not_load(local):
    local.put("1.csv", CSV)
    run = start(local.configure(**SETTINGS))
    run.validate(0)
    local.put("1.csv", CSV.replace("199", "299"))
    assert "changed while it was being read" in prepare(run).load().error
    assert not local.has_table()
