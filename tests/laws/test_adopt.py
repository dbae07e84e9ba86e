"""Adopt: a table that is adopted half way goes on as if we had loaded it from the start."""

from dataclasses import replace

from tests.laws.cases import Case, Put, Run, in_order
from tests.laws.generate import Sequence, any_settings
from tests.laws.reading import read_tables
from tests.laws.spelling import read_row


def make_case(random):
    # What a table's rows do not show is lost with its ledger: tombstones, path dates and open rejects.
    settings = any_settings(random, ["upsert", "insert", "append"])
    lost = {"deletes": None, "hard": False, "dated": False, "references": False, "mask": None, "lake": False}
    sequence = Sequence(random, replace(settings, max_reject_rate=None, **lost))
    for name in "abcd":
        if (rows := sequence.any_rows(name)) not in sequence.files.values():
            sequence.add(Put(name, rows))
    return Case(sequence.settings, tuple(sequence.steps), {"adopted_after": random.randrange(2)})


def live_rows(product):
    return in_order(read_row(product.settings, each) for each in read_tables(product)["t"])


def disown(project, kind):
    """Leave the table as somebody else would have made it."""
    for name in ("schema_versions", "pipeline_files", "pipeline_batches", "pipeline_watermarks"):
        project.sql(f"delete from {name}")
    project.sql(f"create table theirs (id integer, n integer, v {kind}, p integer, op varchar(1))")
    project.sql("insert into theirs select id, n, v, p, op from t")
    project.sql("drop table t")
    project.sql("alter table theirs rename to t")


def trace(start, case, adopted_after):
    with start(case.settings) as product:
        project, seen = product.project, []
        for number, put in enumerate(case.steps):
            product.apply(put)
            outcome = product.apply(Run())
            seen.append(
                (
                    outcome.status == "failed",
                    live_rows(product),
                    [outcome.counts.get(each, 0) for each in ("inserted", "updated")],
                )
            )
            if number == adopted_after and project.has_table():
                marks = [
                    each
                    for (mark,) in project.sql("select mark from pipeline_watermarks")
                    for each in ("--mark", mark)
                ]
                if outcome.status == "failed" or (case.settings.cursor and not marks):
                    continue
                disown(project, case.settings.v_type)
                project.json("adopt", *marks, *["--loaded", "*"] * (not case.settings.sql))
        return seen


def law(start, case):
    usual, found = (trace(start, case, each) for each in (None, case.options["adopted_after"]))
    assert found == usual, f"Adopted: {found}\nLoaded from the start: {usual}"


def test_adopting_a_table_changes_no_later_result(holds):
    holds(law, make_case, percent=4)
