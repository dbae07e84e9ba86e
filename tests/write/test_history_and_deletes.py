from collections import Counter

import pytest

from tests.project import UPSTREAM, counts

JANUARY = "2024-01-0{} 00:00:00+00:00".format
STYLES = [("upsert", "hard"), ("upsert", "soft"), ("history", "soft")]


def live(project):
    columns = project.columns()
    where = (
        "_is_current"
        if "_is_current" in columns
        else "_deleted_at is null"
        if "_deleted_at" in columns
        else "true"
    )
    return project.sql(f"select id, v from t where {where} order by id")


def test_history_closes_the_old_version_and_opens_the_new(project):
    project.load("id,at,v\n1,2024-01-01,a\n2,2024-01-01,a\n", mode="history", key="id", order_by="at")
    result = project.load("id,at,v\n1,2024-01-03,b\n2,2024-01-01,a\n3,2024-01-03,c\n")
    assert counts(result) == {"read": 3, "updated": 1, "unchanged": 1, "inserted": 1}
    assert counts(project.load("id,at,v\n1,2024-01-02,late\n")) == {"read": 1, "inserted": 1}
    project.load("id,at,v\n1,2024-01-04,a\n")
    assert project.sql("select v, _valid_from, _valid_to, _is_current from t where id = 1 order by 2") == [
        ("a", JANUARY(1), JANUARY(2), False),
        ("late", JANUARY(2), JANUARY(3), False),
        ("b", JANUARY(3), JANUARY(4), False),
        ("a", JANUARY(4), None, True),
    ]
    assert "would erase the history" in project.run(force=True).error
    assert "to or from history" in project.refusal("id,at,v\n9,2024-01-04,a\n", mode="upsert")


@pytest.mark.parametrize(("mode", "action"), STYLES)
def test_change_events_delete_and_an_older_copy_cannot_bring_the_row_back(project, mode, action):
    project.configure(
        mode=mode,
        key="id",
        order_by="__ts",
        deletes={"column": "__op", "action": action},
        columns={"v": {"type": "text", "required": True}},
        expect=[{"type": "expect_column_values_to_not_be_null", "column": "v"}],
    )
    first = project.load("id,v,__op,__ts\n1,a,c,1\n2,a,c,1\n3,a,c,1\n3,,d,2\n")
    older = Counter(["inserted" if mode == "history" else "superseded"])  # History keeps an older copy.
    assert counts(first) == Counter(read=4, inserted=2, deleted=1) + older
    second = project.load("id,v,__op,__ts\n1,,D,5\n2,,d,0\n4,,u,1\n2,,d,\n")
    assert counts(second) == {"read": 4, "deleted": 1, "superseded": 1, "quarantined": 2}
    assert live(project) == [(2, "a")]
    assert project.sql("select v from t where id = 1") == ([] if action == "hard" else [("a",)])

    late = project.load("id,v,__op,__ts\n1,late,u,4\n3,,d,2\n")
    assert counts(late) == Counter(read=2, unchanged=1) + older
    assert counts(project.load("id,v,__op,__ts\n1,back,c,6\n")) == {"read": 1, "inserted": 1}
    assert live(project) == [(1, "back"), (2, "a")]
    if mode == "upsert":
        assert (project.run(full_refresh=True).error, live(project)) == (None, [(1, "back"), (2, "a")])


def test_flattened_debezium_events_load(project):
    events = '{"id":1,"v":"a","__deleted":"false"}\n{"id":2,"v":"b","__deleted":"false"}\n'
    project.load(
        events, type="json", path="in/*.jsonl", key="id", deletes={"column": "__deleted", "action": "hard"}
    )
    assert counts(project.load('{"id":1,"v":null,"__deleted":"true"}\n')) == {"read": 1, "deleted": 1}
    assert live(project) == [(2, "b")]


def test_a_time_in_the_marker_is_a_delete(local):
    local.load("id,v,gone\n1,a,\n2,b,\n", key="id", deletes={"column": "gone"}, columns={"gone": "timestamp"})
    local.load("id,v,gone\n1,a,2024-01-01\n")
    assert live(local) == [(2, "b")]


