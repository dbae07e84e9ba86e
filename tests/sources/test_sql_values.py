"""What a database holds arrives whole, or the run says why it cannot."""

from decimal import Decimal

import pytest

from tests.project import counts

on_postgres = pytest.mark.parametrize("upstream", ["postgres"], indirect=True)
on_mysql = pytest.mark.parametrize("upstream", ["mysql"], indirect=True)


@pytest.mark.parametrize("upstream", ["postgres", "mysql"], indirect=True)
def test_a_query_sees_the_servers_own_time_zone(upstream, target):
    kind = "timestamptz" if upstream.kind == "postgres" else "timestamp null"
    upstream.sql(
        f"create table events (at {kind})", "insert into events values ('2025-02-01 01:00')"
    )  # At +09:00.
    target.configure(
        source_table=None, query="select at, cast(at as date) as day from events", incremental="at"
    ).run()
    upstream.sql("insert into events values ('2025-02-01 00:59'), ('2025-02-01 01:01')")
    assert counts(target.run()) == {"read": 2, "inserted": 1, "unchanged": 1}
    assert target.rows(order="at") == [
        (f"2025-01-31 16:0{minute}:00+00:00", "2025-02-01") for minute in (0, 1)
    ]


@on_postgres
def test_infinities_and_an_empty_key_arrive(upstream, project):
    upstream.sql(
        "create table events (id text, f float8, d date, at timestamptz, n timestamp)",
        "insert into events values ('', 'inf', 'infinity', 'infinity', 'infinity'),"
        "('a', '-inf', '-infinity', '-infinity', '-infinity'), ('b', 1.5, '9999-12-31', '0001-01-01Z', null)",
    )
    rule = {
        "type": "expect_column_values_to_be_between",
        "column": "d",
        "max_value": "2030-01-01",
        "severity": "warning",
    }
    project.configure(
        type="sql", url=upstream.url, source_table="events", key="id", expect=[rule], lake="lake"
    )
    assert counts(project.run()) == {"read": 3, "inserted": 3}
    rows = project.rows("id, f, cast(d as text), substr(cast(at as text), 1, 10), cast(n as text)")
    assert rows == [
        ("", Decimal("inf"), *["infinity"] * 3),
        ("a", Decimal("-inf"), *["-infinity"] * 3),
        ("b", Decimal("1.5"), "9999-12-31", "0001-01-01", None),
    ]
    upstream.sql("update events set f = 2 where id = 'b'")
    assert counts(project.run()) == {"read": 3, "updated": 1, "unchanged": 2}


@on_postgres
def test_nan_loads_where_the_target_can_hold_it(upstream, project):
    project.configure(type="sql", url=upstream.url, query="select 'NaN'::float8 as f").run()
    assert project.rows("cast(f as text)") == ([("NaN",)] if project.url else [])
    assert ["cleaning.null_synonyms" in each for each in project.messages()] == (
        [] if project.url else [True]
    )


@on_postgres
def test_an_infinite_cursor_is_a_reject_and_leaves_the_mark(upstream, target):
    query = "select unnest(array['2025-01-31', 'infinity']::date[]) as d"
    assert target.configure(source_table=None, query=query, incremental="d").run().watermark == "2025-01-31"
    assert target.codes() == [(2, "BAD_TYPE")]


@pytest.mark.parametrize(
    ("upstream", "kind", "value"),
    [
        ("postgres", "numeric(9,2)", "NaN"),
        ("mysql", "date", "0000-00-00"),
        ("mysql", "timestamp null", "0000-00-00 00:00:00"),
    ],
    indirect=["upstream"],
)
def test_a_value_that_no_type_holds_is_mapped_by_a_setting(upstream, target, kind, value):
    upstream.sql(f"create table events (id integer, v {kind})", f"insert into events values (1, '{value}')")
    target.run()
    assert (
        f'"{value}" cannot be stored' in target.messages()[0]
        and "cleaning.null_synonyms" in target.messages()[0]
    )
    target.configure(cleaning={"null_synonyms": [value]}).replay()
    assert target.rows() == [(1, None)]


@on_postgres
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["0." + "1" * 30], "decimal(38,30)"),
        (["9" * 35, "0.5"], "text"),
        (["1" * 20, "0." + "1" * 20], "text"),
    ],
)
def test_a_numeric_of_no_stated_size_keeps_every_digit(upstream, target, values, kind):
    upstream.sql(
        "create table events (n numeric)", *(f"insert into events values ({each})" for each in values)
    )
    target.run()
    assert (target.types(), list(map(Decimal, target.values("n")))) == (
        {"n": kind},
        list(map(Decimal, values)),
    )
    upstream.sql("delete from events", "insert into events values (1)")
    assert (target.run().all_warnings, target.types()) == ([], {"n": kind})


@on_postgres
def test_an_array_or_a_record_that_is_declared_as_json_is_json(upstream, target):
    query = "select array['a b', null] as tags, row(1, 'x') as pair, '[1]'::text as written"
    target.configure(
        source_table=None, query=query, columns=dict.fromkeys(["tags", "pair", "written"], "json")
    ).run()
    assert target.rows() == [(["a b", None], {"f1": 1, "f2": "x"}, [1])]


@on_postgres
def test_a_statement_timeout_is_not_tried_again(upstream, target):
    url = f"{upstream.url}?options=-c%20statement_timeout%3D300"
    result = target.configure(url=url, source_table=None, query="select 1 as n from pg_sleep(30)").run()
    assert ("statement timeout" in result.error, result.is_transient) == (True, False)


@on_mysql
def test_64_bits_arrive_whole(upstream, target):
    upstream.sql("create table events (b bit(64))", "insert into events values (x'ffffffffffffffff')")
    target.run()
    assert target.values("b") == [2**64 - 1]


@on_mysql
@pytest.mark.parametrize(
    ("value", "limit"),
    [
        ("group_concat(repeat('x', 600000))", "group_concat_max_len"),
        ("repeat('x', n * 99000000)", "max_allowed_packet"),
    ],
)
def test_a_result_that_the_server_cuts_short_fails(upstream, target, value, limit):
    upstream.sql("create table events (n integer)", "insert into events values (1), (2)")
    result = target.configure(source_table=None, query=f"select {value} as v from events").run()
    assert f"the read is incomplete, since the server cut the result short at {limit}" in result.error


@on_mysql
def test_the_servers_limit_on_rows_is_lifted(upstream, target):
    upstream.sql(
        "create table events (n integer)",
        "insert into events values (1), (2)",
        "set global sql_select_limit = 1",
    )
    try:
        assert target.run().counts.inserted == 2
    finally:
        upstream.sql("set global sql_select_limit = default")
