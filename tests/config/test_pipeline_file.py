from datetime import timedelta

import pytest

from etl_pipeline import ConfigError, load_pipeline

SOURCE = "sources:\n  orders:\n    type: csv\n    path: orders.csv\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "shop.yaml").write_text(text)
        return load_pipeline(tmp_path / "shop.yaml")

    return read


def test_a_short_file_gets_the_defaults(read, tmp_path):
    pipeline = read(SOURCE)
    source = pipeline.source("orders")
    assert (pipeline.name, source.table, source.mode) == ("shop", "stg_orders", "replace")
    assert (source.task_timeout, source.run_timeout) == (timedelta(minutes=30), timedelta(hours=4))
    assert pipeline.sqlite_file == tmp_path / "var" / "warehouse.db"


@pytest.mark.parametrize(
    ("text", "mode"),
    [(SOURCE + "    key: id\n", "upsert"), (SOURCE.replace("orders.csv", "in/*.csv"), "append")],
)
def test_the_mode_follows_from_the_key_and_the_path(read, text, mode):
    assert read(text).source("orders").mode == mode


def test_paths_start_at_the_folder_that_holds_dags(local):
    assert load_pipeline(local.file).root == local.root


@pytest.mark.parametrize(
    ("schedule", "word"),
    [
        ("0 2 * * *", "daily"),
        ("@hourly", "hourly"),
        ("*/15 * * * *", "every-15m"),
        ("0 6 * * MON", "weekly"),
        ("0 6,18 * * *", "scheduled"),
    ],
)
def test_the_dag_id_names_the_frequency(read, schedule, word):
    pipeline = read(f'target: {{conn_id: dwh}}\n{SOURCE}    schedule: "{schedule}"\n')
    assert pipeline.dag_id(pipeline.source("orders")) == f"etl-orders-dwh-{word}"


def test_yaml_keeps_what_people_mean(read):
    source = read(
        SOURCE
        + "    columns:\n      price: {type: decimal(18,2), required: true}\n      on: text\n      2024: integer\n"
        "    expect:\n      - {type: x, value_set: [NO, SE, 0042, 12:30, 2024-01-31, 7]}\n"
    ).source("orders")
    assert list(source.columns) == ["price", "on", "2024"]
    assert (str(source.columns["price"].type), source.columns["price"].required) == ("decimal(18,2)", True)
    assert source.expect[0]["value_set"] == ["NO", "SE", "0042", "12:30", "2024-01-31", 7]


def test_anchors_share_settings(read):
    pipeline = read("sources:\n  a: &base {type: csv, path: a.csv, key: id}\n  b: {<<: *base, path: b.csv}\n")
    assert (pipeline.source("b").path, pipeline.source("b").key) == ("b.csv", ("id",))


def test_a_key_may_be_given_by_its_header(read):
    source = read(SOURCE + "    key: [Order No]\n    columns: {id: {from: OrderNo}}\n").source("orders")
    assert source.key == ("id",)


