"""What every destination has to do. `tests/laws/test_destinations.py` tries every mode on them."""

import shutil
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import duckdb
import pyarrow
import pytest

from etl_pipeline import load_pipeline
from etl_pipeline.destinations.lake import Lake
from etl_pipeline.destinations.lake.moves import Mover
from etl_pipeline.destinations.replica import Replica
from etl_pipeline.destinations.warehouse import WarehouseTable
from etl_pipeline.ledger.change_sets import ChangeSetLog
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.steps.spool import Spool
from tests.copies import DESTINATIONS, KINDS, assert_copied, catalog_of, read_copy, rows_in, send_to

#: The lake is a source's own folder of versions, with no table to own, fill or verify.
of_tables = pytest.mark.parametrize("kind", DESTINATIONS)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def sent(local, kind):
    return send_to(local, kind)


def waiting_files(project):
    return list((project.root / "var" / "work" / "changes").rglob("*.arrow"))


def test_names_and_types_arrive_exactly(new_project, kind):
    project = send_to(new_project("postgresql"), kind)
    columns = {
        "id": "integer",
        "amount": "decimal(38,18)",
        "day": "date",
        "at": "timestamp",
        "ok": "boolean",
        "f": "float",
        "doc": "json",
    }
    header, row = (
        "id,größe__x,select,amount,day,at,ok,f,doc",
        "9223372036854775807,é,x,1.000000000000000001,0001-01-01,2024-01-01 00:00:00.000001,y,0.1,[1]",
    )
    project.load(f"{header}\n{row}\n", key="id", columns=columns)
    project.load(f"{header}\n{row.replace('é', 'ü')}\n1,,,,,,,,\n")
    moment = datetime(2024, 1, 1, microsecond=1, tzinfo=UTC)
    assert rows_in(project, kind, "id, größe_x, select, amount, day, at, ok, f, doc") == [
        (1, *[None] * 8),
        (2**63 - 1, "ü", "x", Decimal("1.000000000000000001"), date(1, 1, 1), moment, True, 0.1, "[1]"),
    ]
    assert waiting_files(project) == []
    if kind != "lake":
        assert project.json("verify", "--destination", "there")["sources"]["feed"]["read"] == 2


def test_columns_are_added_retyped_and_dropped(sent, kind):
    sent.load("a,b,n\n1,x,1\n2,x,2\n", key=["a", "b"])
    sent.load("a,b,n,more\n1,x,5,new\n2,y,6,\n1,y,7,\n")
    assert_copied(sent, kind)
    sent.load("a,b,n,more\n1,x,8,new\n2,y,9,\n")
    assert_copied(sent, kind)
    sent.configure(columns={"n": "text"}).run(full_refresh=True)
    assert rows_in(sent, kind, "n") == [("2",), ("7",), ("8",), ("9",)]


def test_fixes_deletes_undos_and_erasures_arrive(sent, kind):
    deletes = {"column": "op", "action": "hard"}
    sent.load("id,n,op\n1,1,\n2,2,\n3,x,\n4,4,\n", key="id", columns={"n": "integer"}, deletes=deletes)
    sent.fix(sent.rejects()[0]["id"], "n=3")
    changed = sent.load("id,n,op\n1,,d\n2,5,\n")
    assert rows_in(sent, kind, "id, n") == [(2, 5), (3, 3), (4, 4)]
    sent.undo(changed)
    sent.json("erase", "--where", "id=4", "--yes")
    assert rows_in(sent, kind, "id, n") == [(1, 1), (2, 2), (3, 3)]


def test_a_snapshot_replaces_the_last(sent, kind):
    sent.load("v\na\nb\n", "all.csv", path="in/all.csv")
    sent.load("v\nc\n", "all.csv")
    assert rows_in(sent, kind, "v") == [("c",)]


