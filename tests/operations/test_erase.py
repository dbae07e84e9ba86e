"""`etl-pipeline erase`."""

import hmac
import shutil
import subprocess
from io import BytesIO

import polars as pl
import pytest
from click.testing import CliRunner

from etl_pipeline.cli import main
from etl_pipeline.model import limits
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.operations import erase as operation
from etl_pipeline.steps.spooled import SpooledRun
from tests.project import ROOT, UPSTREAM, counts
from tests.servers import postgres_programs

SECRET, ADA = "a secret", "ada.lovelace@example.org"
HEADER = "id,email,name,age,op\n"
#: All that tells who she is: her address, an earlier and a later one, her name, and her keys.
TRACES = [ADA, "byron@example.org", "countess@example.org", "Augusta", "K-100771", "K-100772"]
RULES = [
    {"type": "expect_column_values_to_be_between", "column": "age", "max_value": 120},
    {
        "type": "expect_column_values_to_match_regex",
        "column": "email",
        "regex": "com$",
        "severity": "warning",
    },
    {
        "type": "expect_column_value_lengths_to_be_between",
        "column": "name",
        "max_value": 5,
        "severity": "warning",
    },
]
DELIVERIES = [
    f"K-100771,byron@example.org,Augusta,20,u\nK-2,bob@example.org,Robert,30,u\nK-100772,{ADA},Augusta,21,u\n",
    f"K-100771,{ADA},Augusta,36,u\nK-100771,{ADA},Augusta,36,u\nK-3,cy@example.org,Cy,500,u\n",
    f"K-100771,countess@example.org,Augusta,999,u\nK-100772,{ADA.upper()},Augusta,1,u,extra\nK-4,dee@example.org\n",
    "K-100771,countess@example.org,Augusta,37,u\nK-100772,,,,d\n",
]