@pytest.mark.parametrize(("mode", "action"), STYLES)
def test_a_snapshot_deletes_what_it_lacks_but_not_what_was_rejected(project, mode, action):
    project.configure(
        mode=mode,
        key="id",
        order_by="v",
        deletes={"absent": True, "action": action},
        columns={"v": "integer"},
    )
    whole = "id,v\n1,1\n2,2\n3,3\n4,4\n"
    project.load(whole, "all.csv")
    result = project.load("id,v\n2,bad\n3,3\n4,1\n5,5\n", "all.csv")
    assert counts(result) == {"read": 4, "quarantined": 1, "unchanged": 1, "superseded": 1, "inserted": 1}
    assert (result.removed, live(project)) == (1, [(2, 2), (3, 3), (4, 4), (5, 5)])
    assert project.run().status == "skipped"
    project.load(whole, "all.csv")
    assert live(project) == [(1, 1), (2, 2), (3, 3), (4, 4)]
    assert "no good rows" in project.refusal("id,v\n", "all.csv")


def test_a_snapshot_with_an_unreadable_key_deletes_nothing(project):
    project.load("id,v\n1,a\n2,b\n", "all.csv", key="id", deletes={"absent": True})
    assert "nothing was deleted" in project.load("id,v\n1,a\n2,b,c\n", "all.csv").all_warnings[0]
    assert len(live(project)) == 2


def test_an_older_dated_snapshot_deletes_nothing(project):
    project.load(
        "id,v\n1,a\n2,b\n", "2024-01-02.csv", path="in/{{ ds }}.csv", key="id", deletes={"absent": True}
    )
    project.put("2024-01-01.csv", "id,v\n1,old\n")
    assert project.backfill("2024-01-01", "2024-01-02").status == "skipped"
    project.load("id,v\n2,b\n", "2024-01-03.csv")
    assert project.rows("id, _deleted_at", order="id") == [(1, JANUARY(3)), (2, None)]


def test_a_gate_halts_a_mass_deletion(project):
    project.upstream(
        "create table events (id integer, v); with recursive n(i) as (select 1 union all select i + 1 from n where i < 30) insert into events select i, 'a' from n"
    )
    project.configure(**UPSTREAM, key="id", deletes={"absent": True, "action": "hard"}).run()
    project.upstream("delete from events where id > 10")
    assert "would delete 20 of the 30 rows" in project.run().error
    assert len(live(project)) == 30
    assert project.run(ignore_gates=True).removed == 20
    project.upstream("delete from events where id > 8")
    assert "max_delete_rate" in project.configure(gates={"max_delete_rate": "10%"}).run().error


def test_a_marker_with_underscores_is_not_the_rows_own_column(local):
    local.configure(
        type="json", path="in/*.jsonl", key=["id"], deletes={"column": "__deleted", "action": "hard"}
    )
    local.load(
        '{"id": 1, "deleted": true, "__deleted": "false"}\n{"id": 2, "deleted": false, "__deleted": "true"}\n'
    )
    assert local.values("id") == [1]


def test_a_time_deletes_although_the_first_file_had_none(local):
    local.load("id,deleted_at\n1,\n2,\n", key=["id"], deletes={"column": "deleted_at", "action": "hard"})
    local.load("id,deleted_at\n1,2024-01-01T10:00:00\n")
    assert local.values("id") == [2]


def test_a_softly_deleted_row_is_no_parent(project):
    parent = {"type": "csv", "path": "parents.csv", "key": ["id"], "deletes": {"absent": True}}
    project.with_sections({"parents": parent}).configure(columns={"p": {"references": "parents.id"}})
    for parents in ("id\n1\n2\n", "id\n1\n"):
        (project.root / "parents.csv").write_text(parents)
        project.run_all()
    project.load("p\n1\n2\n")
    assert project.codes() == [(3, "ORPHAN")]


@pytest.mark.parametrize("settings", [{"deletes": {"absent": True}}, {"mode": "replace"}])
def test_of_a_snapshots_files_the_later_one_wins_a_shared_key_under_any_name(project, settings):
    project.load("id,v\n1,old\n", "b.csv", key="id", **settings)
    project.load("id,v\n1,new\n", "a.csv")
    assert project.values("v") == ["new"]
    (project.root / "in" / "b.csv").rename(project.root / "in" / "c.csv")
    assert project.run().status == "skipped"
    assert project.json("verify")["sources"]["feed"]["status"] == "equal"
    for _ in range(2):
        assert (project.run(full_refresh=True).error, project.values("v")) == (None, ["new"])
