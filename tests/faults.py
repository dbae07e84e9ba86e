"""Trials in which a run meets a fault, and the next run must leave just what one clean run would.

`python -m tests.faults 200` runs that many, and prints the table in docs/reliability.md.
"""

import random
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.project import Project
from tests.servers import postgres_server

FILES, ROWS, BAD_EVERY = 4, 5_000, 100
SECONDS = 1.0  # About how long the load takes, once its imports are done.

RUN = """
import resource, sys
import etl_pipeline as etl, etl_pipeline.steps.direct, etl_pipeline.warehouse.postgres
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


def run_out_of_room(project, server, draw):
    with running(project, file_size_limit=draw.randint(10_000, 3_000_000)):
        pass


def run_four_at_once(project, server, draw):
    with running(project, copies=4) as processes:
        pass
    assert [process.returncode for process in processes] == [0] * 4


FAULTS = [
    (kill, "sqlite"),
    (kill, "postgresql"),
    (restart_postgres, "postgresql"),
    (lose_the_connection_at_a_commit, "postgresql"),
    (run_out_of_room, "sqlite"),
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


def trial(project, server, fault, seed):
    """Raises AssertionError if anything is lost, doubled or left running. True if the fault left work undone."""
    draw = random.Random(seed)
    mode = draw.choice(["upsert", "append", "replace"])
    lines = [
        (day * ROWS // 2 + row, day if row % BAD_EVERY else "bad", day)
        for day in range(FILES)
        for row in range(ROWS)
    ]
    for day in range(FILES):
        project.put(f"{day}.csv", "id,n\n" + "".join(f"{key},{n}\n" for key, n, file in lines if file == day))
    project.configure(mode=mode, key=["id"] * (mode == "upsert"), columns={"id": "integer", "n": "integer"})

    fault(project, server, draw)
    recovery = project.run()

    good = [(key, n) for key, n, _ in lines if n != "bad"]
    assert recovery.error is None
    assert project.rows("id, n", order="id, n") == sorted(dict(good).items() if mode == "upsert" else good)
    places = project.sql("select file, line from pipeline_rejects")
    assert len(places) == len(set(places)) == len(lines) - len(good)
    assert project.sql("select sum(rows_read) from pipeline_runs") == [(len(lines),)]
    for table in ("pipeline_runs", "pipeline_batches"):
        assert not project.sql(f"select 1 from {table} where status = 'RUNNING'")
    return recovery.status == "succeeded"


def main(trials):
    held, interrupted = Counter(), Counter()
    with postgres_server() as server:
        for seed in range(trials):
            fault, kind = case = FAULTS[seed % len(FAULTS)]
            with psycopg.connect(server.url(), autocommit=True) as connection:
                connection.execute("drop schema public cascade; create schema public")
            with tempfile.TemporaryDirectory() as folder:
                print(f"Trial {seed}: {fault.__name__} on {kind}", file=sys.stderr)
                project = Project(Path(folder), server.url() if kind == "postgresql" else None)
                interrupted[case] += trial(project, server, fault, seed)
                held[case] += 1
    for fault, kind in FAULTS:
        print(f"| {fault.__name__} | {kind} | {held[fault, kind]} | {interrupted[fault, kind]} |")


if __name__ == "__main__":
    main(int(sys.argv[1]))
