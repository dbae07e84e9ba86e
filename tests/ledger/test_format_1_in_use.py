"""A format 1 ledger with fixes, renames, history and a lake, as commit 01d05d5 wrote it.

The files in format_1_in_use/ never change. Its record.py lists the deliveries and commands behind them.
"""

import shutil
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
import yaml

from tests.project import counts

FROZEN = Path(__file__).with_name("format_1_in_use")
SOURCES = ["orders", "events", "prices", "accounts", "stock"]
ORDERS = [(1, Decimal("1.50")), (2, Decimal("2.75")), (4, Decimal("4.00")), (7, Decimal("7.00"))]
ORDERS_HEADER = "id,at,amount,email,op\n"
STATES = ["quarantined", "resolved", "dismissed", "resolved", "dismissed"]

# The query of docs/reference/lake.md.
CURRENT_ROWS = """
select id, amount
from read_parquet('{lake}/processed/orders/**/*.parquet', hive_partitioning = true, union_by_name = true)
qualify row_number() over (partition by id order by _ingestion_timestamp desc) = 1 and not _is_delete
order by id
"""


@pytest.fixture
def old(project, database, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "frozen")
    shutil.copytree(FROZEN / "in", project.root / "in", dirs_exist_ok=True)
    shutil.copytree(FROZEN / f"{database}_lake", project.root / "lake")
    project.file.write_text(
        (FROZEN / "pipeline.yaml").read_text() + yaml.safe_dump({"target": project.target})
    )
    with closing(project.connect()) as connection:
        (connection.execute if project.url else connection.executescript)(
            (FROZEN / f"{database}.sql").read_text()
        )
    return project


def run(project, source, **options):
    result = project.run_all(sources=[source], **options).sources[source]
    assert not result.error
    return result


def undo_load_of(project, file):
    [(run_id,)] = project.sql(f"select run_id from pipeline_batches where file = 'in/{file}'")
    project.json("undo", run_id)


def orders(project):
    return project.sql("select id, amount from orders order by id")


def orders_in_lake(project):
    with duckdb.connect() as connection:
        return connection.execute(CURRENT_ROWS.format(lake=project.root / "lake")).fetchall()


def lake_files(project):
    return {file: file.read_bytes() for file in (project.root / "lake").rglob("*") if file.is_file()}


def events(project):
    return project.sql("select name, n from events order by n")


def versions(project, table, column, key):
    """Each version as its value, and the days of January on which it begins and ends."""
    rows = project.sql(
        f"select {column}, _valid_from, _valid_to, _is_current from {table} where id = {key} order by _valid_from"
    )
    assert all(bool(is_current) == (end is None) for _, _, end, is_current in rows)
    return [(value, int(start[8:10]), end and int(end[8:10])) for value, start, end, _ in rows]


def contents(project):
    """The rows of every table, the ledger's included."""
    names = project.sql(
        "select tablename from pg_tables where schemaname = 'public'"
        if project.url
        else "select name from sqlite_master where type = 'table'"
    )
    return {name: sorted(project.sql(f'select * from "{name}"'), key=repr) for (name,) in names}


def test_a_run_finds_nothing_new(old):
    before, lake = contents(old), lake_files(old)
    assert [each.status for each in old.run_all().runs] == ["skipped"] * len(SOURCES)
    for table in SOURCES:
        assert len(old.sql(f"select * from {table}")) == len(before[table])
    assert (orders(old), old.states(), lake_files(old)) == (ORDERS, STATES, lake)


def test_status_and_rejects_can_be_read_before_any_run(old):
    assert {each["source"]: each["open_rejects"] for each in old.json("status")} == (
        dict.fromkeys(SOURCES, 0) | {"orders": 1}
    )
    assert old.states() == STATES
    assert old.codes()[0] == (4, "BAD_TYPE")
    assert "@example.com" not in str(old.rejects())


def test_a_dry_run_stores_nothing(old):
    before = contents(old), lake_files(old)
    old.put("orders/3.csv", ORDERS_HEADER + "1,2026-01-25 10:00:00,9.00,ann@example.com,\n")
    assert counts(run(old, "orders", dry_run=True)) == {"read": 1, "updated": 1}
    assert (contents(old), lake_files(old)) == before


def test_a_masked_row_is_unchanged_when_it_comes_again(old):
    old.put("orders/3.csv", ORDERS_HEADER + "1,2026-01-10 10:00:00,1.50,ann@example.com,\n")
    assert counts(run(old, "orders")) == {"read": 1, "unchanged": 1}


