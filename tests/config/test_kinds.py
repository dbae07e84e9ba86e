"""Which settings each kind of source takes, and the hash of them that ledgers store."""

from typing import get_args

import pytest

from etl_pipeline import ConfigError
from etl_pipeline.config import Source
from etl_pipeline.config.kinds import KINDS
from etl_pipeline.config.loading import parse_pipeline
from tests.project import ROOT

_ANY = "encoding: cp1252, format: '%d/%m/%Y', truncate_times: true, expect: [{type: x}], retries: 1"
_FILES = (
    "conn_id: c, path: 's3://b/{{ ds }}', settle: 5m, marker: m, wait_for: 1h, due: {}, schedule: '@daily', "
    "decrypt: {key: k}, members: m, prepare: 'a:b', after_load: {move_to: d}, decimal_mark: ','"
)
_HEADER = "header_row: 2, totals: skip"
_RECORDS = "records: {starts_with: D}, trailer: {starts_with: T, count: 2}"
_CHILDREN = "key: id, children: {lines: {from: lines}}"

#: Each with the start of its `config_hash`. Ledgers hold these values, so they must never change.
SOURCES = {
    "csv": (f"{_FILES}, {_HEADER}, {_RECORDS}, delimiter: ;, quote: null", "a30dbe286d7587de"),
    "fixed_width": (f"{_FILES}, {_RECORDS}, header: true, columns: {{id: {{at: 2-9}}}}", "a641bb91e9a78f90"),
    "json": (f"{_FILES}, {_CHILDREN}, root_key: data", "a25c3c002f3bbf8c"),
    "excel": (f"{_FILES}, {_HEADER}, sheet: März", "9a9f0db22fb2aaa1"),
    "parquet": (_FILES, "8eb7b4fa360173f8"),
    "sql": ("conn_id: c, source_table: t, key: id, incremental: at", "532c79a95a49066d"),
    "database": (
        "url: 'mysql://h/d', tables: a, exclude: b, table_prefix: p, changes: log, slot: s, "
        "max_log_size: 1GB, overrides: {a: {mode: history}}",
        "c3026a7b68abacdd",
    ),
    "api": (
        f"{_CHILDREN}, conn_id: c, url: /a, root_key: data, decimal_mark: ',', method: POST, body: {{a: 0.5}}, "
        "auth: {type: oauth2}, headers: {a: b}, params: {a: 1}, paging: {type: page}, timeout: 5s, "
        "rate_limit: 1/s, concurrency: 2, circuit_breaker: null",
        "02abe7652abb3005",
    ),
    "python": (f"{_CHILDREN}, call: 'a:b', decimal_mark: ','", "c5dec0fdf0f7e764"),
    "surrealdb": (f"{_CHILDREN}, url: 'ws://h', query: q, namespace: n, database: d", "289099a7963a833c"),
}


def read(settings):
    return parse_pipeline(f"sources: {{feed: {{{settings}}}}}", ROOT / "shop.yaml")


def test_every_type_has_a_kind_whose_settings_a_source_has():
    assert tuple(KINDS) == get_args(Source.model_fields["type"].annotation)
    assert all(issubclass(Source, kind) for kind in KINDS.values())


@pytest.mark.parametrize("kind", SOURCES)
def test_the_hash_of_a_sources_settings_is_the_one_that_ledgers_hold(kind):
    settings, stored = SOURCES[kind]
    pipeline = read(f"type: {kind}, {settings}, {_ANY}")
    assert pipeline.config_hash(pipeline.sources["feed"])[:16] == stored


@pytest.mark.parametrize(
    ("kind", "more", "words"),
    [
        ("parquet", "sheet: a", "feed.sheet: applies to excel, but the type here is parquet"),
        ("json", "totals: skip", "feed.totals: applies to csv or excel, but"),
        ("python", "conn_id: c", "feed.conn_id: applies to csv, fixed_width, json, excel, parquet, sql,"),
        ("sql", "decimal_mark: ','", "feed.decimal_mark: applies to csv"),
        ("excel", "header: false", "feed.header_row: cannot go with header: false"),
        ("database", "conn_id: c", "feed: a database source needs either url or conn_id"),
    ],
)
def test_a_kind_refuses_the_settings_of_others_and_runs_the_checks_that_it_inherits(kind, more, words):
    with pytest.raises(ConfigError, match=words):
        read(f"type: {kind}, {SOURCES[kind][0]}, {more}")
