"""`table: null`: the rows go to the destinations, and the target keeps only what recognises them again."""

from contextlib import closing

import duckdb
import pytest

from tests.copies import DESTINATIONS, rows_in, send_to


@pytest.mark.parametrize("kind", DESTINATIONS)
def test_the_target_keeps_only_the_keys(local, kind):
    sent = send_to(local, kind)
    sent.load(
        "id,mail,op\n1,a,\n2,b,\n3,c,\n", table=None, key="id", deletes={"column": "op", "action": "hard"}
    )
    changed = sent.load("id,mail,op\n1,old,\n1,new,\n2,,d\n3,c,\n")
    assert (rows_in(sent, kind, "id, mail", "feed"), "mail" in sent.columns("lake_keys_feed")) == (
        [(1, "new"), (3, "c")],
        False,
    )
    assert "table: null does not keep" in sent.cli("undo", changed.run_id).output
    sent.undo(sent.load("id,mail,op\n4,d,\n"))
    assert sent.json("erase", "--where", "mail=c", "--yes")["sources"]["feed"]["rows"] == 1
    assert (rows_in(sent, kind, "id", "feed"), sent.cli("verify", "--destination", "there").exit_code) == (
        [(1,)],
        0,
    )

    sent.with_sections(destinations={"there": DESTINATIONS[kind], "late": {"type": "delta", "path": "late"}})
    assert "Run a full refresh" in sent.run().error
    assert (sent.run(full_refresh=True).error, rows_in(sent, kind, "id", "feed")) == (None, [(1,)])


@pytest.mark.parametrize("kind", DESTINATIONS)
def test_with_no_key_the_target_keeps_no_row(local, kind):
    sent = send_to(local, kind)
    assert sent.load("v\na\na\nb\n", "1.csv", table=None, on_changed_file="replace").counts.inserted == 3
    sent.load("v\nc\nd\n", "2.csv")
    sent.load("v\na\n", "1.csv")
    assert "no good rows" in sent.refusal("v\n", "1.csv")
    assert sent.json("erase", "--where", "v=d", "--yes")["sources"]["feed"]["rows"] == 1
    assert (rows_in(sent, kind, "v", "feed"), sent.sql("select * from lake_keys_feed")) == (
        [("a",), ("c",)],
        [],
    )


def test_a_missing_column_empties_nothing(local):
    send_to(local, "delta").load("id,v,g\n1,a,keep\n", table=None, key="id")
    assert "no column for g, and its updates would erase that in the dest" in local.refusal("id,v\n1,b\n")
    assert rows_in(local, "delta", "v, g", "feed") == [("a", "keep")]


def test_verify_sees_an_edited_value(local):
    send_to(local, "duckdb").load("id,v\n1,a\n2,b\n", table=None, key="id")
    with closing(duckdb.connect(local.root / "local.duckdb")) as connection:
        connection.execute("update raw.feed set v = 'x' where id = 2")
    found = local.json("verify", "--destination", "there", exit_code=1)["sources"]["feed"]
    assert [each["key"] for each in found["rows"]["different"]] == [{"id": "2"}]


@pytest.mark.parametrize(("value", "wanted"), [("10", "float"), ("2020-01-01", "text")])
def test_a_held_type_loads_and_verifies(local, value, wanted):
    send_to(local, "delta").load(f"id,v\n1,{value}\n", table=None, key="id")
    local.load(f"id,v\n2,{value}\n", columns={"v": wanted})
    found = local.json("verify", "--destination", "there")["sources"]["feed"]
    assert (found["read"], "only keys and hashes" in found["warnings"][0]) == (2, True)
