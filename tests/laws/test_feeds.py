"""The laws for children, and for the ways in which the same rows can be packed and moved."""

import json
from copy import deepcopy
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.bank import STATEMENT, record, statement, zipped
from tests.project import counts


@pytest.fixture
def start(database, new_project):
    return lambda: new_project(database)


def deliveries_of_orders(draw):
    def order():
        skus = draw.sample("abc", draw.randint(0, 3))
        lines = [{"sku": sku, "n": draw.choice([1, 1, 2, 3, "x"])} for sku in skus]
        return {
            "id": draw.randint(1, 3),
            "v": draw.randint(1, 3),
            "total": draw.choice([1, 1, 2, "x"]),
            "lines": lines,
        }

    steps = [
        SimpleNamespace(orders=[order() for _ in range(draw.randint(1, 4))], is_undone=draw.random() < 0.25)
        for _ in range(5)
    ]
    return SimpleNamespace(steps=steps, is_keyed=draw.random() < 0.5)


def apply_to_model(parents, children, orders, is_keyed):
    """The newest sound copy of each order brings its lines, unless the stored order is newer."""
    sound = sorted((each for each in orders if each["total"] != "x"), key=lambda each: each["v"])
    for each in {each["id"]: each for each in sound}.values():
        if each["v"] < parents.get(each["id"], 0):
            continue
        parents[each["id"]], stored = each["v"], children.get(each["id"], {})
        sent = {line["sku"] if is_keyed else place: line for place, line in enumerate(each["lines"], 1)}
        bad = [key for key, line in sent.items() if line["n"] == "x"]
        kept = {key: line for key, line in stored.items() if (key in bad if is_keyed else bad)}
        children[each["id"]] = kept | {key: line for key, line in sent.items() if key not in bad}


def test_children_follow_their_parents_newest_copy_and_its_undo(holds):
    def law(start, case):
        project, parents, children = start(), {}, {}
        columns = {"sku": "text", "n": "integer"}
        child = {"from": "lines", "columns": columns, "key": ["sku"] * case.is_keyed}
        code = project.put_code(
            "import json, pathlib\ndef rows(_): return json.loads(pathlib.Path(__file__).with_name('orders').read_text())"
        )
        project.configure(
            type="python",
            call=f"{code}:rows",
            key="id",
            order_by="v",
            columns={"total": "integer"},
            children={"lines": child},
        )

        def check(children):
            expected = sorted(
                (key, each["sku"], each["n"]) for key in children for each in children[key].values()
            )
            has_table = project.sql("select 1 from schema_versions where table_name = 't_lines'")
            assert (
                project.sql("select t_id, sku, n from t_lines order by 1, 2, 3") if has_table else []
            ) == expected

        for step in case.steps:
            before = deepcopy((parents, children))
            (project.root / "orders").write_text(json.dumps(step.orders))
            result = project.run()
            assert result.error is None
            apply_to_model(parents, children, step.orders, case.is_keyed)
            check(children)
            for run in result.children:
                assert run.counts.read + run.passed_over == sum(len(each["lines"]) for each in step.orders)
            assert project.run().status == "skipped"
            if step.is_undone and result.status == "succeeded":
                project.undo(result)
                parents, children = before
                check(children)

    holds(law, deliveries_of_orders, 4)


def deliveries_of_payments(draw):
    files = [
        [(draw.choice([1, 2, 3, 4, "x"]), draw.randint(-3, 3)) for _ in range(draw.randint(1, 3))]
        for _ in range(4)
    ]
    cuts = sorted({0, 4, *draw.sample(range(4), 2)})
    return SimpleNamespace(
        runs=[files[a:b] for a, b in pairwise(cuts)],
        settings=draw.choice([{}, {"key": "id"}, {"key": "id", "mode": "insert"}]),
    )


def test_fixed_width_in_archives_that_are_moved_gives_what_plain_files_give(holds):
    def law(start, case):
        columns = {"id": "integer", "amount": "decimal(12,2)"}
        plain = start().configure(columns=columns, **case.settings)
        packed = start().configure(
            **STATEMENT | {"path": "in/*.zip"},
            members="*.txt",
            after_load={"move_to": "done"},
            **case.settings,
        )
        for number, files in enumerate(case.runs):
            for at, rows in enumerate(files):
                plain.put(
                    f"{number}-{at}.csv",
                    "id,amount\n" + "".join(f"{key},{cents / 100:.2f}\n" for key, cents in rows),
                )
            packed.put(
                f"{number}.zip",
                zipped(
                    {f"{at}.txt": statement(*(record(*row) for row in rows)) for at, rows in enumerate(files)}
                ),
            )
            assert counts(packed.run()) == counts(plain.run())
        for _ in range(2):
            assert packed.rows("id, amount", order="1, 2") == plain.rows(order="1, 2")
            assert packed.run(full_refresh=True).error == plain.run(full_refresh=True).error

    holds(law, deliveries_of_payments, 3)
