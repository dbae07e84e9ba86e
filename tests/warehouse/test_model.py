"""Any series of deliveries, failures and runs ends as a simple model says that it should."""

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from etl_pipeline.errors import TransientError
from etl_pipeline.warehouse.ledger import Ledger

names = st.sampled_from(["a.csv", "b.csv", "c.csv", "d.csv"])
rows = st.lists(
    st.tuples(st.integers(1, 3), st.integers(1, 2), st.sampled_from(["1", "2", "bad"])),
    min_size=1,
    max_size=4,
)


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
            self.run_until_the_first_commit()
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

    def run_until_the_first_commit(self):
        record_batch = Ledger.record_batch

        def fail_at_the_end(ledger, run_id, batch, started_at, result):
            record_batch(ledger, run_id, batch, started_at, result)
            if result and result.status == "succeeded":
                raise TransientError("The connection was lost.")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Ledger, "record_batch", fail_at_the_end)
            assert self.project.run().counts.read == 0

    def expected_table(self):
        versions = [
            ((at if self.order_by else 0, self.seen.index(content), line), (key, at, int(n)))
            for content in self.loaded
            for line, (key, at, n) in enumerate(content[0])
            if n != "bad"
        ]
        return sorted({row[0]: row for _, row in sorted(versions)}.values())


@pytest.mark.parametrize("order_by", [None, "at"])
def test_upserts_agree_with_the_model(new_project, database, order_by):
    quick = settings(max_examples=12, stateful_step_count=16, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Deliveries(new_project(database), order_by), settings=quick)
