"""Rules that run as SQL on the batch's rows in the target."""

import pytest

from tests.project import counts

ORDERS = "id,Order Total,kind\n1,10,sale\n2,-5,sale\n3,-5,refund\n4,30,sale\n5,30,gift\n"


def query(text, **more):
    return {"type": "unexpected_rows_expectation", "unexpected_rows_query": text, **more}


def like(name, **arguments):
    return {"type": f"expect_column_values_to_{name}", "column": "kind", **arguments}


@pytest.fixture
def shop(project):
    project.sql("create table lines (order_id bigint, price bigint, kind text)")
    project.sql("insert into lines values (1, 4, 'a'), (1, 6, 'a'), (4, 1, 'a'), (4, 2, 'b')")
    return project.configure(key="id")


#: A rule, and the ids that it quarantines.
TRACED = [
    (query("select * from {batch} where order_total < 0 -- why"), [2, 3]),
    (query("select order_total from {batch} where order_total < 0 and kind = 'sale'"), [2]),
    (query('select 1 from {batch} where "Order Total" > 20'), [4, 5]),
    (query("select {batch}.kind from {batch} where {batch}.id = 3"), [3]),
    (query("select distinct kind from {batch} where kind = 'sale'"), [1, 2, 4]),
    (query("select l.price, b.* from lines l join {batch} b on b.id = l.order_id"), [1, 4]),
    (query("select * from {batch} b where not exists (select 1 from lines where order_id = b.id)"), [2, 3, 5]),
    (query("select y.* from {batch} x join {batch} y on x.order_total = y.order_total and x.id < y.id"), [3, 5]),
    (query("with n as (select id, rank() over (order by order_total) r from {batch}) select id from n where r > 3"), [4, 5]),
    (query("select * from (select kind, id + 1 as n from {batch}) s where n = 2"), [1]),
    (query("with g as (select * from {batch}) select id from g where id = 1 union select id from {batch} where id = 5"), [1, 5]),
    (query("select b.id from {batch} b join lines l on l.order_id = b.id group by 1, order_total having sum(price) <> order_total"), [4]),
    (query("select * from {batch} where order_total > (select avg(order_total) from {batch}) order by 1 limit 1"), [4]),
    (query("select * from {batch} where kind like '%{{%' or kind = 'gift'"), [5]),
    (like("match_like_pattern", like_pattern="%e%"), [5]),
    (like("not_match_like_pattern", like_pattern="s_le", row_condition="order_total > 0"), [1, 4]),
    (like("not_match_like_pattern", like_pattern="s!_le", escape="!"), []),
    (like("match_like_pattern_list", like_pattern_list=["s%", "g%"]), [3]),
    (like("match_like_pattern_list", like_pattern_list=["%f%", "%t"], match_on="all"), [1, 2, 3, 4]),
    (like("not_match_like_pattern_list", like_pattern_list=["r%", "'; --"]), [3]),
]  # fmt: skip


def test_each_row_that_a_rule_finds_is_quarantined(shop):
    rules = [rule | {"description": f"rule {number}"} for number, (rule, _) in enumerate(TRACED)]
    shop.put("1.csv", ORDERS)
    assert "Warning" not in shop.configure(expect=rules).cli("check").output
    assert shop.run().status == "succeeded"
    found = [(each["line"] - 1, reason["message"]) for each in shop.rejects() for reason in each["reasons"]]
    for number, (rule, ids) in enumerate(TRACED):
        assert [row for row, message in found if message.endswith(f"fails rule {number}")] == ids, rule


@pytest.mark.parametrize(
    "text",
    [
        "select kind, count(*) from {batch} group by kind having count(*) > 1",
        "select order_id as id from lines where order_id in (select id from {batch})",
        "select b.id from lines l left join {batch} b on b.kind = l.kind",
        "select id from {batch} except select order_id from lines",
    ],
)
def test_a_result_that_is_not_made_of_the_batchs_rows_is_a_rule_about_the_batch(shop, text):
    failed = shop.try_load(ORDERS, expect=[query(text)])
    assert "it is a rule about the batch" in failed.error
    assert not failed.batches[0].findings.rules[0].success
    assert not shop.has_table()
    loaded = shop.configure(expect=[query(text, severity="warning")]).run()
    assert counts(loaded) == {"read": 5, "inserted": 5}
    assert loaded.tally.rules.popitem()[1].is_of_batches


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("select * from {batch} where nope > 1", "nope"),
        ('select * from {batch} where "Nope" > 1', "Nope"),
        ("select * from {batch} join nowhere using (id)", "nowhere"),
        ("selec * from {batch}", "could not run"),
        ("delete from lines where order_id in (select id from {batch})", "could not run"),
        ("select * from {batch} where {column} > 1", "only placeholder is {batch}"),
    ],
)
def test_wrong_sql_fails_the_check_and_the_run(shop, text, words):
    assert words in shop.refusal(ORDERS, expect=[query(text)])
    checked = shop.cli("check")
    assert (checked.exit_code, words in checked.output) == (2, True)
    assert not shop.has_table()
    assert shop.sql("select count(*) from lines") == [(4,)]


