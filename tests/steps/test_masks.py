import hmac
import json
import logging
import subprocess

import pytest

from etl_pipeline.config.secret import Secret
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun
from tests.project import counts
from tests.servers import postgres_programs

SECRET = "a long and random secret"
COLUMNS = {
    "email": {"mask": "hash"},
    "card": {"type": "integer", "mask": "last4"},
    "born": {"type": "date", "mask": "redact"},
    "n": "integer",
}
RULES = [
    {"type": "expect_column_values_to_match_regex", "column": "email", "regex": "@"},
    {"type": "expect_column_values_to_be_unique", "column": "card"},
    {"type": "expect_column_max_to_be_between", "column": "card", "max_value": 1, "severity": "warning"},
    {
        "type": "expect_column_distinct_values_to_be_in_set",
        "column": "email",
        "value_set": ["x"],
        "severity": "warning",
    },
]
FILE = """email,card,born,n
zorro1@example.com,4111777700001111,1931-07-21,1
zorro2@example.com,4111777700002222,1931-07-22,x
zorro3,4111777700003333,1931-07-23,3
zorro4@example.com,41117777x,1931-07-32,4
zorro5@example.com,4111777700005555,1931-07-25,5,extra
zorro6@example.com,4111777700006666,1931-07-26,6
zorro7@example.com,4111777700006666,1931-07-27,7
zorro1@example.com,4111777700008888,1931-07-28,8
zorro9@example.com,123,,9
"""
CLEAR = ["zorro", "41117777", "1931-07", SECRET]


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", SECRET)


def token(text):
    return hmac.new(SECRET.encode(), text.encode(), "sha256").hexdigest()


def test_rules_judge_the_clear_values_and_the_table_gets_the_masks(project):
    result = project.load(FILE, columns=COLUMNS, expect=RULES)
    assert counts(result) == {"read": 9, "inserted": 3, "quarantined": 6}
    assert project.rows()[::2] == [
        (token("zorro1@example.com"), "****1111", "[redacted]", 1),
        (token("zorro9@example.com"), "****", None, 9),
    ]
    shown = {"email": token("zorro2@example.com"), "card": "****2222", "born": "[redacted]", "n": "x"}
    assert json.loads(project.rejects()[0]["raw"]) == shown
    [(sealed,)] = project.sql("select sealed from pipeline_rejects where line = 3")
    assert json.loads(Secret().unseal(sealed))["raw"] == FILE.splitlines()[2]


@pytest.mark.parametrize("mode", ["upsert", "insert"])
def test_nothing_that_a_run_leaves_behind_holds_a_clear_value(project, bucket, caplog, mode):
    caplog.set_level(logging.DEBUG, "etl_pipeline")
    bucket.put("1.csv", FILE)
    bucket.put("2.csv", FILE.replace("email", "mail"))
    bucket.put("3.csv", FILE.partition("\n")[2])
    bucket.put("4.csv", FILE[: FILE.index("zorro2")].replace("1931-07-21", "04/05/1931"))
    columns = COLUMNS | {"n": {"type": "integer", "references": "known.n"}}
    project.sql("create table known as select 1 as n union select 8")
    project.configure(
        path=f"{bucket.url}/*.csv", conn_id="landing", key="email", mode=mode, columns=columns, expect=RULES
    )

    run = SpooledRun.start(project.job(), RunOptions())
    run.extract(0)
    run.validate(0)
    assert [batch.status for batch in run.load().batches] == ["succeeded", "failed", "failed", "failed"]
    run.report()
    printed = [
        project.cli(*command).output for command in (["run", "--verbose"], ["rejects", "list"], ["check"])
    ]

    files = [file for file in (project.root / "var").rglob("*") if file.is_file()]
    assert {".arrow", ".html", ".json"} <= {file.suffix for file in files}
    left = [caplog.text, *printed, *(file.read_bytes().decode("latin-1") for file in files)]
    if project.url:
        left.append(subprocess.check_output([postgres_programs() / "pg_dump", project.url], text=True))
    assert token("zorro1@example.com") in "".join(left)
    assert [word for word in [*CLEAR, "04/05/1931"] if word in "".join(left)] == []


def test_a_hashed_key_upserts_and_is_referenced(project):
    project.put("people.txt", "email\na@example.com\n")
    project.with_sections(
        {"people": {"type": "csv", "path": "in/people.txt", "columns": {"email": {"mask": "hash"}}}}
    )
    columns = {"email": {"mask": "hash", "references": "people.email"}, "pin": {"mask": "redact"}}
    project.load("email,pin\na@example.com,1\nb@example.com,1\n", key="email", columns=columns)
    assert project.codes() == [(3, "ORPHAN")]
    assert counts(project.load("email,pin\na@example.com,2\n")) == {"read": 1, "updated": 1}


