"""A copy keeps the types and the values of its table, and `sql_type` gives any column a type of the target's."""

import pytest

from tests.project import counts

POSTGRES = {
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "integer[]": ["{1,NULL}", "{}", "[0:1][1:1]={{1},{2}}"],
    "text[]": ['{"a,b","","NULL"}'],
    "timestamp with time zone[]": ['{"2020-01-01 10:00:00+00"}'],
    "bytea": ["\\x00ff", "\\x"],
    "interval": ["-1 days +02:03:04.5", "1 year 2 mons"],
    "json": ['{"b": 1,  "a": 2, "a": 3}', '"\\u0000"', "null"],
    "jsonb": ['{"a": 1.50}', '"__debezium_unavailable_value"', "[" * 200 + "]" * 200],
    "numeric": ["1.50", "NaN", "Infinity", "1" + "0" * 60 + "." + "0" * 40 + "1"],
    "numeric(10,2)": ["1.50", "NaN"],
    "numeric(12,3)": ["-0.001"],
    "numeric(60,10)": ["1" * 50 + ".0000000001"],
    "double precision": ["NaN", "-Infinity", "1e-320", "0.30000000000000004"],
    "real": ["0.1", "Infinity", "3.4028235e+38"],
    "date": ["infinity", "0044-03-15 BC", "12345-01-01", "0001-01-01"],
    "timestamp with time zone": ["-infinity", "0044-03-15 00:00:00+00 BC", "2020-01-01 00:00:00.000001+00"],
    "timestamp(3) without time zone": ["2021-03-28 02:30:00.123", "infinity"],
    "time with time zone": ["24:00:00+05:30"],
    "text": ["", " ", "1e+15", "007", "__debezium_unavailable_value", "a\nb"],
    "character(4)": ["ab  "],
    "bit(4)": ["0010"],
    "inet": ["10.0.0.1/8"],
    "int4range": ["[1,5)", "empty"],
    "point": ["(1.5,2)"],
    "tsvector": ["'a':1 'b':2"],
    "boolean": ["true"],
}


def types(project, table):
    found = f"select attname, format_type(atttypid, atttypmod) from pg_attribute where attrelid = '{table}'::regclass"
    return {
        name: kind
        for name, kind in project.sql(f"{found} and attnum > 0 and not attisdropped")
        if name[0] != "_"
    }


@pytest.mark.parametrize("changes", ["compare", "log"])
def test_postgresql_keeps_each_type_and_value(new_app, changes):
    app, names = new_app("postgres", changes=changes), {f"c{at}": kind for at, kind in enumerate(POSTGRES)}
    app.sql(
        f"create table t (id int primary key, {', '.join(f'{name} {kind}' for name, kind in names.items())})"
    )
    app.sql("set intervalstyle = postgres")
    as_text = f"select id, {', '.join(f'{name}::text' for name in names)} from {{}} order by id"
    for number in range(7):  # The rare values come after the table has been made.
        values = [(own[number : number + 1] or [None])[0] for own in POSTGRES.values()]
        app.connection.execute(f"insert into t values ({number}{', %s' * len(values)})", values)
        app.run()
        assert app.project.sql(as_text.format("app_t")) == app.sql(as_text.format("t"))
    assert types(app.project, "app_t") == {"id": "bigint"} | names
    assert app.project.cli("verify").exit_code == 0


def test_a_type_that_the_target_may_lack_becomes_text(new_app):
    app = new_app("postgres", changes="log")
    app.sql(
        "create type mood as enum ('sad', 'ok')",
        "create type pair as (a int, b text)",
        "create domain id as uuid",
        "create table t (mood mood primary key, moods mood[], pair pair, id id, cash money)",
        "insert into t values ('ok', '{sad}', (1, 'x'), null, 1234.5)",
    )
    app.run()
    assert list(types(app.project, "app_t").values()) == ["text", "text[]", "text", "uuid", "numeric"]
    app.sql("alter type mood rename value 'ok' to 'fine'")
    app.run()
    assert app.project.sql("select mood, moods, pair, cash::text from app_t") == [
        ("fine", ["sad"], "(1,x)", "1234.50")
    ]


def test_a_numeric_that_a_rule_names_is_a_number_and_nan_is_quarantined(new_app):
    app = new_app("postgres", changes="log")
    app.sql(
        "create table t (id int primary key, a numeric, b numeric)",
        "insert into t values (1, 9.5, 'NaN'), (2, 10, 1)",
    )
    app.run()
    rule = {"type": "expect_column_values_to_be_between", "column": "a", "max_value": 10}
    app.configure(overrides={"t": {"expect": [rule]}}).sql("insert into t values (3, 'NaN', 1), (4, 11, 1)")
    assert app.run()["t"]["quarantined"] == 2
    assert (types(app.project, "app_t")["a"], app.project.sql("select a::text from app_t order by id")) == (
        "numeric",
        [("9.5",), ("10",)],
    )


