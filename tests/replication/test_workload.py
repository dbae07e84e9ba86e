"""An application writes at random while its loads are killed at random. Afterwards the copy is equal.

SECONDS_OF_WORK and SEED in the environment say for how long, and how.
"""

import os
import threading
import time
from contextlib import closing
from itertools import count
from random import Random

import pytest

from tests.copies import send_to
from tests.faults import running


class Workload:
    def __init__(self, app, seed):
        self.app, self.random, self.numbers = app, Random(seed), count(100)
        #: Each table's columns besides `id` and `v`.
        self.tables = {}
        self.stop, self.error = threading.Event(), None

    def create(self, connection, key="primary key"):
        name = f"t{next(self.numbers)}"
        rows = ", ".join(f"({number}, 'first')" for number in range(50))
        self.app.sql(
            f"create table {name} (id bigint {key}, v varchar(20))",
            f"insert into {name} values {rows}",
            on=connection,
        )
        self.tables[name] = []

    def row_change(self):
        table, number = self.random.choice(list(self.tables)), next(self.numbers)
        some = f"id % 37 = {self.random.randrange(37)}"
        return self.random.choice(
            [
                *[f"insert into {table} (id, v) values ({number}, 'new')"] * 4,
                f"update {table} set v = 'v{number}' where {some}",
                f"update {table} set id = id + {number * 10**6} where {some} and id < 1000000",
                f"delete from {table} where {some} and id % 3 = 0",
                *(f"update {table} set {name} = '{number}' where {some}" for name in self.tables[table]),
            ]
        )

    def schema_change(self):
        table, name = self.random.choice(list(self.tables)), f"c{next(self.numbers)}"
        columns, kind = (
            self.tables[table],
            self.random.choice(["add", "add", "drop", "rename", "retype", "truncate"]),
        )
        if kind == "truncate":
            return f"truncate {table}"
        if kind == "add" or not columns:
            columns.append(name)
            return f"alter table {table} add column {name} int default 5"
        if kind == "retype":
            how = f"modify {columns[0]}" if self.app.kind == "mysql" else f"alter column {columns[0]} type"
            return f"alter table {table} {how} varchar(20)"
        old = columns.pop()
        columns += [name] * (kind == "rename")
        return f"alter table {table} " + (
            f"rename column {old} to {name}" if kind == "rename" else f"drop column {old}"
        )

    def __call__(self):
        try:
            with closing(self.app.connect()) as connection:
                while not self.stop.wait(0.01):
                    if (chance := self.random.random()) < 0.002:
                        self.create(connection)
                    elif chance < 0.01:
                        self.app.sql(self.schema_change(), on=connection)
                    else:
                        self.app.sql("begin", *(self.row_change() for _ in range(3)), on=connection)
                        time.sleep(0.5 * (chance > 0.99))
                        self.app.sql("rollback" if chance < 0.1 else "commit", on=connection)
        except Exception as error:
            self.error = error


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_the_copy_equals_its_source_after_random_writes_and_kills(new_app, kind):
    app, seed = new_app(kind, changes="log"), os.environ.get("SEED", "ci")
    workload, random = Workload(app, seed), Random(seed)
    send_to(app.project, "delta")
    app.configure()
    for key in ("primary key", "primary key", "primary key", ""):
        workload.create(app.connection, key)
    app.run()
    (writer := threading.Thread(target=workload)).start()
    deadline = time.monotonic() + float(os.environ.get("SECONDS_OF_WORK", 12))
    try:
        while time.monotonic() < deadline:
            with running(app.project, copies=random.choice([1, 1, 2])) as processes:
                if random.random() < 0.6:
                    time.sleep(random.uniform(0, 2))
                    processes[0].kill()
    finally:
        workload.stop.set()
        writer.join()
    assert workload.error is None
    app.run()
    app.assert_copied(*workload.tables)
    assert app.project.cli("verify").exit_code == 0
    assert (verified := app.project.cli("verify", "--destination", "there")).exit_code == 0, verified.output
    # Or whole reads could have made up for any fault in following the log.
    assert app.project.sql(
        "select count(*) from pipeline_batches where status = 'SUCCEEDED' and not replaces_table"
    ) != [(0,)]
