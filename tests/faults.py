"""Trials in which a run meets a fault, and the next run must leave just what one clean run would.

`python -m tests.faults 200` runs that many, and prints the table in docs/reliability.md. It needs root,
to mount a small disk that it can fill. `python -m tests.faults 200 400` runs the next 200, so that
several processes can share the work.
"""

import json
import os
import random
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.bank import STATEMENT, record, statement, zipped
from tests.pgp import keyring
from tests.project import UPSTREAM, Project
from tests.servers import http_server, postgres_server
from tests.sources.test_surrealdb import PEOPLE, change
from tests.vendor import Vendor

FILES, ROWS, BAD_EVERY = 4, 5_000, 100
MODES = ["upsert", "append", "replace", "incremental"]
#: Other kinds of source, with the same rows.
FEEDS = ["bank", "api", "python", "surrealdb"]
SECONDS = 1.0  # About how long the load takes, once its imports are done.

RUN = """
import os, resource, sys
import etl_pipeline as etl, etl_pipeline.steps.direct, etl_pipeline.databases.postgres
if os.getpid() % 2:  # About half compare their upserts in the client.
    etl.model.limits.LARGE_BATCH_BYTES = 0
pipeline = etl.load_pipeline(sys.argv[1])
print("ready", flush=True)
if limit := int(input()):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
sys.exit(3 * (etl.run_pipeline(pipeline).status == "failed"))
"""