@of_tables
def test_a_destination_that_is_added_later_or_has_lost_its_table_is_filled(local, kind):
    local.load("id\n1\n", key="id")
    assert local.with_sections(destinations={"there": DESTINATIONS[kind]}).run().delivered == [("there", "t")]
    local.with_sections(destinations={}).load("id\n2\n")
    local.with_sections(destinations={"there": DESTINATIONS[kind]}).load("id\n3\n")
    assert_copied(local, kind)
    for name in ("delta", "catalog.db", "local.duckdb"):
        shutil.rmtree(local.root / name) if (local.root / name).is_dir() else (local.root / name).unlink(
            missing_ok=True
        )
    local.load("id\n4\n")
    assert_copied(local, kind)


@pytest.mark.parametrize("table", ["t", None])
def test_a_delivery_that_is_cut_short_at_any_point_doubles_and_loses_nothing(sent, kind, table, monkeypatch):
    def die(*_, **__):
        raise KeyboardInterrupt

    def die_after(original):
        def patched(*arguments):
            original(*arguments)
            die()

        return patched

    sent.load("id\n0\n", table=table)
    faults = [(Replica, "publish", die), (ChangeSetLog, "set_position", die), (Spool, "read", die)]
    if kind == "lake":
        faults = [(Lake, "publish", die), (Mover, "move", die_after(Mover.move))]
    faults += [(WarehouseTable, "_insert", die_after(WarehouseTable._insert))] * (kind == "duckdb")
    for number, fault in enumerate(faults, 1):
        sent.put(f"more{number}.csv", f"id\n{number}\n{number}\n")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(*fault)
            sent.run()
        assert sent.run().error is None
        assert rows_in(sent, kind, "id", table or "feed") == [
            (0,),
            *((each,) for each in range(1, number + 1) for _ in "12"),
        ]
    assert waiting_files(sent) == []


def test_one_that_is_down_holds_up_no_other_and_catches_up(local, monkeypatch):
    local.with_sections(destinations=DESTINATIONS).load("id,v\n1,a\n", key="id")
    with monkeypatch.context() as patch:
        patch.setattr(
            deltalake,
            "DeltaTable",
            lambda *_, **__: (_ for _ in ()).throw(OSError("no route to https://me:word@host")),
        )
        for value in "bc":
            result = local.try_load(f"id,v\n1,{value}\n")
        assert "The destination delta is behind" in result.error and "word" not in result.error
        assert sorted(result.delivered) == [("duckdb", "t"), ("iceberg", "t")]
        assert (
            "Error: The destination delta is behind" in local.cli("erase", "--where", "id=1", "--yes").output
        )
    [status] = local.json("status")
    assert (status["health"], "delta lacks 2 of the changes to t" in status["problem"]) == (
        "undelivered",
        True,
    )
    assert local.json("verify", "--destination", "delta", exit_code=1)["sources"]["feed"]["different"] == 1
    assert (local.run().delivered, local.json("status")[0]["health"], waiting_files(local)) == (
        [("delta", "t")],
        "ok",
        [],
    )
    for kind in DESTINATIONS:
        assert rows_in(local, kind, "v") == [("c",)]


@of_tables
def test_a_table_that_is_not_ours_is_left_alone(sent, kind):
    theirs = pyarrow.table({"id": [7]})
    if kind == "delta":
        deltalake.write_deltalake(sent.root / "delta" / "t", theirs)
    elif kind == "iceberg":
        with catalog_of(sent) as catalog:
            catalog.create_namespace("raw")
            catalog.create_table(("raw", "t"), theirs.schema).append(theirs)
    else:
        with closing(duckdb.connect(sent.root / "local.duckdb")) as connection:
            connection.execute("create schema raw; create table raw.t as select 7 as id")
    assert (
        "its table t was not created by etl-pipeline" in sent.refusal("id\n1\n")
        and "not created by etl-pipeline" in sent.cli("check").stdout
    )
    assert rows_in(sent, kind, "id") == [(7,)]