@pytest.fixture(autouse=True)
def _secret(monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", SECRET)


def erase(project, where=f"email={ADA}", *flags):
    return project.json("erase", "--where", where, "--yes", *flags)["sources"]["feed"]


def with_every_copy(project, **settings):
    """Loads the deliveries, and leaves a failed batch and the work area of a DAG run that never loaded."""
    (project.root / "gx").mkdir()
    shutil.copy(ROOT / "great_expectations" / "great_expectations.yml", project.root / "gx")
    copy = {"name": "emails", "sql": "select id, email from t", "expect": [RULES[1]]}
    project.with_sections(transforms=[copy]).configure(
        key="id", lake="lake", columns={"age": "integer"}, expect=RULES, deletes={"column": "op", "values": ["d"], "action": "hard"}
    )  # fmt: skip
    project.configure(**settings)
    runs = [project.load(HEADER + rows) for rows in DELIVERIES]
    least = {"type": "expect_column_distinct_values_to_be_in_set", "column": "email", "value_set": ["x"]}
    project.refusal(f"{HEADER}K-100771,{ADA},Augusta,38,u\n", expect=[least])
    SpooledRun.start(project.configure(expect=RULES).job(), RunOptions()).validate(0)
    return runs


def written(project):
    """Every byte that we wrote, by where it is. Parquet and Arrow files are given unpacked too."""
    found = {}
    for file in project.root.rglob("*"):
        if file.is_file() and file.relative_to(project.root).parts[0] != "in":
            found[file] = content = file.read_bytes()
            if read := {b"PAR1": pl.read_parquet, b"ARRO": pl.read_ipc}.get(content[:4]):
                found[file] += read(BytesIO(content)).write_json().encode()
    if project.url:
        found["dump"] = subprocess.check_output([postgres_programs() / "pg_dump", project.url])
        found["statistics"] = str(
            project.sql("select s::text from pg_stats s where schemaname = 'public'")
        ).encode()
    return found


def holding(project, traces=TRACES):
    return {
        str(name).removeprefix(f"{project.root}/")
        for name, content in written(project).items()
        if any(each.lower().encode() in content.lower() for each in traces)
    }


@pytest.mark.parametrize(
    "settings",
    [{}, {"mode": "history", "deletes": {"column": "op", "values": ["d"]}}],
    ids=["upsert", "history"],
)
def test_no_byte_that_we_wrote_holds_her_afterwards_and_nothing_brings_her_back(project, settings):
    runs = with_every_copy(project, **settings)
    if project.url:
        project.sql("analyze")
    places = {"/".join(name.split("/")[:2]) for name in holding(project)}
    assert places >= {
        "lake/processed",
        "lake/quarantine",
        "var/reports",
        "var/data_docs",
        "var/work",
        "gx/uncommitted",
    }
    assert places >= ({"dump", "statistics"} if project.url else {"var/warehouse.db"})

    done = erase(project)
    assert holding(project) == set()
    assert (done["rows"], done["rejects"]) == (4 if settings else 1, 2)
    assert done["source_files"] == [f"in/{n}.csv" for n in range(1, 6)]
    assert project.sql("select id from t") == project.sql("select id from emails") == [("K-2",)]
    assert project.codes() == [(4, "EXPECTATION_FAILED"), (4, "MALFORMED_ROW")]
    assert {name.split("/")[1] for name in holding(project, ["bob@example.org"]) if "/" in name} >= {
        "reports",
        "processed",
        "uncommitted",
    }
    [(who, rows, is_finished)] = project.sql(
        "select erased_by, rows_erased, finished_at is not null from pipeline_erasures"
    )
    assert (bool(who), rows, bool(is_finished)) == (True, done["rows"], True)

    project.undo(runs[3])
    project.undo(runs[2])
    later = project.load(
        f"{HEADER}K-100771,new@example.org,Augusta,40,u\nK-9,{ADA},Augusta,x,u\nK-5,e@example.com,Eve,1,u\n"
        f"K-100772,{ADA.upper()},Augusta,1,u,extra\n"
    )
    assert (counts(later), later.passed_over) == ({"read": 1, "inserted": 1}, 4)
    if not settings:
        assert project.run(full_refresh=True).passed_over == 8
    assert holding(project) == set()


@pytest.mark.parametrize("step", ["search.clear_quotes", "lake.LakeCopies.rewrite", "search_files", "finish"])
def test_it_finishes_when_it_is_run_again_after_a_crash(local, monkeypatch, step):
    with_every_copy(local)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(f"{operation.__name__}.{step}", lambda *_: 1 / 0)
        erase(local)
    assert local.sql("select count(finished_at) from pipeline_erasures") == [(0,)]
    assert len(erase(local)["source_files"]) == 5
    assert holding(local) == set()
    assert local.sql("select count(*), count(finished_at), sum(rows_erased) from pipeline_erasures") == [
        (1, 1, 1)
    ]


@pytest.mark.parametrize(("answer", "left"), [("", 1), ("n\n", 1), ("y\n", 0)])
def test_it_shows_what_will_go_and_asks(local, answer, left):
    local.load(f"id,email\n1,{ADA}\n")
    done = CliRunner().invoke(main, ["erase", "--where", f"Email={ADA}", "-c", str(local.file)], input=answer)
    assert "feed: would erase 1 row of t, by email" in done.output
    assert ADA not in done.output
    assert (done.exit_code, len(local.rows()), local.sql("select 1 - count(*) from pipeline_erasures")) == (
        left,
        left,
        [(left,)],
    )


@pytest.mark.parametrize("secret", ["", "another"])
def test_a_missing_or_changed_secret_fails_every_later_run(local, monkeypatch, secret):
    local.load(f"id,email\n1,{ADA}\n")
    erase(local)
    monkeypatch.setenv("ETL_PIPELINE_SECRET", secret)
    assert "ETL_PIPELINE_SECRET is missing or is not the one" in local.run().error
    assert "ETL_PIPELINE_SECRET" in local.refusal(f"id,email\n2,{ADA}\n")
    assert local.cli("check").exit_code
    assert local.cli("erase", "--where", "id=5", "--yes").exit_code
    assert local.rows() == []


def test_a_hashed_column_is_searched_and_its_hash_goes_too(project):
    with_every_copy(project, columns={"age": "integer", "email": {"mask": "hash"}, "id": {"mask": "hash"}})
    hashes = [hmac.digest(SECRET.encode(), each.encode(), "sha256").hex() for each in (ADA, "K-100771")]
    assert holding(project, hashes)
    assert erase(project)["rejects"] == 2
    assert holding(project, [*hashes, *TRACES]) == set()
    assert project.run(full_refresh=True).counts.inserted == 1


def test_a_fix_that_failed_is_erased_from_the_lake(project):
    project.load(f"id,email,n\n1,{ADA},x\n2,b,2\n", key="id", lake="lake", columns={"n": "integer"})
    project.fix(project.rejects()[0]["id"], "n=y", exit_code=1)
    assert erase(project)["lake_rows"] == 2
    assert holding(project) == set()


def test_she_stays_out_when_the_column_is_masked_or_renamed_afterwards(local):
    local.load(f"id,email\n1,{ADA}\n2,b\n")
    erase(local)
    assert local.configure(columns={"email": {"mask": "hash"}}).run(full_refresh=True).passed_over == 1
    assert local.configure(columns={"mail": {"from": "email"}}).run(full_refresh=True).passed_over == 1


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("card=4111111111111111", "card has the mask last4, so it cannot be searched"),
        ("note=x", "note has the mask redact, so it cannot be searched"),
        ("emial=x", 'Did you mean "email"?'),
        ("id=one", "id is of type integer"),
        ("email=", "one column and its value"),
        ("email=same", "over 1 rows"),
    ],
)
def test_what_cannot_be_erased_is_refused(local, monkeypatch, where, words):
    monkeypatch.setattr(limits, "MAX_ERASED", 1)
    masks = {"card": {"mask": "last4"}, "note": {"mask": "redact"}}
    local.load("id,email,card,note\n1,same,4111111111111111,x\n2,same,,\n", columns=masks)
    done = local.cli("erase", "--where", where, "--yes")
    assert done.exit_code
    assert words in done.output
    assert local.values("id") == [1, 2]