@pytest.mark.parametrize(
    ("more", "line", "words"),
    [
        ("    shedule: daily\n", 5, 'unknown key. Did you mean "schedule"?'),
        ("    columns:\n      a: text\n      b: {typ: text}\n", 7, 'Did you mean "type"?'),
        ("    columns:\n      a: intger\n", 6, 'Did you mean "integer"?'),
        ("    columns:\n      a: decimal(50,2)\n", 6, "p is 1 to 38"),
        ("    columns:\n      a: {type: text, format: '%Y-%m-%d'}\n", 6, "needs type: date"),
        ("    columns:\n      a: {type: date, format: DD/MM/YYYY}\n", 6, "must give a year, month and day"),
        ("    columns:\n      a: {type: timestamp, timezone: Mars}\n", 6, "not a time zone"),
        ("    columns:\n      a: {type: integer, compute: 'open(b)'}\n", 6, "cannot read"),
        ("    columns:\n      a: {type: integer, compute: round(b, 2)}\n", 6, "put quotes around"),
        ("    mode: upsert\n", 5, "needs a key"),
        ("    mode: append\n    key: id\n", 6, "append keeps every row"),
        ("    mode: merge\n", 5, "'upsert', 'insert', 'history', 'append' or 'replace'"),
        ("    schedule: every day\n", 5, "not a schedule"),
        ("    task_timeout: 30\n", 5, "such as 30m"),
        ("    table: 'a; drop table b'\n", 5, "letters, digits and underscores"),
        ("    table: pipeline_runs\n", 5, "reserved"),
        ("    encoding: klingon\n", 5, "not an encoding"),
        ("    suite: orders\n", 5, "orders.json"),
        ("    path: again.csv\n", 5, '"path" is given twice'),
        ("  more: {type: csv, path: b.csv, table: stg_orders}\n", 5, "taken by the source orders"),
        ("  more: {type: csv, path: b.csv, dag_id: etl-orders-sqlite-manual}\n", 5, "taken by the source"),
        ("  more: {type: csv, path: 'ftp://landing/*.csv'}\n", 5, "on disk, or s3://"),
        ("  more: {type: csv, path: 'sftp://host/*.csv'}\n", 5, "needs conn_id"),
        ("  more: {type: csv, path: '{{ prev_ds }}.csv'}\n", 5, "is not understood"),
        ("  more: {type: sql, url: 'sqlite:///a.db', table: a}\n", 5, "either query or source_table"),
        ("  more: {type: api, url: 'http://a', paging: {type: cursor}}\n", 5, "needs next"),
        ("  more: {type: sql, conn_id: a, query: 'select {{ ds }}'}\n", 5, "is not a template"),
        ("deduplication: {order: {method: distinct}}\n", 5, 'Did you mean "orders"'),
        ("    key: id\ndeduplication: {orders: {method: window, partition_by: no}}\n", 6, "another key"),
        ("cleaning: {null_synonyms: [NULL]}\n", 5, "put quotes around"),
        ("transforms: [{name: stg_orders, sql: select 1}]\n", 5, "taken by the source orders"),
        ("transforms: [{name: a, file: a}]\n", 5, "a.sql"),
        ("load: {tables: [{name: order}]}\n", 5, "no transform or source makes"),
        ("load: {tables: [{name: stg_orders, not_null: a}]}\n", 5, "use required"),
        ("    deletes: {absent: true}\n", 5, "needs a key"),
        ("    gates: {max_delete_rate: 0.5}\n", 5, "such as 5%"),
        ("    key: id\n    columns: {id: {mask: last4}}\n", 6, "allows only hash"),
        ("    columns: {id: {references: orders}}\n", 5, "customers.id"),
        ("    columns: {id: {mask: hash}, up: {references: orders.id}}\n", 5, "the same mask"),
        (
            "    columns: {a: {references: b.id}}\n  b: {type: csv, path: b, columns: {a: {references: orders.id}}}\n",
            2,
            "in a circle",
        ),
        ("    wait_for: 1h\n", 5, "needs a date in path"),
        ("    query: select 1\n", 5, "applies to sql"),
        ("    incremental: at\n    mode: replace\n", 5, "cannot go with replace"),
        ("  more: {type: csv}\n", 5, "more.path: this setting is required"),
        ("target: {type: postgresql}\n", 5, "conn_id or url"),
        ("   key: [a\n", 5, "not valid YAML"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_fix(read, more, line, words):
    with pytest.raises(ConfigError) as error:
        read(SOURCE + more)
    assert f"shop.yaml, line {line}: " in str(error.value)
    assert words in str(error.value)


@pytest.mark.parametrize("text", ["", "just words", "- a\n- b", "sources:", "sources: {}", "sources: {a: }"])
def test_a_file_with_no_sources_is_an_error(read, text):
    with pytest.raises(ConfigError, match=r"shop\.yaml, line 1"):
        read(text)


@pytest.mark.parametrize(
    "line",
    ['target: {url: "postgresql://u:hunter2@h/d", typo: 1}', "target: {url: postgresql://u:hunter2@h/d"],
)
def test_an_error_never_quotes_a_password(read, line):
    with pytest.raises(ConfigError) as error:
        read(f"{line}\n{SOURCE}")
    assert "hunter2" not in str(error.value)


def test_a_deployment_supplies_the_sections_that_a_file_lacks(local, monkeypatch):
    monkeypatch.setenv(
        "ETL_PIPELINE_DEFAULTS", "{target: {conn_id: warehouse}, storage: {work: 's3://b/work'}}"
    )
    pipeline = load_pipeline(local.file)  # It has a target of its own.
    assert (pipeline.target.type, pipeline.storage.work) == ("sqlite", "s3://b/work")
    monkeypatch.setenv("ETL_PIPELINE_DEFAULTS", "storage: {wrok: x}")
    with pytest.raises(ConfigError, match=r'ETL_PIPELINE_DEFAULTS, line 1: storage.*"work"'):
        load_pipeline(local.file)


def test_json_is_refused_as_a_key(local):
    with pytest.raises(ConfigError, match="a key must be text"):
        load_pipeline(local.configure(key="id", columns={"id": "json"}).file)
