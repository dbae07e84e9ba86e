"""The benchmark. docs/performance.md has its method. It needs PostgreSQL's server, psql and GNU time."""

from __future__ import annotations

import argparse
import compileall
import os
import statistics
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.rig import HERE, Measure, Rig
from tests.servers import postgres_server

_SHAPES = [
    "1,000 files",
    "30% bad rows",
    "200 columns",
    "a uniqueness rule",
    "JSON Lines",
    "SQLite",
    "the lake",
]
RATIOS = [
    ("first load", "first load, dlt"),
    ("first load", "first load, psql"),
    ("merge", "merge, dlt"),
    *((name, f"{name}, dlt") for name in ("shuffled merge", "from Parquet", "from PostgreSQL")),
    ("a fifth, pandas", "a fifth"),
    ("first load, DAG", "first load"),
    ("four times", "first load"),
    ("10,000 into four times", "10,000 into an empty table"),
    *((shape, "base") for shape in _SHAPES),
    ("as fixed width", "as CSV"),
    ("preview of a fifth", "load of a fifth"),
    ("preview of all", "load of all"),
    ("nothing new in 10,000 files", "nothing new in 1 file"),
    ("1,000 changes in all", "1,000 changes in a hundredth"),
    ("100 idle tables", "1 idle table"),
    ("into Delta", "into Delta, dlt"),
    ("into Delta, with a key", "into Delta, dlt"),
    ("run 500", "run 1"),
    ("run 500, warm", "run 1, warm"),
]


def main(cases: list[str], rows: int, rounds: int, peers: Path) -> None:
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # As an install does, and as the peers are.
    measures: dict[str, list[Measure]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, postgres_server("max_wal_size=8GB") as server:
        os.environ["BENCHMARK_URL"] = server.url()
        rig = Rig(Path(folder), server.url(), peers.absolute())
        rig.pipeline.parent.mkdir(parents=True)
        for case in cases:
            with ExitStack() as held:
                one_round = CASES[case](rig, rows, held)
                for name, measure in (each for _ in range(rounds) for each in one_round()):
                    print(f"{name}: {measure.seconds:.2f} s, {measure.peak_mb:,.0f} MB", flush=True)
                    measures[name].append(measure)

    print(f"\nMedians of {rounds}, and peaks:")
    seconds = {name: statistics.median(each.seconds for each in found) for name, found in measures.items()}
    for name, found in measures.items():
        print(f"{name:40}{seconds[name]:8.2f} s{max(each.peak_mb for each in found):8,.0f} MB")
    for one, other in RATIOS:
        if one in seconds and other in seconds:
            print(f"{seconds[one] / seconds[other]:6.2f} = {one} / {other}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="only this one; can be repeated")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", type=Path, default=HERE.parent / "var" / "peers" / "bin" / "python")
    arguments = parser.parse_args()
    main(arguments.case or list(CASES), arguments.rows, arguments.rounds, arguments.peers)
