"""Copying a database, from a PostgreSQL server of its own."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from decimal import Decimal

import psycopg
import yaml

from benchmarks.rig import Measure, Rig
from benchmarks.workload import Totals
from tests.servers import postgres_server

_TABLE = """
    create table {name} as
    select id, cast(id % 1000 / 10.0 as numeric(18,2)) as amount, md5(cast(id as text)) as note,
        cast('2025-01-01' as timestamptz) + id * interval '1 s' as occurred_at
    from generate_series(1, {rows}) id;
    alter table {name} add primary key (id); analyze {name}
"""


def log(rig: Rig, rows: int, held: ExitStack) -> Callable[[], Iterator[tuple[str, Measure]]]:
    """With `changes: log`: 1,000 changes in a small table and a large one, idle tables, and `verify`."""
    server = held.enter_context(postgres_server("wal_level=logical", "max_wal_size=8GB"))
    source = held.enter_context(psycopg.connect(server.url(), autocommit=True))

    def totals() -> Totals:
        [(count, amount)] = source.execute("select count(*), sum(amount) from transactions").fetchall()
        return Totals(count, Decimal(amount))

    def start(size: int, others: int = 0) -> None:
        rig.empty()
        source.execute("select pg_drop_replication_slot(slot_name) from pg_replication_slots")
        source.execute("drop schema public cascade; create schema public")
        for name in ["transactions", *(f"other_{number}" for number in range(others))]:
            source.execute(_TABLE.format(name=name, rows=size))
        settings = {"type": "database", "url": server.url(), "changes": "log", "table_prefix": ""}
        rig.pipeline.write_text(yaml.safe_dump({"target": {"url": rig.url}, "sources": {"app": settings}}))
        rig.ours(totals())
        for _ in range(2):  # The slot lets go of the log that filled the tables.
            source.execute("checkpoint")
            rig.ours(totals())

    def changed(size: int) -> Measure:
        """Spread over the whole table: 800 updates, 100 deletes and 100 inserts."""
        keys = f"select n * {size // 1_000} from generate_series({{}}, {{}}) n"
        source.execute(f"update transactions set amount = amount + 1 where id in ({keys.format(1, 800)})")
        source.execute(f"delete from transactions where id in ({keys.format(801, 900)})")
        source.execute(
            f"insert into transactions (id, amount) select *, 1 from ({keys.format(1_001, 1_100)}) new"
        )
        measured = rig.ours(totals())
        if rig.sql("select rows_read from pipeline_batches order by end_time desc limit 1") != [(1_000,)]:
            sys.exit("The run did not read just the 1,000 changes.")
        return measured

    def measure() -> Iterator[tuple[str, Measure]]:
        for name, size in {"a hundredth": rows // 100, "a fifth": rows // 5, "all": rows}.items():
            start(size)
            yield f"1,000 changes in {name}", changed(size)
            command = [sys.executable, "-m", "etl_pipeline", "verify", "-c", rig.pipeline]
            yield f"verify {name}", rig.measure(command, totals())
        for name, others in {"1 idle table": 0, "100 idle tables": 99}.items():
            start(100, others)
            yield name, rig.ours(totals())

    return measure
