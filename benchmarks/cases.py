"""What is measured. Each case writes its input once, and gives a function that measures one round."""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import accumulate, count
from typing import Any

import yaml

from benchmarks.inputs import shuffled, typed
from benchmarks.lakehouse import delta
from benchmarks.replication import log
from benchmarks.rig import Measure, Rig, Round
from benchmarks.workload import WIDTHS, Feed, Totals
from etl_pipeline import load_pipeline, run_pipeline
from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.model.batches import Plan, RunOptions
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.plan.deliveries import find_deliveries
from etl_pipeline.steps.plan.stored import read_ledger
from etl_pipeline.steps.spooled import SpooledRun
from tests.airflow_front.conftest import api_server, install, settings

_UNIQUE = {"type": "expect_column_values_to_be_unique", "column": "transaction_id"}


def peers(rig: Rig, rows: int, _: ExitStack) -> Round:
    """A first load and a merge, by us, dlt and psql; and the first load through the DAG."""
    files, totals = rig.files(), {}
    for name, bad in {"faulty": 1, "clean": 0}.items():
        totals[name] = Feed(rows, bad_percent=bad).write(files / name / "1.csv")
        merged = Feed(rows, rows // 2, bad, corrects=rows).write(files / name / "2.csv")
        totals[f"{name} merged"] = totals[name] + merged
    airflow = settings(rig.folder / "airflow") | install(rig.folder)
    subprocess.run(
        [sys.executable, "-m", "airflow", "db", "migrate"], env=airflow, check=True, capture_output=True
    )

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty(keyed_table=True)
        copy = f"\\copy transactions from '{files}/clean/1.csv' csv header"
        yield "first load, psql", rig.measure(["psql", rig.url, "-c", copy], totals["clean"])
        rig.empty()
        yield "first load, dlt", rig.peer("dlt", files / "clean/1.csv", totals["clean"])
        yield "merge, dlt", rig.peer("dlt", files / "clean/2.csv", totals["clean merged"])
        rig.empty()
        rig.configure(files / "faulty/1.csv")
        yield "first load", rig.ours(totals["faulty"])
        rig.configure(files / "faulty/2.csv")
        yield "merge", rig.ours(totals["faulty merged"])
        rig.empty()
        rig.configure(files / "faulty/1.csv", dag_id="benchmark")
        dag = [sys.executable, "-m", "airflow", "dags", "test", "benchmark"]
        yield "first load, DAG", rig.measure(dag, totals["faulty"], **airflow)

    return measure


def script(rig: Rig, rows: int, _: ExitStack) -> Round:
    """A fifth of the rows, against pandas, Great Expectations and execute_values."""
    files = rig.files()
    faulty, clean = (Feed(rows // 5, bad_percent=bad).write(files / f"{bad}.csv") for bad in (1, 0))

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty(keyed_table=True)
        yield "a fifth, pandas", rig.peer("pandas", files / "0.csv", clean)
        rig.empty()
        rig.configure(files / "1.csv")
        yield "a fifth", rig.ours(faulty)

    return measure


def scale(rig: Rig, rows: int, _: ExitStack) -> Round:
    """Four times the rows, and then 10,000 merged into them."""
    files = rig.files()
    many = Feed(4 * rows).write(files / "many.csv")
    few = Feed(10_000, 4 * rows - 5_000, corrects=4 * rows).write(files / "few.csv")
    alone = Feed(10_000, 4 * rows - 5_000).write(files / "alone.csv")
    (files / "none.csv").write_text((files / "few.csv").read_text().partition("\n")[0])

    def load_step(name: str, expected: Totals) -> Measure:
        rig.configure(files / name)
        run = SpooledRun.start(_job(rig), RunOptions())
        run.validate(0)
        rig.settle()
        measured = _timed(run.load)
        rig.check(expected)
        return measured

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty()
        load_step("none.csv", Totals())
        yield "10,000 into an empty table", load_step("alone.csv", alone)
        rig.empty()
        rig.configure(files / "many.csv")
        yield "four times", rig.ours(many)
        yield "10,000 into four times", load_step("few.csv", many + few)
        rig.empty()
        rig.configure(files / "many.csv", _UNIQUE)
        yield "four times, with a uniqueness rule", rig.ours(many)

    return measure


def shapes(rig: Rig, rows: int, _: ExitStack) -> Round:
    """Other inputs and targets, each of about two fifths of the bytes. The figure is per 100 MB."""
    files, rows = rig.files(), rows * 2 // 5
    feeds = {"base.csv": Feed(rows), "bad.csv": Feed(rows, bad_percent=30), "lines.jsonl": Feed(rows // 2)}
    feeds["wide.csv"] = Feed(rows // 17, columns=200)
    totals = {name: feed.write(files / name) for name, feed in feeds.items()}
    parts = (Feed(rows // 1_000, at * (rows // 1_000)).write(files / f"part-{at}.csv") for at in range(1_000))
    totals["part-*.csv"] = sum(parts, Totals())

    def load(name: str, *rules: dict[str, str], target: str = "postgresql", **source: Any) -> Measure:
        rig.empty()
        rig.configure(files / name, *rules, **source)
        measured = rig.ours(totals[name], "--target", target)
        size = sum(file.stat().st_size for file in files.glob(name))
        return Measure(measured.seconds * 1e8 / size, measured.peak_mb)

    def measure() -> Iterator[tuple[str, Measure]]:
        yield "base", load("base.csv")
        yield "1,000 files", load("part-*.csv")
        yield "30% bad rows", load("bad.csv")
        yield "200 columns", load("wide.csv")
        yield "a uniqueness rule", load("base.csv", _UNIQUE)
        yield "JSON Lines", load("lines.jsonl", type="json")
        yield "SQLite", load("base.csv", target="sqlite")
        yield "the lake", load("base.csv", lake="lake")

    return measure


def fixed_width(rig: Rig, rows: int, _: ExitStack) -> Round:
    """The same rows as CSV and at fixed positions."""
    files, feed = rig.files(), Feed(rows * 2 // 5)
    totals = {name: feed.write(files / name) for name in ("rows.csv", "rows.txt")}
    rig.configure(files / "rows.csv")
    declared, ends = _job(rig).source.columns, accumulate(WIDTHS.values())
    columns = {
        name: {"type": str(declared[name].type), "at": f"{end - width + 1}-{end}"}
        for (name, width), end in zip(WIDTHS.items(), ends, strict=True)
    }

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty()
        rig.configure(files / "rows.csv")
        yield "as CSV", rig.ours(totals["rows.csv"])
        rig.empty()
        rig.configure(files / "rows.txt", type="fixed_width", columns=columns)
        yield "as fixed width", rig.ours(totals["rows.txt"])

    return measure


def preview(rig: Rig, rows: int, _: ExitStack) -> Round:
    """A fifth of the rows and all of them, each loaded and then previewed."""
    files = rig.files()
    sizes = {"a fifth": rows // 5, "all": rows}
    totals = {name: Feed(size).write(files / f"{size}.csv") for name, size in sizes.items()}
    command = [sys.executable, "-m", "etl_pipeline", "preview", "-c", rig.pipeline, "--fail-above", "0"]

    def measure() -> Iterator[tuple[str, Measure]]:
        for name, size in sizes.items():
            rig.empty()
            rig.configure(files / f"{size}.csv")
            yield f"load of {name}", rig.ours(totals[name])
            yield f"preview of {name}", rig.measure(command, totals[name])

    return measure


def idle(rig: Rig, _: int, __: ExitStack) -> Round:
    """A run with nothing new, among one loaded file and among 10,000."""
    files = rig.files()
    first = Feed(1, bad_percent=0).write(files / "0.csv")
    for at in range(1, 10_000):
        (files / f"{at}.csv").write_text((files / "0.csv").read_text().replace("T0", f"T{at}"))

    def measure() -> Iterator[tuple[str, Measure]]:
        rig.empty()
        rig.configure(files / "0.csv")
        rig.ours(first)
        yield "nothing new in 1 file", rig.ours(first)
        rig.configure(files / "*.csv")
        job = _job(rig)
        run = Plan(run_id="", started_at=datetime.now(UTC), options=RunOptions())
        found = find_deliveries(job, run, read_ledger(job, dry_run=False))
        with job.environment.locked("transactions") as ledger, ledger.database.transaction():
            for delivery in found.deliveries:  # Recorded as a load would, in a hundredth of its time.
                ledger.files.record_load(delivery, "earlier")
        yield "nothing new in 10,000 files", rig.ours(first)

    return measure


def history(rig: Rig, _: int, __: ExitStack) -> Round:
    """A source's first run and its 500th, each with a file of 1,000 rows. Also with no process to start."""
    files, numbers = rig.files(), count()

    def run(name: str, *, is_warm: bool) -> Measure:
        number = next(numbers)
        Feed(1_000, 1_000 * number).write(files / name / f"{number}.csv")
        rig.configure(files / name / "*.csv", table=name)
        rig.pipeline.write_text(rig.pipeline.read_text().replace("Benchmark", name))
        command = [sys.executable, "-m", "etl_pipeline", "-c", str(rig.pipeline)]
        measured = _timed(
            lambda: run_pipeline(load_pipeline(rig.pipeline)) if is_warm else subprocess.check_output(command)
        )
        if rig.sql("select rows_inserted from pipeline_runs order by start_time desc limit 1") != [(990,)]:
            sys.exit(f"A run of {name} did not load its 990 good rows.")
        return measured

    def measure() -> Iterator[tuple[str, Measure]]:
        for suffix, is_warm in [("", False), *[(", warm", True)] * 5]:
            yield f"run 1{suffix}", run(f"new_{next(numbers)}", is_warm=is_warm)
            yield f"run 500{suffix}", run("old", is_warm=is_warm)

    rig.empty()
    for _ in range(499):
        run("old", is_warm=True)
    return measure


def console(rig: Rig, _: int, held: ExitStack) -> Round:
    """From Airflow's API server: the rejects page with a million rejects, and Sources with 200 sources."""
    files = rig.files()
    rig.empty()
    rig.configure(files / "1.csv", dag_id="benchmark")
    rig.ours(Feed(2_000_000, bad_percent=50).write(files / "1.csv"))
    (files / "small.csv").write_text("n\n1\n")
    target = yaml.safe_load(rig.pipeline.read_text())["target"]
    for number in range(199):
        source = {"type": "csv", "path": str(files / "small.csv"), "schedule": "@daily"}
        file = rig.pipeline.with_name(f"small_{number}.yaml")
        file.write_text(yaml.safe_dump({"target": target, "sources": {file.stem: source}}))
        held.callback(file.unlink)
        run_pipeline(load_pipeline(file))
    rig.settle()
    shutil.rmtree(rig.folder / "airflow", ignore_errors=True)
    server = held.enter_context(api_server(rig.folder, "benchmark"))

    def page(address: str, shown: str, least: int) -> Measure:
        answer = server.admin.get(f"{server.url}/etl-pipeline/{address}")
        if answer.text.count(shown) < least:
            sys.exit(f"{address} lists too little: {answer.text}")
        return Measure(answer.elapsed.total_seconds())

    def measure() -> Iterator[tuple[str, Measure]]:
        queries = {"": "", ", by reason": "cause=BAD_TYPE in amount", ", by file": "file=1.csv"}
        for name, query in queries.items():
            yield f"rejects page{name}", page(f"dags/benchmark/rejects?{query}", "T0", 1)
        yield "Sources", page("", "succeeded", 200)

    server.admin.get(f"{server.url}/etl-pipeline/sources.json")  # The first answer reads the files.
    return measure


CASES = {
    case.__name__: case
    for case in (
        peers,
        shuffled,
        typed,
        script,
        scale,
        shapes,
        fixed_width,
        preview,
        idle,
        log,
        delta,
        history,
        console,
    )
}


def _job(rig: Rig) -> Job:
    pipeline = load_pipeline(rig.pipeline)
    return Job(Environment(pipeline, AirflowConnections()), pipeline.source("transactions"))


def _timed(work: Callable[[], object]) -> Measure:
    started = time.perf_counter()
    work()
    return Measure(time.perf_counter() - started)