def test_the_sealed_reject_can_be_fixed(old):
    assert old.json("rejects", "fix", 1, "amount=3.10")["sources"]["orders"]["inserted"] == 1
    assert orders(old) == orders_in_lake(old) == sorted([*ORDERS, (3, Decimal("3.10"))])
    # Equal hashes show that the fix loaded the address which was sealed, and not its mask.
    old.put("orders/3.csv", ORDERS_HEADER + "8,2026-01-25 10:00:00,8.00,cy@example.com,\n")
    run(old, "orders")
    assert old.sql("select count(distinct email) from orders where id in (3, 8)") == [(1,)]


def test_undoing_the_upsert_restores_the_table_and_the_lake(old):
    undo_load_of(old, "orders/2.csv")
    earlier = [(1, Decimal("1.50")), (2, Decimal("2.25")), (4, Decimal("4.00")), (6, Decimal("6.00"))]
    assert orders(old) == orders_in_lake(old) == earlier
    assert old.states() == STATES


def test_undoing_the_history_run_opens_the_earlier_version_again(old):
    undo_load_of(old, "prices/2026-01-03.csv")
    assert [versions(old, "prices", "price", key) for key in (1, 2)] == [[(10, 1, None)], [(20, 1, None)]]


def test_the_lakes_query_gives_the_table_after_a_further_load(old):
    assert orders_in_lake(old) == ORDERS
    rows = [
        "1,2026-01-25 10:00:00,9.00,ann@example.com,",
        "2,2026-01-12 10:00:00,0.01,bob@example.com,",  # Older than the stored row.
        "4,2026-01-25 10:00:00,,,d",
        "6,2026-01-16 10:00:00,6.50,flo@example.com,",  # Older than its delete.
        "8,2026-01-25 10:00:00,8.00,hal@example.com,",
    ]
    old.put("orders/3.csv", ORDERS_HEADER + "\n".join(rows) + "\n")
    run(old, "orders")
    current = [(1, Decimal("9.00")), (2, Decimal("2.75")), (7, Decimal("7.00")), (8, Decimal("8.00"))]
    assert orders(old) == orders_in_lake(old) == current


def test_a_late_day_splits_a_version_that_was_sent_before_and_after_it(old):
    old.put("prices/2026-01-02.csv", "id,price\n1,12\n2,22\n")
    run(old, "prices")
    assert versions(old, "prices", "price", 1) == [(10, 1, 2), (12, 2, 3), (10, 3, None)]
    assert versions(old, "prices", "price", 2) == [(20, 1, 2), (22, 2, 3), (23, 3, None)]


def test_a_late_version_of_a_deleted_key_ends_at_the_delete(old):
    old.put("accounts/4.csv", "id,at,plan,op\n1,2026-01-03 00:00:00,silver,\n")
    run(old, "accounts")
    assert versions(old, "accounts", "plan", 1) == [("free", 1, 3), ("silver", 3, 5), ("gold", 9, None)]


def test_the_snapshot_that_the_release_skipped_stays_skipped(old):
    assert run(old, "stock").status == "skipped"
    old.put("stock/2026-01-04.csv", "id,units\n1,2\n2,8\n")
    assert counts(run(old, "stock"))["read"] == 2
    assert [versions(old, "stock", "units", key) for key in (1, 2, 3, 9)] == [
        [(5, 1, 3), (3, 3, 4), (2, 4, None)],
        [(8, 1, None)],
        [(1, 1, 3)],
        [],
    ]


def test_a_fix_and_a_dismissal_hold_when_their_file_grows(old):
    old.put("events/log.csv", (FROZEN / "in/events/log.csv").read_text() + "added,4\n")
    run(old, "events")
    assert events(old) == [("good", 1), ("fixed", 2), ("added", 4), ("x", 10), ("y", 11)]
    states = [each["status"] for each in old.rejects() if each["source"] == "events"]
    assert "quarantined" not in states
    assert states[:2] == ["resolved", "dismissed"]


def test_a_change_under_a_files_new_name_replaces_its_rows(old):
    old.put("events/renamed.csv", "name,n\nx,10\nz,12\n")
    run(old, "events")
    assert events(old) == [("good", 1), ("fixed", 2), ("x", 10), ("z", 12)]


def test_a_preview_reads_it_as_it_is_and_an_erasure_reaches_all_that_it_stored(old):
    assert old.json("preview", "--source", "orders")["sources"]["orders"]["loaded"] == len(ORDERS)
    assert old.sql("select max(version) from pipeline_format") == [(1,)]
    done = old.json("erase", "--where", "id=2", "--source", "orders", "--yes")["sources"]["orders"]
    assert (done["rows"], done["lake_rows"] > 0) == (1, True)
    left = [each for each in ORDERS if each[0] != 2]
    assert orders(old) == duckdb.sql(CURRENT_ROWS.format(lake=old.root / "lake")).fetchall() == left