def test_check_says_which_rule_is_about_the_batch_and_which_it_could_not_try(shop):
    shop.put("1.csv", ORDERS)
    shop.configure(
        expect=[query("select count(*) from {batch}"), query("select * from {batch} join t using (id)")]
    )
    checked = shop.cli("check")
    assert checked.exit_code == 0
    assert "if it returns anything, nothing loads" in checked.output
    assert "was not tried, since t has not loaded yet" in checked.output


def test_the_batch_has_neither_malformed_rows_nor_deletes(project):
    rules = [
        query("select * from {batch} where n is null or n = 9"),
        query("select * from (select count(*) n from {batch}) c where n <> 3"),
    ]
    settings = {"key": "id", "columns": {"n": "integer"}, "deletes": {"column": "op", "values": ["d"]}}
    project.load("id,n,op\n1,1,u\n2,,d\n3,9,u,extra\n4,9,u\n5,x,u\n", expect=rules, **settings)
    assert project.codes() == [
        (4, "MALFORMED_ROW"),
        (5, "EXPECTATION_FAILED"),
        (6, "BAD_TYPE", "EXPECTATION_FAILED"),
    ]


def test_a_row_that_fails_beats_no_other_copy_of_its_key(project):
    project.load("id,n\n1,1\n1,9\n", key="id", expect=[query("select * from {batch} where n = 9")])
    assert project.rows() == [(1, 1)]


@pytest.mark.parametrize(
    "rule", [query("select * from {batch} where KIND = 'x'"), query("select b.id from {batch} b join lines using (kind)"), like("match_like_pattern", like_pattern="x")]
)  # fmt: skip
def test_sql_on_a_masked_column_is_refused(local, monkeypatch, rule):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret")
    assert "kind, which is masked" in local.refusal(ORDERS, expect=[rule], columns={"kind": {"mask": "hash"}})
    assert local.cli("check", "--offline").exit_code == 2


def test_the_batch_lacks_a_masked_column(shop, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret")
    two_columns = query("select * from {batch} except select 1, 10", severity="warning")
    joined = query("select b.* from {batch} b join lines l on l.order_id = b.id where l.kind = 'b'")
    shop.load(ORDERS, expect=[two_columns, joined], columns={"kind": {"mask": "hash"}})
    assert shop.values("id") == [1, 2, 3, 5]


def test_a_replay_loads_a_row_once_the_other_table_allows_it(shop):
    shop.load(ORDERS, expect=[query("select * from {batch} where id not in (select order_id from lines)")])
    shop.sql("insert into lines values (2, 1, 'a'), (3, 1, 'a')")
    assert shop.replay(1)["inserted"] == 1
    assert shop.states() == ["resolved", "quarantined", "quarantined"]


def test_a_replay_does_not_load_one_copy_of_what_a_query_finds_twice(shop):
    twice = "select * from {batch} where order_total in (select order_total from {batch} group by 1 having count(*) > 1)"
    shop.load(ORDERS, expect=[query(twice)])
    shop.cli("rejects", "replay", 1)
    shop.cli("rejects", "fix", 3, "order_total=10")
    assert shop.values("id") == [1, 5]


def test_a_transform_may_have_sql_rules(project):
    transform = {"name": "big", "sql": "select id, kind from t where order_total > 20"}
    rules = [query("select * from {batch} where id = 1"), like("match_like_pattern", like_pattern="s%")]
    project.put("1.csv", ORDERS)
    built = project.with_sections(transforms=[transform | {"expect": rules}]).run_all().transforms
    assert 'like_pattern="s%") fails in 1 row' in built.error
    assert (
        project.with_sections(transforms=[transform | {"expect": rules[:1]}]).run_all().status == "succeeded"
    )
