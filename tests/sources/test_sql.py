"""Other databases as sources."""

import json
import shutil
from decimal import Decimal

import psycopg
import pytest

from etl_pipeline.model import limits
from tests.project import UPSTREAM, counts
from tests.servers import PASSWORD, free_port

COMMON = [
    ("bigint", "9007199254740993", "integer", 9007199254740993),
    ("decimal(10,3)", "1.005", "decimal(10,3)", Decimal("1.005")),
    ("double precision", "0.1e0 + 0.2e0", "float", Decimal("0.30000000000000004")),
    ("varchar(9)", "'007'", "text", "007"),
    ("text", "''", "text", ""),
    ("text", "' é\n😀 '", "text", " é\n😀 "),
    ("date", "'2024-05-04'", "date", "2024-05-04"),
]
OWN = {
    "postgres": [
        (
            "numeric",
            "12345678901234567890.123456789012",
            "decimal(38,12)",
            Decimal("12345678901234567890.123456789012"),
        ),
        ("numeric(50,2)", "1", "text", "1.00"),
        ("timestamptz", "'2024-05-04 12:00:00.000001+02'", "timestamp", "2024-05-04 10:00:00.000001+00:00"),
        ("timestamp", "'2024-05-04 12:00'", "timestamp", "2024-05-04 12:00:00+00:00"),
        ("boolean", "true", "boolean", True),
        ("jsonb", """'{"a": [1]}'""", "json", {"a": [1]}),
        ("bytea", r"'\x00ff'", "text", "00ff"),
        ("int[]", "'{1,2}'", "text", "{1,2}"),
    ],
    "mysql": [
        (
            "decimal(30,10)",
            "12345678901234567890.0123456789",
            "decimal(30,10)",
            Decimal("12345678901234567890.0123456789"),
        ),
        ("bigint unsigned", "18446744073709551615", "decimal(20,0)", 18446744073709551615),
        (
            "timestamp(6) null",
            "'2024-05-04 19:00:00.000001'",
            "timestamp",
            "2024-05-04 10:00:00.000001+00:00",
        ),
        ("datetime", "'2024-05-04 12:00'", "timestamp", "2024-05-04 12:00:00+00:00"),
        ("bit(8)", "b'101'", "integer", 5),
        ("time", "'100:00:00'", "text", "100:00:00"),
        ("blob", "x'00ff'", "text", "00ff"),
    ],
    "sqlite": [
        ("numeric", "2.5", "decimal(38,9)", Decimal("2.5")),
        ("datetime", "'2024-05-04 12:00'", "timestamp", "2024-05-04 12:00:00+00:00"),
        ("boolean", "1", "boolean", True),
        ("blob", "x'00ff'", "text", "00ff"),
        ("", "7", "integer", 7),
    ],
}


def test_types_and_values_arrive_as_they_are(upstream, target):
    declared, literals, types, values = zip(*COMMON, *OWN[upstream.kind], strict=True)
    if upstream.kind == "postgres":
        literals = [each.replace("0.1e0", "0.1::float8") for each in literals]
    upstream.sql(
        f"create table events ({', '.join(f'c{at} {kind}' for at, kind in enumerate(declared))})",
        f"insert into events values ({', '.join(literals)}), ({', '.join(['null'] * len(declared))})",
    )
    assert counts(target.run()) == {"read": 2, "inserted": 2}
    assert (tuple(target.types().values()), target.rows()) == (types, [values, (None,) * len(values)])


@pytest.mark.parametrize(
    ("kind", "values", "settings"),
    [
        ("integer", ["8", "9", "10"], None),
        ("date", ["'2024-01-01'", "'2024-01-02'", "'2024-01-03'"], None),
        ("timestamp", ["'2024-01-01 10:00'", "'2024-01-01 10:01'", "'2024-01-01 10:02'"], None),
        (
            "bigint",
            ["1700000000001", "1700000000002", "1700000000003"],
            {"type": "timestamp", "format": "epoch_milliseconds"},
        ),
    ],
)
def test_the_database_applies_the_mark(upstream, target, kind, values, settings):
    upstream.sql(
        f'create table events (id integer, "Changed At%" {kind} null)',
        f"insert into events values (0, {values[0]}), (1, {values[1]})",
    )
    query = "select * from events where 'a%' like 'a%' -- all of them\n;"
    target.configure(
        source_table=None, query=query, incremental="changed_at", columns={"changed_at": settings}
    ).run()
    upstream.sql(f"insert into events values (2, {values[2]}), (3, null)")
    assert counts(target.run()) == {"read": 3, "inserted": 2, "unchanged": 1}


@pytest.mark.parametrize("upstream", ["postgres", "mysql"], indirect=True)
def test_a_cursor_kept_as_text_is_applied_here_with_a_warning(upstream, target):
    upstream.sql("create table events (n text)", "insert into events values ('8'), ('9')")
    target.configure(incremental="n").run()
    upstream.sql("insert into events values ('10')")
    result = target.run()
    assert counts(result) == {"read": 3, "inserted": 1, "unchanged": 1, "behind_mark": 1}
    assert "every row was read" in result.warnings[0]


def test_rows_stream_in_chunks_and_a_reject_has_its_number(upstream, target, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 2_000)
    monkeypatch.setattr(limits, "FETCH_BYTES", 2_000)
    upstream.sql(
        "create table events (n text)",
        "insert into events values " + ", ".join(f"('{n}')" for n in [*range(450), "x"]),
    )
    assert counts(target.configure(columns={"n": "integer"}).run()) == {
        "read": 451,
        "inserted": 450,
        "quarantined": 1,
    }
    assert [(each["file"], each["line"], each["raw"]) for each in target.rejects()] == [
        ("events", 451, '{"n":"x"}')
    ]
    assert target.cli("check").exit_code == 0


