import pytest

from etl_pipeline.model.names import column_name
from tests.project import counts


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("CustomerID", "customer_id"),
        (" Unit  Price (£) ", "unit_price"),
        ("HTTPStatus", "http_status"),
        ("IDs", "ids"),
        ("ISO3166-1-numeric", "iso3166_1_numeric"),
        ("Číslo účtu", "číslo_účtu"),
        ("名前", "名前"),
        ("_row_hash", "row_hash"),
        ("xmin", "xmin_2"),
    ],
)
def test_headers_become_snake_case(header, name):
    assert column_name(header) == name


def test_headers_match_whatever_their_case_spacing_or_order(project):
    project.load("OrderID,Unit Price\n1,2.50\n", key="order_id")
    result = project.load("UNIT-PRICE ,ORDERID\n2.5,1\n")
    assert counts(result) == {"read": 1, "unchanged": 1}


def test_from_names_the_header(local):
    local.load("OrderNo,Total\n1,2\n", columns={"id": {"type": "text", "from": "OrderNo"}})
    assert local.rows("id, total") == [("1", 2)]


def test_reserved_words_work_as_names(project):
    project.load("order,group,user,rowid\n1,a,b,9\n1,a,c,9\n", key="order")
    project.load("order,group,user,rowid\n1,z,b,9\n")
    assert project.rows() == [(1, "z", "b", 9)]
    assert project.run().status == "skipped"


@pytest.mark.parametrize(
    "pair", [("cost $", "cost %"), ("x", "X"), ("é" * 40 + "a", "é" * 40 + "b"), ("%", "#")]
)
def test_headers_that_clash_keep_their_own_columns_in_any_order(project, pair):
    first, second = pair
    project.load(f"id,{first},{second}\n1,a,b\n")
    project.load(f"id,{second},{first}\n2,d,c\n")
    assert project.rows() == [(1, "a", "b"), (2, "c", "d")]


def test_a_repeated_header_keeps_both_values(local):
    local.load("v,v\na,b\n")
    local.load("v,v\nc,d\n")
    assert local.rows("v, v_2") == [("a", "b"), ("c", "d")]


def test_a_declared_column_that_two_headers_could_feed_asks_for_from(local):
    assert "Set columns.cost.from" in local.refusal("cost $,cost %\n1,2\n", columns={"cost": "integer"})


@pytest.mark.parametrize(("policy", "columns"), [("add", ["id", "note"]), ("ignore", ["id"])])
def test_a_later_column_follows_new_columns_with_a_warning(project, policy, columns):
    project.load("id\n1\n", new_columns=policy)
    assert '"note"' in project.load("id,note\n2,x\n").all_warnings[0]
    assert [name for name in project.columns() if name[0] != "_"] == columns


def test_new_columns_can_fail_the_batch(local):
    local.load("id\n1\n", new_columns="fail")
    assert "new_columns is fail" in local.refusal("id,note\n2,x\n")


def test_a_new_empty_column_changes_no_row(local):
    local.load("id,v\n1,a\n", key="id")
    assert local.load("id,v,w\n1,a,\n").counts.unchanged == 1


def test_a_value_that_moves_to_another_column_is_a_change(local):
    local.load("id,v,w\n1,a,\n", key="id")
    assert local.load("id,v,w\n1,,a\n").counts.updated == 1


def test_a_file_that_lacks_a_column_loads_unless_it_would_erase_stored_values(project):
    project.load("id,v,w\n1,a,b\n", key="id")
    assert "no column matches w" in project.load("id,v\n2,y\n").all_warnings[0]
    assert "would erase that in 1 stored row" in project.refusal("id,v\n1,z\n2,z\n")
    assert project.rows() == [(1, "a", "b"), (2, "y", None)]


def test_an_alias_feeds_a_renamed_column_and_a_full_refresh_reads_both_headers(local):
    local.load("Item No.,v\n1,a\n", key="item_no")
    assert "columns.item_no.aliases" in local.refusal("Prices\nv,ARTICLE\nb,2\n")
    assert local.configure(columns={"item_no": {"aliases": ["Code", "Article"]}}).run().status == "succeeded"
    assert local.rows() == [(1, "a"), (2, "b")]
    assert local.run(full_refresh=True).status == "succeeded"
    assert local.rows() == [(1, "a"), (2, "b")]


def test_an_alias_yields_to_the_usual_header_and_to_another_column(local):
    columns = {"a": {"type": "text", "aliases": ["b", "c"]}, "b": "text"}
    local.load("a,b\n1,2\n", columns=columns)
    local.load("b,c\n3,4\n")
    local.load("a,c\n5,6\n")
    assert local.rows("a, b, c") == [("1", "2", None), ("4", "3", None), ("5", None, 6)]


def test_an_alias_of_a_masked_column_never_loads_in_clear(local, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "s" * 32)
    local.load(
        "id,mail\n1,a@example.org\n", columns={"email": {"type": "text", "mask": "redact", "aliases": "mail"}}
    )
    assert "a@example.org" not in str(local.rows())
    assert "with no mask" in local.refusal("id,email,mail\n2,b@example.org,b@example.org\n")


def test_a_full_refresh_does_not_empty_a_column_whose_header_was_renamed(project):
    project.load("id,Net price\n1,5\n", key="id", columns={"net_price": "integer"})
    project.load("id,EUR\n2,7\n", columns={"net_price": {"type": "integer", "from": "EUR"}})
    (project.root / "in/1.csv").rename(project.root / "in/0.csv")
    error = project.run(full_refresh=True).error
    assert "would empty net_price in the rows of in/" in error and "columns.net_price.aliases" in error
    project.configure(columns={"net_price": {"type": "integer", "from": "EUR", "aliases": "Net price"}})
    assert project.run(full_refresh=True).status == "succeeded"
    assert project.rows() == [(1, 5), (2, 7)]


def test_a_full_refresh_reads_files_that_never_had_a_column(local):
    local.load("id\n1\n", "daily.csv", key="id", after_load={"move_to": "done/"})
    local.load("id,n\n2,7\n", "daily.csv", columns={"n": "integer"})
    local.load("id\n3\n", "daily.csv")
    assert local.run(full_refresh=True).status == "succeeded"


def test_an_alias_takes_its_header_from_the_column_that_was_added_for_it(local):
    local.load("id,email\n1,a\n", key="id")
    local.load("id,mail\n2,b\n")
    assert (
        local.configure(columns={"email": {"aliases": "mail"}}).run(full_refresh=True).status == "succeeded"
    )
    assert local.rows("id, email, mail") == [(1, "a", None), (2, "b", None)]