def test_mysql_has_a_mapping_for_each_of_its_types(new_app):
    app = new_app("mysql", changes="log")
    columns = {
        "bigint unsigned": ("18446744073709551615", "numeric(20,0)", "18446744073709551615"),
        "int(5) zerofill": ("42", "bigint", "42"),
        "bit(3)": ("b'101'", "bigint", "5"),
        "enum('a', 'b')": ("'b'", "text", "b"),
        "set('a', 'b')": ("'b,a'", "text", "a,b"),
        "json": ("'{\"a\":1}'", "jsonb", '{"a": 1}'),
        "date": ("'0000-00-00'", "date", None),
        "datetime(3)": ("'2021-03-28 02:30:00.5'", "timestamp without time zone", "2021-03-28 02:30:00.5"),
        "timestamp null": ("'2021-01-01 00:00:00'", "timestamp with time zone", "2021-01-01 00:00:00+00"),
        "time": ("'-838:59:59'", "text", "-838:59:59"),
        "decimal(65,30)": ("1.5", "numeric(65,30)", "1.5" + "0" * 29),
        "blob": ("x'00ff'", "bytea", "\\x00ff"),
        "float invisible": ("0.1", "double precision", "0.1"),
    }
    names = [f"c{at}" for at in range(len(columns))]
    values, kinds, expected = zip(*columns.values(), strict=True)
    app.sql(
        f"create table t (id int primary key, {', '.join(map(' '.join, zip(names, columns, strict=True)))})"
    )
    for number in (1, 2):
        app.sql(f"insert into t (id, {', '.join(names)}) values ({number}, {', '.join(values)})")
        assert app.run()["t"] == {"read": 1, "inserted": 1}
    assert list(types(app.project, "app_t").values())[1:] == list(kinds)
    assert (
        app.project.sql(f"select {', '.join(f'{name}::text' for name in names)} from app_t") == [expected] * 2
    )
    assert app.project.cli("verify").exit_code == 0


@pytest.mark.parametrize(
    ("sql_type", "good", "bad"),
    [
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "nonsense"),
        ("VARCHAR(3)", "abc", "abcd"),
        ("char(3)", "abc", "abcd"),
        ("int2", "7", "70000"),
        ("numeric(50,1)", "1.5", "1.55"),
        ("real", "0.1", "0.123456789012"),
        ("time(0)", "10:00:00", "10:00:00.5"),
        ("text[]", "{a}", "[a]"),
        ("money", "1.50", "1.505"),
        ("date", "2025-01-02", "today"),
    ],
)
def test_a_value_that_does_not_fit_its_sql_type_is_quarantined(new_project, sql_type, good, bad):
    project = new_project("postgresql")
    result = project.load(f"id,v\n1,{good}\n2,{bad}\n3,\n", key="id", columns={"v": {"sql_type": sql_type}})
    assert (counts(result), project.codes()) == (
        {"read": 3, "inserted": 2, "quarantined": 1},
        [(3, "BAD_TYPE")],
    )
    project.fix(project.rejects()[0]["id"], f"v={good}")
    assert project.sql("select ltrim(v::text, '$') from t order by id") == [(good,), (good,), (None,)]
    [(stated,)] = project.sql(f"select pg_typeof(null::{sql_type})::text")
    assert types(project, "t")["v"].startswith(stated.split()[0])


def test_two_spellings_of_a_uuid_are_one_key_and_sqlite_keeps_text(project):
    key, settings = (
        "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
        {"key": "id", "columns": {"id": {"sql_type": "uuid"}}},
    )
    project.load(f"id,v\n{key},1\n{key.lower()},2\n", **settings)
    project.undo(project.load(f"id,v\n{key},3\n"))
    assert project.sql("select v from t order by v") == ([(2,)] if project.url else [(1,), (2,)])


def test_a_table_that_exists_keeps_its_type_until_it_is_migrated(new_project):
    project = new_project("postgresql")
    project.load("id,v\n1,10.0.0.1\n", key="id")
    result = project.load("id,v\n2,10.0.0.2\n", columns={"v": {"sql_type": "inet"}})
    assert (types(project, "t")["v"], "change v from text to inet" in " ".join(result.all_warnings)) == (
        "text",
        True,
    )
    project.migrate()
    assert (project.load("id,v\n3,10.0.0.3\n").all_warnings, types(project, "t")["v"]) == ([], "inet")