@pytest.mark.parametrize(
    ("by", "words"),
    [("month(id)", "needs a date or a timestamp, and id is integer"), ("month(day)", "is named day_month")],
)
def test_a_partition_that_cannot_be_made_says_why(local, by, words):
    local.with_sections(destinations={"there": DESTINATIONS["delta"] | {"partition_by": {"t": [by]}}})
    assert words in local.refusal("id,day,day_month\n1,2024-01-01,a\n")


@of_tables
def test_transforms_fixes_and_erasures_arrive(new_project, kind):
    transforms = [
        {"name": "mean", "sql": 'select avg(n) as "Mean" from t'},
        {"name": "private", "sql": "select 1 as n", "destinations": []},
    ]
    project = new_project("postgresql").with_sections(
        destinations={"there": DESTINATIONS[kind]}, transforms=transforms
    )
    project.load("id,n\n1,1\n2,1\n3,x\n4,9\n", columns={"n": "integer"})
    project.fix(project.rejects()[0]["id"], "n=2")
    erased = project.json("erase", "--where", "id=4", "--yes")["sources"]["feed"]
    assert (erased["destinations"], "The rows go from there too, but" in erased["warnings"][0]) == (
        ["there"],
        True,
    )
    assert (rows_in(project, kind, "id"), rows_in(project, kind, "Mean", "mean")) == (
        [(1,), (2,), (3,)],
        [(Decimal("1.3333333333333333"),)],
    )
    assert list(project.json("verify", "--destination", "there")["sources"]) == ["feed", "mean"]


def test_verify_names_what_was_changed_there_and_repairs_it(local):
    local.with_sections(destinations={"there": DESTINATIONS["duckdb"]}).load(
        "id,v\n1,a\n2,b\n3,c\n", key="id"
    )
    with closing(duckdb.connect(local.root / "local.duckdb")) as connection:
        connection.execute("update raw.t set v = 'x' where id = 1; update raw.t set id = 9 where id = 2")
    found = local.json("verify", "--destination", "there", exit_code=1)["sources"]["feed"]
    assert {kind: [each["key"] for each in rows] for kind, rows in found["rows"].items()} == {
        "different": [{"id": "1"}],
        "missing": [{"id": "2"}],
        "extra": [{"id": "9"}],
    }
    assert (
        local.json("verify", "--destination", "there", "--repair")["sources"]["feed"]["status"] == "repaired"
    )
    assert_copied(local, "duckdb")


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_change_rewrites_only_the_partitions_that_have_its_keys(local, kind):
    def files():
        if kind == "delta":
            return set(deltalake.DeltaTable(local.root / "delta" / "t").file_uris())
        with catalog_of(local) as catalog:
            return {each.file.file_path for each in catalog.load_table(("raw", "t")).scan().plan_files()}

    def partitioned(*by):
        return local.with_sections(
            destinations={"there": DESTINATIONS[kind] | {"partition_by": {"t": list(by)}}}
        )

    partitioned("month(day)").load("id,day,v\n1,2024-01-01,a\n2,2024-02-01,a\n3,,a\n", key="id")
    before = files()
    local.load("id,day,v\n2,2024-02-02,b\n")
    assert (len(before), len(before & files()), "day_month=2024-01" in " ".join(before)) == (3, 2, True)
    assert "no column" in partitioned("absent").run().error
    assert (partitioned("v").run().error, len(files())) == (None, 2)
    assert_copied(local, kind)
    assert "day_month" not in read_copy(local, kind).column_names


@pytest.mark.parametrize("where", ["delta s3", "delta azure", "iceberg s3"])
def test_a_bucket_is_reached_by_an_airflow_connection(local, new_folder, where):
    kind, storage = where.split()
    path, conn_id = new_folder(storage)
    settings = (
        {"path": path}
        if kind == "delta"
        else {"catalog": DESTINATIONS[kind]["catalog"] | {"warehouse": path}}
    )
    local.with_sections(destinations={"there": DESTINATIONS[kind] | settings | {"conn_id": conn_id}})
    local.load("id,v\n1,a\n2,b\n", key="id")
    local.load("id,v\n1,c\n")
    assert local.json("verify", "--destination", "there")["sources"]["feed"]["read"] == 2
    assert not (local.root / kind).exists()