@contextmanager
def running(project, copies=1, file_size_limit=0):
    """Processes that start to load at the same moment. Each must end in a result or be killed, not crash."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-c", RUN, project.file], text=True, **pipes) for _ in range(copies)
    ]
    try:
        for process in processes:
            process.stdout.readline()
        for process in processes:
            print(file_size_limit, file=process.stdin, flush=True)
        yield processes
        for process in processes:
            errors = process.communicate(timeout=120)[1]
            assert "Traceback" not in errors, errors
    finally:
        for process in processes:
            process.kill()


def kill(project, server, draw):
    with running(project) as [process]:
        time.sleep(draw.uniform(0, SECONDS))
        process.kill()


def restart_postgres(project, server, draw):
    with running(project):
        time.sleep(draw.uniform(0, SECONDS))
        server.stop()
        server.start()


def lose_the_connection_at_a_commit(project, server, draw):
    with proxy(server.port, commits=draw.randint(1, 3 + 2 * FILES), delivers=draw.random() < 0.5) as port:
        project.target = {"url": project.url.replace(f":{server.port}/", f":{port}/") + "?sslmode=disable"}
        with running(project.configure()):
            pass
    project.target = {"url": project.url}
    project.configure()


def meet_a_file_size_limit(project, server, draw):
    with running(project, file_size_limit=draw.randint(10_000, 3_000_000)):
        pass


def fill_the_disk(project, server, draw):
    """The disk holds the project, its work area and PostgreSQL."""
    filler = project.root / "filler"
    with filler.open("wb") as file:
        room = draw.randint(0, 6_000_000)
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(project.root).free - room)
    with running(project):
        pass
    filler.unlink()
    with suppress(subprocess.CalledProcessError):  # With no room for its log, PostgreSQL stops itself.
        server.stop()
    server.start()


def run_four_at_once(project, server, draw):
    with running(project, copies=4) as processes:
        pass
    assert [process.returncode for process in processes] == [0] * 4


FAULTS = [
    (kill, "sqlite"),
    (kill, "postgresql"),
    (restart_postgres, "postgresql"),
    (lose_the_connection_at_a_commit, "postgresql"),
    (meet_a_file_size_limit, "sqlite"),
    (run_four_at_once, "sqlite"),
    (run_four_at_once, "postgresql"),
]


@contextmanager
def proxy(server_port, *, commits, delivers):
    """Drops the line at the nth commit: before the server hears it, or before the client hears the answer."""

    def relay(listener):
        left = commits
        with suppress(OSError):  # The listener is closed when the trial ends.
            while True:
                with (
                    listener.accept()[0] as client,
                    socket.create_connection(("127.0.0.1", server_port)) as server,
                ):
                    while data := (speaker := select.select([client, server], [], [])[0][0]).recv(2**16):
                        if speaker is client and b"commit\0" in data and not (left := left - 1):
                            if delivers:
                                server.sendall(data)
                                server.recv(2**16)
                            break
                        (server if speaker is client else client).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def deliver(project, mode, lines):
    """As a file for each day, or as a table whose first day has half loaded, so that rows tie with the mark."""
    columns = dict.fromkeys(["id", "n"], "integer")
    if mode == "incremental":
        inserts = [f"insert into events values ({key}, '{n}', {day});" for key, n, day in lines]
        project.upstream(f"begin; create table events (id, n, day); {''.join(inserts[: ROWS // 2])} commit")
        project.configure(**UPSTREAM, incremental="day", columns=columns | {"day": "integer"}).run()
        project.upstream(f"begin; {''.join(inserts[ROWS // 2 :])} commit")
        return
    for day in range(FILES):
        project.put(f"{day}.csv", "id,n\n" + "".join(f"{key},{n}\n" for key, n, file in lines if file == day))
    project.configure(mode=mode, key=["id"] * (mode == "upsert"), columns=columns)


def feed(project, kind, lines, held):
    """All are keyless but the API, whose rows are the children of one parent for each day."""
    columns = dict.fromkeys(["id", "n"], "integer")
    rows = [{"id": key, "n": n, "day": day} for key, n, day in lines]
    if kind == "bank":
        gpg = held.enter_context(keyring())
        for day in range(FILES):
            text = statement(*(record(key, 1, str(n)) for key, n, file in lines if file == day))
            project.put(f"{day}.zip", zipped({"a.pgp": gpg.encrypt(text)}))
        placed = STATEMENT["columns"] | {"n": {"type": "integer", "at": "22-31"}}
        project.configure(
            **STATEMENT | {"path": "in/*", "columns": placed},
            decrypt=gpg.settings,
            after_load={"move_to": "done"},
        )
    elif kind == "api":
        vendor = Vendor(held.enter_context(http_server()))
        vendor.orders = [{"id": day} for day in range(FILES)]
        vendor.refunds = {str(day): [each for each in rows if each["day"] == day] for day in range(FILES)}
        child = {
            "url": "/orders/{id}/refunds",
            "root_key": "data",
            "table": "t",
            "key": "id",
            "columns": columns,
        }
        project.configure(**vendor.settings, table="days", children={"rows": child})
    elif kind == "python":
        file = project.put("rows.json", json.dumps(rows))
        code = project.put_code(
            f"import json, pathlib\ndef rows(window): return json.loads(pathlib.Path({str(file)!r}).read_text())"
        )
        project.configure(type="python", call=f"{code}:rows", columns=columns)
    else:
        change(project, f"insert into person {json.dumps([{'row': each} for each in rows])}")
        project.configure(**PEOPLE | {"query": "select value row from person"}, columns=columns)


def trial(project, server, fault, mode, seed):
    """Raises AssertionError if anything is lost, doubled or left running. True if the fault left work undone."""
    lines = [
        (day * ROWS // 2 + row, day if row % BAD_EVERY else "bad", day)
        for day in range(FILES)
        for row in range(ROWS)
    ]
    with ExitStack() as held:
        feed(project, mode, lines, held) if mode in FEEDS else deliver(project, mode, lines)
        fault(project, server, random.Random(seed))
        recovery = project.run()

    good = [(key, n) for key, n, _ in lines if n != "bad"]
    assert recovery.error is None
    assert project.rows("id, n", order="id, n") == sorted(dict(good).items() if mode == "upsert" else good)
    rejects = project.sql("select file, raw from pipeline_rejects")
    assert len(rejects) == len(set(rejects)) == len(lines) - len(good)
    [(read, read_again)] = project.sql("select sum(rows_read), sum(rows_unchanged) from pipeline_runs")
    assert read - read_again == len(lines) + FILES * (mode == "api")
    if mode == "bank":
        assert [len(list((project.root / each).glob("*.zip"))) for each in ("in", "done")] == [0, FILES]
    for table in ("pipeline_runs", "pipeline_batches"):
        assert not project.sql(f"select 1 from {table} where status = 'RUNNING'")
    if mode == "incremental":
        assert recovery.watermark == str(FILES - 1)
    return recovery.counts.read > recovery.counts.unchanged


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", folder], check=True)
        try:
            yield folder
        finally:
            subprocess.run(["umount", folder], check=True)


def main(seeds):
    faults = [*FAULTS, (fill_the_disk, "sqlite"), (fill_the_disk, "postgresql")]
    held, interrupted = Counter(), Counter()
    with small_disk() as disk, postgres_server("max_wal_size=128MB", under=disk) as server:
        for seed in seeds:
            (fault, kind), mode = faults[seed % len(faults)], [*MODES, *FEEDS][seed % len(MODES + FEEDS)]
            server.execute("drop schema public cascade; create schema public")
            with tempfile.TemporaryDirectory(dir=disk) as folder:
                print(f"Trial {seed}: {fault.__name__} on {kind}, {mode}", file=sys.stderr)
                project = Project(Path(folder), server.url() if kind == "postgresql" else None)
                interrupted[fault, kind] += trial(project, server, fault, mode, seed)
                held[fault, kind] += 1
    for fault, kind in faults:
        print(f"| {fault.__name__} | {kind} | {held[fault, kind]} | {interrupted[fault, kind]} |")


if __name__ == "__main__":
    main(range(*map(int, sys.argv[1:])))
