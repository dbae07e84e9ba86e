"""A run that is told to stop, as by `docker stop` or systemd."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from etl_pipeline.steps.work_area import temporary

# Progress is first reported when a chunk has been handed to `load`, which spools it to look for orphans.
STOPPED_AFTER_ONE_CHUNK = """
import os, signal, sys
from etl_pipeline import load_pipeline
from etl_pipeline.api import run_sources
from etl_pipeline.model import limits
from etl_pipeline.model.batches import RunOptions

limits.CHUNK_BYTES = 64
run_sources(load_pipeline(sys.argv[1]), [], RunOptions(), lambda *_: os.kill(os.getpid(), signal.SIGTERM))
"""


def with_a_parent(project):
    project.sql("create table parents (id bigint)")
    project.sql("insert into parents values (1)")
    project.put("1.csv", "id,parent\n" + "".join(f"{number},1\n" for number in range(100)))
    (project.root / "tmp").mkdir()
    project.configure(columns={"parent": {"type": "integer", "references": "parents.id"}})
    return os.environ | {"TMPDIR": str(project.root / "tmp")}


def assert_stopped_cleanly(project):
    [(status, error)] = project.sql("select status, error from pipeline_runs")
    assert (status, "SIGTERM" in error) == ("FAILED", True)
    assert project.sql("select status from pipeline_batches") == [("FAILED",)]
    assert [*project.root.glob("tmp/*"), *project.root.glob("var/work/*")] == []
    assert not project.has_table()
    assert project.run().counts.inserted == 100


def test_sigterm_during_a_load_fails_the_run_and_leaves_no_rows_on_disk(project):
    command = [sys.executable, "-c", STOPPED_AFTER_ONE_CHUNK, project.file]
    done = subprocess.run(command, env=with_a_parent(project), capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (143, "")
    assert_stopped_cleanly(project)


def test_sigterm_ends_a_statement_that_waits_in_postgresql(new_project):
    project = new_project("postgresql")
    environment = with_a_parent(project)
    command = [sys.executable, "-m", "etl_pipeline", "run", "-c", project.file]
    with closing(project.connect()) as holder:
        holder.execute("begin; lock table parents")
        with subprocess.Popen(command, env=environment) as process:
            try:
                while not project.sql("select 1 from pg_locks where not granted"):
                    assert process.poll() is None
                    time.sleep(0.05)
                process.terminate()
                assert process.wait(30) == 143
            finally:
                process.kill()
    assert_stopped_cleanly(project)


@pytest.fixture
def set_handler():
    original = signal.getsignal(signal.SIGTERM)
    yield lambda handler: signal.signal(signal.SIGTERM, handler)
    signal.signal(signal.SIGTERM, original)


def test_the_default_handler_is_back_after_a_run(local, set_handler):
    set_handler(signal.SIG_DFL)
    local.load("id\n1\n")
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_a_programs_own_handler_is_left_alone(local, set_handler):
    received = []
    set_handler(lambda number, _: received.append(number))
    with temporary(local.job()):
        signal.raise_signal(signal.SIGTERM)
    assert received == [signal.SIGTERM]


def test_a_second_sigterm_does_not_interrupt_the_cleanup(local, set_handler):
    set_handler(signal.SIG_DFL)
    cleaned = []
    with pytest.raises(SystemExit), temporary(local.job()):
        assert signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            cleaned.append(True)
    assert cleaned


def test_a_run_works_on_another_thread(local):
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(local.load, "id\n1\n").result().counts.inserted == 1
