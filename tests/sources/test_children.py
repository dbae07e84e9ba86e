"""Tables from nested arrays and from child endpoints."""

import json

import pytest

from etl_pipeline import ConfigError
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.steps.spooled import SpooledRun
from tests.project import counts

LINES = {"from": "lines", "key": "sku", "columns": {"n": "integer"}}
CHILDREN = {"lines": LINES, "refunds": {"url": "/orders/{id}/refunds", "root_key": "data"}}


def order(number, at=1, total=0, **lines):
    return {
        "id": number,
        "at": at,
        "total": total,
        "lines": [{"sku": sku, "n": n} for sku, n in lines.items()],
    }


@pytest.fixture
def shop(project, vendor, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a long secret")
    vendor.orders, vendor.refunds = [order(1, a=1, b=2), order(2, a=3), order(3)], {"1": [{"why": "late"}]}
    return project.configure(
        **vendor.settings, children=CHILDREN, order_by="at", columns={"total": "integer"}
    )


def lines(project):
    return project.sql("select t_id, sku, n from t_lines order by 1, 2")


def refunds(project):
    return project.sql("select t_id, list_position, why from t_refunds order by 1, 2")


def run(project, **options):
    result = project.run(**options)
    assert result.error is None
    return {each.source: counts(each) for each in result.with_followers}


def test_children_are_compared_although_their_parent_is_unchanged_and_are_undone_with_it(shop, vendor):
    assert run(shop, dry_run=True) == run(shop)
    before = lines(shop), refunds(shop)
    assert before == ([(1, "a", 1), (1, "b", 2), (2, "a", 3)], [(1, 1, "late")])
    assert [name for name in shop.columns() if name[0] != "_"] == ["id", "at", "total"]
    vendor.orders, vendor.refunds = [order(1, a=5), order(3, c=1)], {"3": [{"why": "x"}, {"why": "x"}]}
    result = shop.json("run")["sources"]["feed"]
    assert (result["unchanged"], result["children"]["lines"]["removed"]) == (2, 1)
    assert (lines(shop), refunds(shop)) == (
        [(1, "a", 5), (2, "a", 3), (3, "c", 1)],
        [(3, 1, "x"), (3, 2, "x")],
    )
    assert "Undo that one" in shop.cli("undo", result["children"]["lines"]["run_id"]).output
    shop.json("undo", result["run_id"])
    assert (lines(shop), refunds(shop)) == before
    run(shop, full_refresh=True)
    assert lines(shop) == [(1, "a", 5), (3, "c", 1)]


def test_an_undo_waits_for_a_later_run_that_changed_only_a_child(shop, vendor):
    first = shop.run()
    vendor.orders[0] = order(1, a=9)
    later = shop.run()
    assert f"Undo first, in this order: {later.run_id}" in shop.cli("undo", first.run_id).output


def test_a_superseded_or_quarantined_parent_changes_no_child_until_it_is_fixed(shop, vendor):
    run(shop)
    before, vendor.refunds, vendor.page_size = lines(shop), {"2": [{"why": "new"}]}, 9
    vendor.orders = [
        order(1, at=0, z=1),
        order(2, at=2, total="x", y=1),
        order(3, at=3, new=1),
        order(3, at=2, old=1),
    ]
    assert run(shop)["feed"] == {"read": 4, "updated": 1, "superseded": 2, "quarantined": 1}
    assert (lines(shop), refunds(shop)) == ([*before, (3, "new", 1)], [(1, 1, "late")])
    shop.fix(shop.rejects()[0]["id"], "total=5")
    assert ((2, "y", 1) in lines(shop), (2, "a", 3) in lines(shop)) == (True, False)
    assert refunds(shop) == [(1, 1, "late"), (2, 1, "new")]


def test_a_quarantined_child_deletes_nothing_and_is_fixed_like_any_row(shop, vendor):
    vendor.orders = [order(1, a=1, b=2, c=3), order(2, a=3, b=4)]
    run(shop)
    vendor.orders = [order(1, a=1, b="x"), order(2, a=3)]
    vendor.orders[1]["lines"].append({"n": 4})
    assert run(shop)["feed.lines"] == {"read": 4, "unchanged": 2, "quarantined": 2}
    assert lines(shop) == [(1, "a", 1), (1, "b", 2), (2, "a", 3), (2, "b", 4)]
    [bad] = (each for each in shop.rejects() if '"x"' in each["raw"])
    assert shop.cli("rejects", "fix", bad["id"], "n=7").exit_code == 0
    vendor.orders[0]["total"] = 1
    run(shop)
    assert (1, "b", 7) in lines(shop) and sorted(shop.states()) == ["quarantined", "resolved"]
    health = {each["source"]: each["health"] for each in shop.json("status")}
    assert health == {"feed": "ok", "feed.lines": "rejects", "feed.refunds": "ok"}


def test_a_reject_of_a_child_that_was_removed_cannot_bring_it_back(shop, vendor):
    vendor.orders = [order(1, a=1, b="x"), order(2, a="x"), order(3, a="x")]
    run(shop.configure(deletes={"column": "gone", "action": "hard"}))
    vendor.orders = [order(1, a=1), order(2, at=2) | {"gone": True}, order(3, a="x")]
    result = shop.run()
    assert sorted(shop.states()) == ["quarantined", "resolved", "resolved"]
    shop.undo(result)
    assert shop.states() == ["quarantined"] * 3
    assert "cannot be changed" in shop.cli("rejects", "fix", shop.rejects()[0]["id"], "t_id=9", "n=1").output


def test_a_quarantined_parent_keeps_its_latest_children(shop, vendor):
    vendor.orders[1]["total"], vendor.refunds["2"] = "x", [{"why": "old"}]
    run(shop)
    vendor.refunds["2"] = [{"why": "new"}]
    run(shop)
    shop.fix(shop.rejects()[0]["id"], "total=1")
    assert refunds(shop) == [(1, 1, "late"), (2, 1, "new")]


def test_clean_cannot_part_a_child_from_its_parent(shop):
    code = shop.put_code(
        "def mend(frame): return frame.with_columns(t_id=frame['t_id'] + '0', sku=frame['sku'] + '!')"
    )
    run(shop.configure(children={"lines": LINES | {"clean": f"{code}:mend"}}))
    assert lines(shop)[0] == (1, "a!", 1)


def test_children_follow_their_pipeline_to_its_new_name(shop, vendor):
    run(shop)
    assert shop.with_sections(pipeline={"name": "renamed"}).cli("adopt").exit_code == 0
    vendor.orders = [order(1)]
    run(shop)
    assert lines(shop) == [(2, "a", 3)]


def test_a_failed_request_or_a_childs_failed_batch_leaves_no_half_of_a_parent(shop, vendor):
    vendor.failing = {"/orders/3/refunds": 404}
    assert "set not_found: empty" in shop.run().error and not shop.has_table()
    halted = LINES | {"gates": {"max_reject_rate": "0%"}}
    vendor.orders[0] = order(1, a="x")
    shop.configure(children={"refunds": CHILDREN["refunds"] | {"not_found": "empty"}, "lines": halted})
    result = shop.run()
    assert "halted" in result.error and not (shop.has_table() or result.children or shop.rejects())


def test_endpoints_are_asked_a_few_at_a_time_and_not_for_parents_behind_the_mark(local, vendor):
    vendor.orders, vendor.page_size, vendor.delay = [order(each, at=each) for each in range(12)], 20, 0.2
    vendor.refunds = {"1": [{"why": "late"}]}
    run(
        local.configure(
            **vendor.settings, children={"refunds": CHILDREN["refunds"]}, incremental="at", concurrency=3
        )
    )
    assert 1 < vendor.most_at_once <= 3
    vendor.server.requests.clear()
    assert run(local)["feed"] == {"read": 12, "unchanged": 1, "behind_mark": 11}
    assert ([each.path for each in vendor.asked("/refunds")], refunds(local)) == (
        ["/orders/11/refunds"],
        [(1, 1, "late")],
    )


@pytest.mark.parametrize("settings", [{"mode": "replace"}, {"deletes": {"absent": True, "action": "hard"}}])
def test_the_children_of_a_deleted_parent_go_with_it(shop, vendor, settings):
    run(shop.configure(**settings))
    del vendor.orders[0]
    run(shop)
    assert (lines(shop), refunds(shop)) == ([(2, "a", 3)], [])


def test_the_tasks_of_a_dag_load_children_once(shop):
    started = SpooledRun.start(shop.job(), RunOptions())
    started.extract(0), started.validate(0)
    assert [[each.counts.inserted for each in started.load().children] for _ in range(2)] == [[3, 1]] * 2
    assert len(lines(shop)) == 3


def test_files_have_children_too_of_any_shape(project):
    children = {"tags": {"from": "Info.Tags"}, "absent": {"from": "nothing"}}
    project.configure(type="json", path="in/{{ ds }}.jsonl", key=["shop", "day"], children=children)

    def deliver(date, tags):
        record = {"shop": 'a"b', "day": "2025-01-01", "info": {"tags": tags, "size": 1}}
        return project.load(json.dumps(record), f"{date}.jsonl")

    assert "t_absent is not made yet" in " ".join(deliver("2025-01-01", ["x", "y"]).all_warnings)
    deliver("2025-01-03", "z"), deliver("2025-01-02", ["late"])
    assert project.sql("select t_shop, t_day, list_position, value from t_tags") == [
        ('a"b', "2025-01-01", 1, "z")
    ]


def test_children_are_masked_and_erased_with_their_parent(shop, vendor):
    for each in vendor.orders:
        each["email"] = f"person{each['id']}@example.org"
    vendor.orders[0]["lines"] = [{"sku": "unusual-sku", "n": 1}, {"sku": "b", "n": "unusual-n"}]
    vendor.orders[2] |= {"total": "x", "lines": [{"sku": "c", "card": "4111-1111"}]}
    vendor.orders[1]["lines"][0]["card"] = "5500-0004"
    masked = LINES | {"columns": {"n": "integer", "card": {"mask": "last4"}}}
    run(shop.configure(children=CHILDREN | {"lines": masked}, lake="lake"))

    def written():
        files = [
            each for folder in ("var", "lake") for each in (shop.root / folder).rglob("*") if each.is_file()
        ]
        return (
            b"".join(each.read_bytes() for each in files)
            + repr(shop.sql("select * from pipeline_rejects")).encode()
        )

    assert b"4111-1111" not in written() and b"unusual-n" in written()
    erased = shop.json("erase", "--where", "email=person1@example.org", "--yes")["sources"]["feed"][
        "children"
    ]
    assert [(each["rows"], each["rejects"], each["lake_rows"]) for each in erased.values()] == [
        (1, 1, 2),
        (1, 0, 1),
    ]
    assert b"unusual" not in written()
    shop.fix(shop.rejects()[0]["id"], "total=1")
    assert shop.sql("select card from t_lines order by t_id") == [("****0004",), ("****1111",)]
    run(shop, full_refresh=True)
    assert (lines(shop), refunds(shop)) == ([(2, "a", 3)], [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"key": []}, "children: need a parent with a key"),
        ({"mode": "insert"}, "children: need a parent with a key"),
        ({"children": {"a": {}}}, "children.a: needs either from"),
        ({"children": {"a": {"url": "/all"}}}, "needs a key of the parent"),
        ({"children": {"a": {"from": "a", "table": "t"}}}, 'table "t" is taken'),
        ({"children": {"a": {"from": "a", "columns": {"t_id": "text"}}}}, "is filled by the pipeline"),
        (
            {"children": {"a": {"from": "a", "columns": {"b": {"at": 1}}}}},
            "children.a.columns.b.at: applies to",
        ),
    ],
)
def test_children_that_cannot_load_are_refused(local, vendor, settings, message):
    with pytest.raises(ConfigError, match=message):
        local.configure(**vendor.settings | {"children": CHILDREN} | settings).run()