def test_a_conn_id_serves_as_the_url(upstream, target, add_connection, monkeypatch):
    upstream.sql("create table events (n integer)", "insert into events values (1)")
    if upstream.kind == "sqlite":
        add_connection("erp", {"conn_type": "sqlite", "host": str(target.root / "upstream.db")})
    else:
        monkeypatch.setenv("AIRFLOW_CONN_ERP", upstream.url)
    assert target.configure(url=None, conn_id="erp").run().counts.inserted == 1


def test_a_wrong_query_fails_for_good_and_an_empty_answer_replaces_nothing(upstream, target):
    result = target.run()
    assert ("events" in result.error, result.is_transient, target.cli("check").exit_code) == (True, False, 1)
    upstream.sql("create table events (n integer)", "insert into events values (1)")
    target.run()
    upstream.sql("delete from events")
    assert ("gave no rows" in target.run().error, target.values("n")) == (True, [1])


@pytest.mark.parametrize("upstream", ["postgres", "mysql"], indirect=True)
def test_a_failure_to_connect_shows_no_password(upstream, target):
    down = f"{upstream.url.rpartition(':')[0]}:{free_port()}/x"
    for url, is_transient in [(down, True), (upstream.url.replace(PASSWORD, PASSWORD * 2), False)]:
        result = target.configure(url=url).run()
        assert (result.status, result.is_transient, PASSWORD in result.error) == (
            "failed",
            is_transient,
            False,
        )


def test_chinook_loads_in_three_slices(project, public_data):
    shutil.copy(public_data / "chinook" / "Chinook_Sqlite.sqlite", project.root / "upstream.db")
    project.upstream("create table later as select * from Invoice; delete from Invoice")
    project.configure(**UPSTREAM | {"source_table": "Invoice"}, key="InvoiceId", incremental="InvoiceDate")
    inserted = []
    for low, high in [(1, 140), (141, 280), (281, 412)]:
        project.upstream(f"insert into Invoice select * from later where InvoiceId between {low} and {high}")
        run = json.loads(project.cli("run", "--json").stdout)["sources"]["feed"]
        assert run["read"] - run["inserted"] == run["unchanged"] <= 2
        inserted.append(run["inserted"])
    assert (inserted, sum(project.values("total"))) == ([140, 140, 132], Decimal("2328.60"))
    assert run["watermark"] == max(project.values("invoice_date")).replace(" ", "T")
    assert project.types()["total"] == "decimal(10,2)"


@pytest.mark.parametrize("upstream", ["mysql"], indirect=True)
def test_mysql_floats_padded_integers_and_zoned_times_keep_their_values(upstream, target):
    upstream.sql(
        "create table events (f float, n int(5) zerofill, at timestamp null)",
        "insert into events values (12345.67, 42, '2024-05-04 10:00:00')",  # At +09:00.
    )
    target.configure(columns={"at": {"type": "timestamp", "timezone": "Asia/Tokyo"}}).run()
    assert target.rows() == [(Decimal("12345.67"), 42, "2024-05-04 01:00:00+00:00")]


@pytest.mark.parametrize("option", ["ssl-mode=REQUIRED", "ssl=true", "ssl_ca=none.pem"])
def test_a_wish_for_tls_is_never_dropped(local, option):
    done = local.configure(**UPSTREAM | {"url": f"mysql://etl@127.0.0.1:{free_port()}/a?{option}"}).cli("run")
    assert (done.exit_code, "The MySQL option" in done.output) == (2, True)


def test_a_cursor_with_offsets_and_a_timezone_skips_no_row(local):
    local.upstream("create table events (at); insert into events values ('2025-01-01T10:00:00+01:00')")
    local.configure(
        **UPSTREAM, incremental="at", columns={"at": {"type": "timestamp", "timezone": "Europe/Berlin"}}
    ).run()
    local.upstream("insert into events values ('2025-01-01T10:30:00+01:00')")
    assert counts(local.run()) == {"read": 2, "inserted": 1, "unchanged": 1}


def test_a_new_column_cannot_double_rows_that_have_no_key(project):
    project.upstream("create table events (id integer); insert into events values (1)")
    project.configure(**UPSTREAM, incremental="id").run()
    project.upstream("alter table events add column region text default 'EU'")
    assert "would load twice" in project.run().error
    assert (project.run(full_refresh=True).error, project.rows()) == (None, [(1, "EU")])


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_postgres_database_that_is_not_in_utf_8(local, postgres, encoding):
    postgres.execute(f"create database {encoding} encoding {encoding} template template0")
    with psycopg.connect(url := postgres.url(encoding.lower()), client_encoding="UTF8") as connection:
        connection.execute("""create table events as select 'süß' as "größe" """)
    assert local.configure(type="sql", url=url, source_table="events").run().error is None
    assert local.rows() == [("süß",)]


def test_a_result_that_has_loaded_is_known_whatever_the_chunk_size(upstream, target, monkeypatch):
    upstream.sql("create table events (n integer)", "insert into events values " + ", ".join(["(1)"] * 400))
    assert target.configure(mode="append").run().counts.inserted == 400
    monkeypatch.setattr(limits, "CHUNK_BYTES", 2_000)
    assert target.run().status == "skipped"
