"""`${NAME}`, and `defaults`."""

import json
from datetime import timedelta

import pytest

from etl_pipeline import load_pipeline
from etl_pipeline.airflow import build_dags
from etl_pipeline.config.variables import expand
from etl_pipeline.model.errors import ConfigError
from tests.project import UPSTREAM


@pytest.fixture(autouse=True)
def stage(monkeypatch):
    monkeypatch.setenv("STAGE", "prod")
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.delenv("UNSET", raising=False)


def fault(project, text):
    project.file.write_text(text)
    with pytest.raises(ConfigError) as caught:
        load_pipeline(project.file)
    return str(caught.value).replace(f"{project.file}, ", "")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("${STAGE}_raw", "prod_raw"),
        ("${STAGE:-dev} ${UNSET:-dev} ${EMPTY:-dev}${UNSET:-}", "prod dev dev"),
        ("$${STAGE} $${UNSET:-x}", "${STAGE} ${UNSET:-x}"),
        ('$${"a": 1}$$ $${red}$$ $${1}$$ ^a${2}', '$${"a": 1}$$ $${red}$$ $${1}$$ ^a${2}'),
    ],
)
def test_what_is_filled_in(text, value):
    assert expand(text) == value


def test_any_value_takes_a_variable(local):
    local.put("prod/1.csv", "id\n1\n7\n")
    rule = {"type": "expect_column_values_to_be_between", "column": "id", "max_value": "${UNSET:-5}"}
    local.configure(path="in/${STAGE}/*.csv", retries="${UNSET:-7}", expect=[rule], lake="lake/${STAGE}")
    assert (local.run().counts.quarantined, local.values("id"), local.job().source.retries) == (1, [1], 7)
    assert list(local.root.glob("lake/prod/processed/feed/*"))


def test_a_variable_that_is_not_set_is_named_with_its_line(local):
    message = fault(local, "sources:\n  a:\n    type: csv\n    path: in/${UNSET}/*.csv\n")
    assert message.startswith("line 4: sources.a.path: A setting uses ${UNSET}, which is not set")


def test_sql_and_patterns_keep_what_is_not_a_variable(local):
    local.upstream("create table events as select 1 as id")
    rule = {"type": "expect_column_values_to_be_in_set", "column": "kept", "value_set": ["${UNSET}"]}
    query = "select '${STAGE}' as filled, '${UNSET}' as kept, '$${STAGE}' as escaped"
    result = local.configure(type="sql", url=UPSTREAM["url"], query=query, expect=[rule]).run()
    assert local.rows() == [("prod", "${UNSET}", "${STAGE}")]
    assert "query holds ${UNSET}, which is not set" in result.warnings[0]


def test_a_secret_is_read_late_and_is_in_no_dag(local, monkeypatch):
    local.target = {"url": "postgresql://etl:${TOKEN}@127.0.0.1/none"}
    api = {"type": "api", "url": "http://127.0.0.1/${TOKEN}", "params": {"key": "${TOKEN}"}}
    sections = {"defaults": {"headers": {"Key": "${TOKEN}"}}, "alerts": {"warning": "json://${TOKEN}"}}
    local.with_sections({"api": api}, transforms=[{"name": "x", "sql": "select '${TOKEN}'"}], **sections)
    load_pipeline(local.file)
    monkeypatch.setenv("TOKEN", "hunter2")
    pipeline = load_pipeline(local.file)
    shown = [dag.doc_md for dag in build_dags(local.file.parent).values()]
    assert "hunter2" not in json.dumps([shown, repr(pipeline), pipeline.model_dump_json()])
    assert pipeline.sql(pipeline.transforms[0]) == "select 'hunter2'"


def test_a_source_takes_the_defaults_that_apply_to_it_and_may_override_them(local):
    defaults = {
        "type": "csv",
        "conn_id": "landing",
        "delimiter": ";",
        "retry_delay": "5m",
        "airflow": {"pool": "a", "queue": "b"},
    }
    others = {"files": {"path": "x.csv", "airflow": {"pool": "c"}}, "rows": UPSTREAM | {"retry_delay": "1m"}}
    sources = load_pipeline(local.with_sections(others, defaults=defaults).file).sources
    assert (sources["files"].delimiter, sources["files"].airflow.of_tasks) == (
        ";",
        {"pool": "c", "queue": "b"},
    )
    assert [sources[name].retry_delay for name in others] == [timedelta(minutes=5), timedelta(minutes=1)]


def test_a_bad_default_is_reported_once_at_its_own_line(local):
    text = "defaults:\n  retires: 2\nsources:\n  a: {type: csv, path: a}\n  b: {type: csv, path: b}\n"
    assert fault(local, text) == 'line 2: defaults.retires: unknown key. Did you mean "retries"?'


def test_a_project_may_ship_only_dags(local):
    rule = {"type": "expect_column_values_to_be_between", "kwargs": {"column": "id", "max_value": 5}}
    local.put_suite("small", [rule])
    (local.root / "great_expectations").rename(local.root / "dags" / "great_expectations")
    (folder := local.root / "dags" / "include" / "sql").mkdir(parents=True)
    (folder / "twice.sql").write_text("select id * 2 as id from t")
    local.with_sections(transforms=[{"name": "twice", "file": "twice"}]).load("id\n1\n7\n", suite="small")
    assert local.sql("select id from twice") == [(2,)]
