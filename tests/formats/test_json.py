import gzip
import json
from decimal import Decimal

import pytest

from etl_pipeline.model import limits

RECORDS = [{"id": 1, "name": "Zoë"}, {"name": 'a "b"\n', "id": 2}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture(autouse=True)
def reads_json(request):
    for name in {"local", "project"} & set(request.fixturenames):
        request.getfixturevalue(name).configure(type="json", path="in/*.json")


@pytest.mark.parametrize(
    ("content", "root_key"),
    [
        (json.dumps(RECORDS), None),
        ("\ufeff" + json.dumps(RECORDS, indent=2), None),
        (LINES, None),
        (gzip.compress(LINES.replace("\n", "\r\n").encode(), mtime=0), None),
        (json.dumps({"meta": {"items": []}, "data": {"items": RECORDS}}, indent=1), "data.items"),
        (json.dumps({"odata.value": RECORDS}), "odata.value"),
    ],
)
def test_every_layout_gives_the_same_rows(local, content, root_key):
    local.load(content, root_key=root_key)
    assert local.rows("id, name, _source_line") == [(1, "Zoë", 1), (2, 'a "b"\n', 2)]


def test_objects_are_flattened_one_level_and_numbers_keep_their_digits(new_project):
    project = new_project("postgresql").configure(type="json", path="in/*.json")
    record = '{"n": 12345678901234567890.123, "s": 1.10, "address": {"city": "Rome", "geo": {"lat": 0.10000000000000000001}}, "tags": [1]}'
    project.load(f'[{record}, {{"address": null}}]', columns={"n": "decimal(30,3)", "s": "text"})
    assert project.types() == {
        "n": "decimal(30,3)",
        "s": "text",
        "address_city": "text",
        "address_geo": "json",
        "tags": "json",
    }
    assert project.rows("n, s, address_city, address_geo ->> 'lat'")[0] == (
        Decimal("12345678901234567890.123"),
        "1.10",
        "Rome",
        "0.10000000000000000001",
    )


def test_a_column_declared_as_json_is_kept_whole(local):
    local.load('[{"v": {"a": 1}}, {"v": "text"}]', columns={"v": "json"})
    assert local.rows() == [('{"a": 1}',), ('"text"',)]


def test_a_bad_line_is_quarantined_by_itself(project):
    deep = '{"n":' + "[" * 60 + "]" * 60 + "}"
    lines = [
        '{"n": 1',
        '{"n": 2}',
        "",
        "[3]",
        '{"n": 4, "n": 5}',
        '{"n": false}',
        deep,
        '{"n": 6, "t": "a\\u0000b"}',
        '{"n": NaN}',
    ]
    project.load("\n".join(lines), columns={"n": "integer"})
    assert project.values("n") == [2]
    assert [(each["line"], each["raw"]) for each in project.rejects()] == [
        (line, lines[line - 1]) for line in (1, 4, 5, 6, 7, 8, 9)
    ]
    causes = [
        "not valid JSON",
        "not a JSON object",
        '"n" twice',
        "not an integer",
        "deeper than",
        "NUL",
        "not valid JSON",
    ]
    assert all(cause in message for cause, message in zip(causes, project.messages(), strict=True))


def test_an_empty_string_stays_text_and_does_not_satisfy_required(project):
    project.load('[{"a": "", "b": "x"}, {"a": "x", "b": ""}]', columns={"b": {"required": True}})
    assert (project.rows(), project.codes()) == ([("", "x")], [(2, "MISSING_VALUE")])


def test_a_key_that_first_appears_late_is_never_dropped_unseen(local):
    local.load('{"id": 0}\n')
    late = '{"id": 1}\n' * 100_000 + '{"id": 2, "late": "here"}\n'
    assert '"late"' in local.refusal(late, new_columns="fail")
    local.configure(new_columns="add").run()
    assert local.sql("select _source_line, late from t where late is not null") == [(100_001, "here")]


def test_an_empty_array_is_zero_rows(local):
    local.load(LINES, key="id")
    assert local.load("[ ]").counts.read == 0


@pytest.mark.parametrize(
    ("content", "root_key", "words"),
    [
        (json.dumps({"count": 2, "page": {"items": RECORDS}}), None, "Set root_key: page.items"),
        ('{"data":[\n{"a":1},\n{"a":2}\n]}\n', None, "Set root_key: data"),
        ('{"data": [], "count": 0}', None, "Set root_key: data"),
        (json.dumps({"data": RECORDS}), "rows", 'root_key needs one key "rows" (found: data)'),
        (json.dumps(RECORDS, indent=1)[:-10], None, "line 8, column"),
        ('[{"a": 1} {"a": 2}]', None, "not valid JSON"),
        ("[" * 100_000, None, "deeper than the limit of 50"),
        (json.dumps([{"v": "x" * 2**20}]), None, "over the limit of 1 MiB. Send it as JSON Lines"),
        (json.dumps([{f"k{number}": 1} for number in range(2_000)]), None, "limit of 1,500 columns"),
    ],
    ids=[
        "wrapped",
        "on lines",
        "wrapped and empty",
        "wrong key",
        "cut short",
        "no comma",
        "too deep",
        "too large",
        "too wide",
    ],
)
def test_a_document_that_cannot_load_says_why(local, monkeypatch, content, root_key, words):
    monkeypatch.setattr(limits, "MAX_JSON_DOCUMENT_BYTES", limits.MIB)
    assert words in local.refusal(content, root_key=root_key)


def test_real_numbers_are_not_read_as_thousands_under_a_stated_comma(local):
    local.load('[{"n": 1.234}, {"n": "2.125"}]', columns={"n": {"type": "decimal(9,3)", "decimal_mark": ","}})
    assert local.values("n") == [Decimal("1.234"), 2125]


def test_one_record_with_a_list_in_it_is_not_taken_for_a_wrapper(local):
    local.load(LINES)
    assert local.load('{"id": 3, "items": [{"a": 1}]}\n').counts.inserted == 1


def test_keys_that_differ_in_case_get_a_warning(local):
    assert "several letter cases" in local.load('[{"Name": "a"}, {"name": "b"}]').all_warnings[0]


def test_a_wrapper_that_shares_a_key_with_its_records_is_not_taken_for_one(local):
    local.load(json.dumps(RECORDS))
    assert "Set root_key: data" in local.refusal(json.dumps({"name": "export", "data": RECORDS}))