def test_iceberg_tables_can_be_in_glue(local, new_folder, s3):
    path, conn_id = new_folder("s3")
    catalog = {"type": "glue", "warehouse": path, "glue.endpoint": s3["extra"]["endpoint_url"]}
    local.with_sections(
        destinations={"there": {"type": "iceberg", "schema": "raw", "conn_id": conn_id, "catalog": catalog}}
    )
    local.load("id,v\n1,a\n2,b\n", key="id")
    local.load("id,v\n1,c\n")
    assert local.json("verify", "--destination", "there")["sources"]["feed"]["read"] == 2


@pytest.mark.parametrize(
    ("destination", "settings", "message"),
    [
        ({"type": "snowflake", "schema": "raw"}, {}, "destinations.there.conn_id: this setting is required"),
        ({"type": "delta", "path": "d", "schema": "raw"}, {}, "applies to iceberg"),
        ({"type": "delta", "path": "d", "partition_by": {"u": "x"}}, {}, "no table of this name"),
        ({"type": "delta", "path": "d", "partition_by": {"t": "hour(x)"}}, {}, "year, month or day"),
        (DESTINATIONS["delta"], {"destinations": ["their"]}, 'there is no destination "their"'),
        (DESTINATIONS["delta"], {"table": None, "destinations": []}, "needs lake or destinations"),
        (
            DESTINATIONS["delta"],
            {"table": None, "key": "id", "deletes": {"absent": True}},
            "Set action: hard",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_beforehand(local, destination, settings, message):
    with pytest.raises(ConfigError, match=message):
        load_pipeline(local.with_sections(destinations={"there": destination}).configure(**settings).file)


@of_tables
def test_another_ledger_cannot_overwrite_the_table(sent, kind):
    sent.load("id\n1\n", "1.csv", table=None, key="id")
    (sent.root / "in" / "1.csv").unlink()
    shutil.rmtree(sent.root / "var")
    sent.put("2.csv", "id\n2\n")
    assert "in the ledger of" in sent.cli("check").stdout
    assert "in the ledger of" in sent.run().error
    assert rows_in(sent, kind, "id", "feed") == [(1,)]


@pytest.mark.parametrize("then", [None, "id,v,g\n3,c,y\n"])
def test_a_migration_and_a_later_mask_reach_the_destination(local, then):
    local.with_sections(destinations={"there": DESTINATIONS["delta"]}).load("id,v,g\n1,a,x\n", key="id")
    local.load("id,v\n2,b\n")
    [script] = (local.root / "var").rglob("*drop_g.sql")
    with closing(local.connect()) as target:
        target.executescript(script.read_text())
    local.load(then) if then else local.run()
    assert "x" not in read_copy(local, "delta").to_pydict().get("g", ())
    assert_copied(local, "delta")
    masked = local.configure(columns={"v": {"mask": "redact"}}).run(full_refresh=True)
    assert "got before the mask may stay there" in " ".join(masked.all_warnings)


@of_tables
def test_a_renamed_pipeline_keeps_its_destination(sent, kind, monkeypatch):
    sent.load("id,n\n1,1\n", key="id")
    with monkeypatch.context() as down:
        down.setattr(Replica, "publish", lambda *_: None)
        sent.load("id,n\n2,2\n")
    sent.with_sections(pipeline={"name": "renamed"})
    assert "etl-pipeline adopt" in sent.run().error
    assert sent.cli("adopt").exit_code == 0
    for number in (3, 4):
        sent.load(f"id,n\n{number},{number}\n")
    assert rows_in(sent, kind, "id, n") == [(number, number) for number in (1, 2, 3, 4)]
    assert waiting_files(sent) == []