def test_a_short_value_takes_only_its_own_rows_however_a_file_spells_it(project):
    rows = "id;born;n\n7;24.12.2001;1\n17;25.12.2001;7\n7,0;26.12.2001;y\n17;x;7\n77;1\n"
    result = project.load(rows, columns={"id": "integer", "born": "date", "n": "integer"}, decimal_mark=",")
    done = erase(project, "id=7")
    assert (done["rows"], done["rejects"]) == (1, 1)
    assert [line for line, _ in project.codes()] == [5, 6]
    assert result.report.read_text().count("[erased]") == 1  # Where it quoted "y".
    assert erase(project, "born=2001-12-25")["rows"] == 1
    assert counts(project.run(full_refresh=True)) == {"read": 2, "quarantined": 2}


def test_other_spellings_and_the_tables_that_refer_to_her_are_named(project):
    orders = {"type": "csv", "path": "orders.csv", "columns": {"customer": {"references": "feed.id"}}}
    (project.root / "orders.csv").write_text("n,customer\n1,1\n2,1\n3,2\n")
    project.with_sections({"orders": orders}).load(f"id,email\n1,{ADA}\n2,{ADA.upper()}\n", key="id")
    project.sql("create table theirs (customer bigint references t (id))")
    done = erase(project)
    assert done["referring"] == {"theirs": None, "stg_orders": 2}
    assert "1 other row of t has that email in another letter case" in done["warnings"][0]


def test_a_reject_goes_if_an_edit_put_the_value_in_or_took_it_out(project):
    project.load(f"id,email,n\n1,{ADA},x\n2,b,x\n3,c,x\n", columns={"n": "integer"})
    for reject, email in enumerate(["a", ADA, "d"], 1):
        project.cli("rejects", "fix", reject, f"email={email}", "n=y")
    assert erase(project)["rejects"] == 2
    assert holding(project) == set()
    assert project.run(full_refresh=True).passed_over == 2


def test_a_run_that_was_validated_before_the_erasure_does_not_load_her(local, monkeypatch):
    local.load("id,email\n2,b\n")
    local.put("2.csv", f"id,email\n1,{ADA}\n")
    run = SpooledRun.start(local.job(), RunOptions())
    run.validate(0)
    monkeypatch.setattr(
        "etl_pipeline.steps.work_area.areas_of", lambda *_: []
    )  # As on another worker's disk.
    erase(local)
    assert (run.load().passed_over, local.values("id")) == (1, [2])


def test_another_sources_work_area_is_left_alone(local):
    local.with_sections({"other": {"type": "csv", "path": "other.csv"}}).put("1.csv", "email\nb\n")
    (local.root / "other.csv").write_text("n\n1\n")
    local.run()
    local.put("2.csv", "email\nc\n")
    SpooledRun.start(local.job(), RunOptions()).validate(0)
    local.json("erase", "--where", "n=1", "--yes")
    assert list(local.root.glob("var/work/*/data/rows/*"))


@pytest.mark.parametrize("key", [["id"], []])
def test_a_source_that_has_only_a_lake_in_a_bucket(local, bucket, key):
    lake = {"path": f"s3://{bucket.name}/lake", "conn_id": "landing"}
    local.load(f"id,email\n1,{ADA}\n2,b\n", table=None, lake=lake, key=key)
    done = erase(local)
    assert (done["rows"], done["lake_rows"]) == (1, 1)
    [name] = (
        each["Key"]
        for each in bucket.client.list_objects_v2(Bucket=bucket.name)["Contents"]
        if "parquet" in each["Key"]
    )
    content = bucket.client.get_object(Bucket=bucket.name, Key=name)["Body"].read()
    assert pl.read_parquet(content)["email"].to_list() == ["b"]


def test_an_adopted_table_and_a_source_that_is_a_database(project):
    project.upstream(
        f"create table events (id integer, email text); insert into events values (1, '{ADA}'), (2, 'b')"
    )
    project.sql("create table t (id integer primary key, email varchar(40))")
    project.sql(f"insert into t values (1, '{ADA}'), (2, 'b')")
    project.configure(**UPSTREAM, key="id").json("adopt")
    done = erase(project)
    assert (done["rows"], "may still hold the rows" in done["warnings"][0]) == (1, True)
    assert (project.run().passed_over, project.sql("select id from t")) == (1, [(2,)])


def test_a_renamed_pipeline_keeps_her_out(local):
    local.load(f"id,email\n1,{ADA}\n2,b\n3,x,y\n")
    erase(local)
    local.with_sections(pipeline={"name": "renamed"}).json("adopt")
    assert local.sql("select distinct pipeline from _pipeline_reject_groups") == [("renamed",)]
    assert local.run(full_refresh=True).passed_over == 1
