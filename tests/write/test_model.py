"""Any series of deliveries, backfills, failures and runs ends as a simple model says that it should."""

from collections import Counter
from contextlib import contextmanager

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from etl_pipeline.model.errors import TransientError
from etl_pipeline.warehouse.ledger import Ledger
from tests.project import UPSTREAM

names = st.sampled_from(["a.csv", "b.csv", "c.csv", "d.csv"])
rows = st.lists(
    st.tuples(st.integers(1, 3), st.integers(1, 2), st.sampled_from(["1", "2", "bad"])),
    min_size=1,
    max_size=4,
)


days = st.integers(1, 4)
QUICK = settings(max_examples=10, stateful_step_count=16, phases=[Phase.generate])


@contextmanager
def losing_the_first_commit():
    record_batch = Ledger.record_batch

    def fail_at_the_end(ledger, run_id, batch, started_at, result):
        record_batch(ledger, run_id, batch, started_at, result)
        if result and result.status == "succeeded":
            raise TransientError("The connection was lost.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ledger, "record_batch", fail_at_the_end)
        yield


def run(project, window, loses_connection):
    """A plain run, or a backfill of a first day and a number of days."""

    def once():
        if not window:
            return project.run()
        return project.backfill(f"2024-01-0{window[0]}", f"2024-01-0{sum(window)}")

    if loses_connection:
        with losing_the_first_commit():
            assert once().counts.read == 0
    result = once()
    assert result.error is None
    return result


windows = st.none() | st.tuples(days, st.integers(1, 2))


class Deliveries(RuleBasedStateMachine):
    """A file's content is its rows, and whether it has a column that the source may refuse."""

    def __init__(self, project, order_by):
        super().__init__()
        self.project, self.order_by = project, order_by
        columns = dict.fromkeys(["id", "at", "n"], "integer")
        project.load("id,at,n\n", "0.csv", key="id", order_by=order_by, columns=columns)
        self.files = {}
        self.seen = []  # Contents, in the order of their first delivery.
        self.loaded = set()

    @rule(name=names, rows=rows, has_extra=st.booleans())
    def deliver(self, name, rows, has_extra):
        self.files[name] = (tuple(rows), has_extra)
        lines = [("id", "at", "n"), *rows]
        self.project.put(name, "".join(",".join(map(str, line)) + ",x" * has_extra + "\n" for line in lines))

    @precondition(lambda self: self.seen)
    @rule(name=names, data=st.data())
    def redeliver(self, name, data):
        self.deliver(name, *data.draw(st.sampled_from(self.seen)))

    @rule(accepts_extra=st.booleans(), loses_connection=st.booleans())
    def run(self, accepts_extra, loses_connection):
        self.project.configure(new_columns="ignore" if accepts_extra else "fail")
        if loses_connection:
            with losing_the_first_commit():
                assert self.project.run().counts.read == 0
        present = [content for _, content in sorted(self.files.items())]
        self.seen = list(dict.fromkeys([*self.seen, *present]))
        new = {content for content in present if accepts_extra or not content[1]} - self.loaded
        self.loaded |= new

        result = self.project.run()
        assert result.counts.read == sum(len(rows) for rows, _ in new)
        assert (result.status == "failed") == any(content not in self.loaded for content in present)
        assert self.project.rows("id, at, n", order="id") == self.expected_table()
        assert len(self.project.rejects()) == sum(n == "bad" for rows, _ in self.loaded for _, _, n in rows)
        assert not self.project.sql("select 1 from pipeline_batches where status = 'RUNNING'")

    def expected_table(self):
        versions = [
            ((at if self.order_by else 0, self.seen.index(content), line), (key, at, int(n)))
            for content in self.loaded
            for line, (key, at, n) in enumerate(content[0])
            if n != "bad"
        ]
        return sorted({row[0]: row for _, row in sorted(versions)}.values())


class DatedFiles(RuleBasedStateMachine):
    """A file for each day, corrected or sent again at will. The latest day's copy of a key wins."""

    def __init__(self, project):
        super().__init__()
        self.project = project
        columns = dict.fromkeys(["id", "n"], "integer")
        project.load("id,n\n", "2023-12-31.csv", path="in/{{ ds }}.csv", key="id", columns=columns)
        self.files, self.loaded = {}, []

    @rule(day=days, rows=rows)
    def deliver(self, day, rows):
        self.files[day] = [(key, n) for key, _, n in rows]
        lines = "".join(f"{key},{n}\n" for key, n in self.files[day])
        self.project.put(f"2024-01-0{day}.csv", "id,n\n" + lines + "\n" * day)  # No two days are equal.

    @precondition(lambda self: self.loaded)
    @rule(data=st.data())
    def redeliver(self, data):
        day, rows = data.draw(st.sampled_from(self.loaded))
        self.deliver(day, [(key, None, n) for key, n in rows])

    @rule(window=windows, loses_connection=st.booleans())
    def run(self, window, loses_connection):
        wanted = range(window[0], sum(window)) if window else self.files
        new = [each for each in self.files.items() if each[0] in wanted and each not in self.loaded]
        self.loaded += new
        assert run(self.project, window, loses_connection).counts.read == sum(len(rows) for _, rows in new)
        rows = [row for _, rows in sorted(self.loaded, key=lambda each: each[0]) for row in rows]
        table = {key: int(n) for key, n in rows if n != "bad"}
        assert self.project.rows("id, n", order="id") == sorted(table.items())
        assert len(self.project.rejects()) == sum(n == "bad" for _, n in rows)


class Increments(RuleBasedStateMachine):
    """A table that gains rows, equal and late ones too, and is read from a mark into a table with no key."""

    def __init__(self, project):
        super().__init__()
        self.project, self.upstream, self.mark = project, Counter(), 1
        project.upstream("create table events (day date, n)")
        cursor = {"column": "day", "lookback": "1d"}
        project.configure(**UPSTREAM, incremental=cursor, columns={"day": "date", "n": "integer"})
        self.insert([(1, "1")])
        project.run()
        self.read = self.upstream.copy()

    @rule(rows=st.lists(st.tuples(days, st.sampled_from(["1", "2", "bad"])), min_size=1, max_size=3))
    def insert(self, rows):
        self.upstream.update(rows)
        self.project.upstream("".join(f"insert into events values ('2024-01-0{d}', '{n}');" for d, n in rows))

    @rule(window=windows, loses_connection=st.booleans())
    def run(self, window, loses_connection):
        wanted = range(window[0], sum(window)) if window else range(self.mark - 1, 9)
        self.read |= Counter({row: count for row, count in self.upstream.items() if row[0] in wanted})
        if not window:
            self.mark = max(self.mark, *(day for day, n in self.upstream if n != "bad"))
        assert run(self.project, window, loses_connection).watermark == f"2024-01-0{self.mark}"
        good = sorted((f"2024-01-0{day}", int(n)) for day, n in self.read.elements() if n != "bad")
        assert self.project.rows("day, n", order="day, n") == good
        assert len(self.project.rejects()) == self.read.total() - len(good)


@pytest.mark.parametrize("order_by", [None, "at"])
def test_upserts_agree_with_the_model(new_project, database, order_by):
    run_state_machine_as_test(lambda: Deliveries(new_project(database), order_by), settings=QUICK)


@pytest.mark.parametrize("model", [DatedFiles, Increments])
def test_backfills_agree_with_the_model(new_project, database, model):
    run_state_machine_as_test(lambda: model(new_project(database)), settings=QUICK)
