"""How the laws are run. SEQUENCES and SEED in the environment say how many cases, and which.

With SHRINK=1, a failing case is made as small as it can be, which takes up to a minute.
"""

import math
import os
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random

import psycopg
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from etl_pipeline.steps import closing, report
from tests.laws.product import Product
from tests.laws.shrink import shrink
from tests.laws.spelling import SECRET
from tests.project import Project

SEQUENCES = int(os.environ.get("SEQUENCES") or 150)
SEED = os.environ.get("SEED") or "ci"


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    """No law looks at a report, and writing one takes longer than the run."""
    monkeypatch.setenv("ETL_PIPELINE_SECRET", SECRET)
    for module in (report, closing):
        monkeypatch.setattr(module, "report", lambda environment, result: result)


@pytest.fixture(scope="session")
def empty_database(postgres):
    """`empty_database()` gives its URL. Emptying one is faster than making one, until its catalog has bloated."""
    uses = count()

    def empty_database():
        is_new = next(uses) % 10 == 0
        with psycopg.connect(
            postgres.url() if is_new else postgres.url("laws"), autocommit=True
        ) as connection:
            connection.execute("drop database if exists laws" if is_new else "drop schema public cascade")
            connection.execute("create database laws" if is_new else "create schema public")
        return postgres.url("laws")

    return empty_database


@pytest.fixture
def start(request, database):
    """`with start(settings) as product` gives an empty project. Use one at a time."""

    @contextmanager
    def start(settings, database=database, **options):
        url = request.getfixturevalue("empty_database")() if database == "postgresql" else None
        # SQLite waits for the disk at each commit, unless its file is in memory.
        memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        with tempfile.TemporaryDirectory(prefix="etl-laws-", dir=memory) as folder:
            project = Project(Path(folder), url)
            yield Product(project, settings, **options)

    return start


@pytest.fixture
def holds(request, start):
    """`holds(law, make_case, percent)` tries a law on that share of SEQUENCES, half on each database."""
    tried = []

    def holds(law, make_case, percent):
        # Hypothesis draws only a number. Given whole cases, it spends the few that there is time for on the
        # smallest ones and on near copies of each other.
        cases = st.integers(0, 2**32).map(
            lambda number: make_case(Random(f"{SEED} {request.node.name} {number}"))
        )

        @seed(SEED)
        @settings(max_examples=math.ceil(SEQUENCES * percent / 200), phases=[Phase.generate])
        @given(cases)
        def check(case):
            tried.append(case)
            if failure := failure_of(case):
                if os.environ.get("SHRINK"):
                    case = shrink(case, failure_of)
                    failure = failure_of(case) or failure
                raise AssertionError(f"{failure}\n\nwith SEED={SEED}, in\n\n{case}") from failure

        def failure_of(case):
            try:
                law(start, case)
            except Exception as error:
                return error
            return None

        check()

    yield holds
    request.node.user_properties.append(("sequences", len(tried)))


def pytest_terminal_summary(terminalreporter):
    reports = [each for reports in terminalreporter.stats.values() for each in reports]
    ended = [each for each in reports if getattr(each, "when", None) == "teardown"]
    if total := sum(dict(each.user_properties).get("sequences", 0) for each in ended):
        terminalreporter.write_line(f"The laws were tried on {total:,} sequences, with SEED={SEED}.")