def test_a_renamed_header_cannot_slip_past_its_mask(local):
    assert "would load with no mask" in local.refusal("id,mail\n1,a\n", columns={"email": {"mask": "hash"}})


def test_a_missing_or_changed_secret_stops_the_load(local, monkeypatch):
    local.load("email\na\n", columns={"email": {"mask": "hash"}})
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "another")
    assert "under the secret" in local.refusal("email\nb\n")
    monkeypatch.delenv("ETL_PIPELINE_SECRET")
    done = local.cli("run")
    assert (done.exit_code, "ETL_PIPELINE_SECRET" in done.output) == (2, True)


def test_a_column_computed_from_a_masked_one_must_say_how_it_is_stored(local):
    columns = {
        "pay": {"type": "integer", "mask": "redact"},
        "band": {"type": "integer", "compute": "round(pay / 1000)"},
    }
    assert "computed from a masked column" in local.configure(columns=columns).cli("run").stderr
    columns["band"]["mask"] = "none"
    local.load("pay\n41200\n")
    assert local.rows() == [("[redacted]", 41)]


def test_a_masked_value_cannot_slip_into_a_column_beside_it(local):
    local.configure(type="json", path="in/*.jsonl", columns={"email": {"mask": "redact"}})
    local.load('{"email": {"work": "a@b.c"}}\n')
    assert local.rows() == [("[redacted]",)]
    assert "second spelling of a masked column" in local.refusal('{"email": "x"}\n{"Email": "a@b.c"}\n')


def test_a_json_string_is_masked_without_its_quotes(project):
    columns = {"email": {"mask": "hash"}, "card": {"mask": "last4"}}
    rule = {"type": "expect_column_values_to_match_regex", "column": "card", "regex": "^[0-9]+$"}
    content = '{"email": "a@b.c", "card": "12345678"}\n'
    project.load(content, type="json", path="in/*.jsonl", columns=columns, expect=[rule])
    assert project.rows() == [(token("a@b.c"), "****5678")]


def test_a_table_whose_strings_were_masked_with_their_quotes_keeps_its_keys(project):
    project.load(
        'email,n\n"""a@b.c""",1\n', key="email", columns={"email": {"mask": "hash"}}
    )  # As format 1 has it.
    (project.root / "in" / "1.csv").unlink()
    result = project.load('{"email": "a@b.c", "n": 2}\n', type="json", path="in/*.jsonl")
    assert ("with their JSON quotes" in result.all_warnings[0], project.rows()) == (
        True,
        [(token('"a@b.c"'), 2)],
    )
    assert project.cli("check").exit_code == 0
    assert (project.run(full_refresh=True, force=True).all_warnings, project.rows()) == (
        [],
        [(token("a@b.c"), 2)],
    )


def test_a_duplicate_key_is_masked_only_once_and_can_be_erased(project, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", SECRET)
    rows = "id,email\n1,zorro1@example.com\n1,zorro2@example.com\n"
    first = project.load(rows, mode="insert", key="id", columns={"email": {"mask": "hash"}})
    [before] = project.sql(query := "select raw, row_hash from pipeline_rejects order by id")
    project.run(full_refresh=True)
    assert project.sql(query)[0] == before
    assert first.report.exists()
    project.json("erase", "--where", "email=zorro2@example.com", "--yes")
    assert not project.sql(query)


def test_a_mask_that_is_added_later_reaches_old_rejects_undo_data_and_pages(project, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", SECRET)
    project.load("id,email,n\n1,zorro1@example.com,1\n", key="id", columns={"n": "integer"}, expect=RULES[:1])
    project.load("id,email,n\n1,zorro2@example.com,2\n2,zorro3,3\n3,zorro4@example.com,x\n4,zorro5,5,extra\n")
    project.fix(1, "email=zorro6", exit_code=1)
    project.json("rejects", "dismiss", 2)
    (project.root / "in" / "2.csv").unlink()
    project.configure(columns={"n": "integer", "email": {"mask": "hash"}})
    assert project.run(full_refresh=True, force=True).status == "succeeded"
    catalog = "tablename from pg_tables where schemaname = 'public'"
    tables = project.sql(f"select {catalog if project.url else 'tbl_name from sqlite_master'}")
    assert [name for (name,) in tables if "zorro" in str(project.sql(f'select * from "{name}"'))] == []
    assert [file for file in project.root.rglob("*.html") if "zorro" in file.read_text()] == []
    assert len(project.rejects()) == 3
