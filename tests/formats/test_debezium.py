"""Debezium's change events, as a file sink writes them."""

import json
from base64 import b64encode
from decimal import Decimal

import pytest

from tests.project import counts

SETTINGS = {
    "type": "json",
    "path": "in/*.jsonl",
    "envelope": "debezium",
    "key": "id",
    "deletes": {"action": "hard"},
}


def encoded(whole):
    return b64encode(whole.to_bytes(whole.bit_length() // 8 + 1, signed=True)).decode()


def event(op, row, /, at=1, fields=None, **source):
    images = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    payload = images | {"source": {"table": "t", "ts_ms": 5} | (source or {"lsn": at}), "op": op, "ts_ms": 7}
    if not fields:
        return payload
    described = [{"field": "id", "type": "int32"}, *({"field": name} | each for name, each in fields.items())]
    return {
        "schema": {
            "type": "struct",
            "fields": [{"field": each, "type": "struct", "fields": described} for each in images],
        },
        "payload": payload,
    }


def lines(*events):
    return "".join(json.dumps(each) + "\n" for each in events)


def test_events_apply_in_the_order_of_the_log_whatever_the_order_of_their_files(project):
    late = lines(
        event("u", {"id": 1, "v": "new"}, 100),
        event("d", {"id": 2, "v": None}, 101),
        None,
        {"schema": None, "payload": None},
    )
    result = project.load(late, **SETTINGS)
    assert (counts(result), result.passed_over) == ({"read": 2, "inserted": 1, "deleted": 1}, 2)
    early = lines(
        *(event("r", {"id": key, "v": "old"}, 9) for key in (1, 2, 3)), event("c", {"id": 4, "v": "made"}, 20)
    )
    assert counts(project.load(early)) == {"read": 4, "inserted": 2, "superseded": 2}
    assert project.rows("id, v", "id") == [(1, "new"), (3, "old"), (4, "made")]
    assert (project.load("null\n").passed_over, project.cli("verify").exit_code) == (1, 0)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"file": "bin.000009", "pos": 900, "row": 0}, {"file": "bin.000010", "pos": 4, "row": 0}),
        ({"file": "bin.000009", "pos": 9, "row": 9}, {"file": "bin.000009", "pos": 9, "row": 10}),
        ({"lsn": 50, "sequence": '[null,"50"]'}, {"lsn": 40, "sequence": '["60","40"]'}),
        (
            {"commit_lsn": "00000027:00000758:0005", "change_lsn": None},
            {"commit_lsn": "00000027:00000a58:0001", "change_lsn": "00000027:00000a58:0001"},
        ),
        ({"scn": "99"}, {"scn": "100"}),
        ({"ts_ms": 99}, {"ts_ms": 100}),
    ],
)
def test_each_connector_has_its_own_place_in_the_log(local, earlier, later):
    local.load(
        lines(event("u", {"id": 1, "v": "new"}, **later), event("u", {"id": 1, "v": "old"}, **earlier)),
        **SETTINGS,
    )
    assert local.values("v") == ["new"]


def test_a_schema_gives_the_types_and_their_encodings(new_project):
    def logical(name, base="int64", **parameters):
        return {"type": base, "name": name, "parameters": parameters}

    decimal = logical(
        "org.apache.kafka.connect.data.Decimal", "bytes", scale="2", **{"connect.decimal.precision": "38"}
    )
    columns = {
        "small": (decimal, encoded(-5), "-0.05"),
        "large": (decimal, encoded(10**37 + 1), f"{10**35}.01"),
        "free": (
            logical("io.debezium.data.VariableScaleDecimal", "struct"),
            {"scale": 3, "value": encoded(128)},
            Decimal("0.128"),
        ),
        "day": (logical("io.debezium.time.Date", "int32"), -1, "1969-12-31"),
        "milli": (logical("io.debezium.time.Timestamp"), -1, "1969-12-31 23:59:59.999+00"),
        "micro": (
            logical("io.debezium.time.MicroTimestamp"),
            1529507596945104,
            "2018-06-20 15:13:16.945104+00",
        ),
        "nano": (logical("io.debezium.time.NanoTimestamp"), 1529507596000000000, "2018-06-20 15:13:16+00"),
        "never": (logical("io.debezium.time.MicroTimestamp"), 9223372036825200000, "infinity"),
        "zoned": (
            logical("io.debezium.time.ZonedTimestamp", "string"),
            "2018-06-20T15:13:16+02:00",
            "2018-06-20 13:13:16+00",
        ),
        "clock": (logical("io.debezium.time.MicroTime"), 3_723_500_000, "01:02:03.5"),
        "doc": (logical("io.debezium.data.Json", "string"), '{"a":1}', '{"a": 1}'),
        "code": ({"type": "string"}, "007", "007"),
    }
    fields = {name: each[0] for name, each in columns.items()}
    rows = [{"id": 1} | {name: each[1] for name, each in columns.items()}, {"id": 2} | dict.fromkeys(columns)]
    project = new_project("postgresql")
    assert (
        project.load(lines(*(event("c", each, fields=fields) for each in rows)), **SETTINGS).counts.inserted
        == 2
    )
    full, empty = project.rows(", ".join(name + "::text" * (name != "free") for name in columns), "id")
    assert (full, set(empty)) == (tuple(each[2] for each in columns.values()), {None})


@pytest.mark.parametrize("amount", [encoded(1234), "12.34", 12.34])
@pytest.mark.parametrize("moment", [1_700_000_000_000, 1_700_000_000_000_000, "2023-11-14T22:13:20Z"])
def test_with_no_schema_the_declared_types_say_how_to_decode(local, amount, moment):
    columns = {"amount": "decimal(10,2)", "day": "date", "at": "timestamp", "doc": "json"}
    local.load(
        lines(event("c", {"id": 1, "amount": amount, "day": 19_000, "at": moment, "doc": '{"a":1}'})),
        **SETTINGS,
        columns=columns,
    )
    assert local.rows(", ".join(columns)) == [
        (Decimal("12.34"), "2022-01-08", "2023-11-14 22:13:20+00:00", '{"a":1}')
    ]


def test_a_time_whose_unit_is_unclear_asks_for_its_format(local):
    content = lines(event("c", {"id": 1, "at": 86_400_000_000_000}))
    assert "epoch_microseconds" in local.refusal(content, **SETTINGS, columns={"at": "timestamp"})
    local.configure(columns={"at": {"type": "timestamp", "format": "epoch_microseconds"}}).run()
    assert local.values("at") == ["1972-09-27 00:00:00+00:00"]


def test_a_value_that_was_left_out_stays_and_a_delete_is_soft_by_default(project):
    settings = SETTINGS | {"deletes": None}
    project.load(lines(event("c", {"id": 1, "body": "long", "n": 1})), **settings)
    project.load(lines(event("u", {"id": 1, "body": "__debezium_unavailable_value", "n": 2}, 2)))
    project.load(lines(event("d", {"id": 1}, 3)))
    assert project.rows("body, n, cast(_deleted_at is not null as int)") == [("long", 2, 1)]


def test_a_line_that_is_no_event_is_a_reject(local):
    local.load(lines(event("c", {"id": 1}), {"id": 2}, {"op": "m"}) + "{broken\n", **SETTINGS)
    assert (local.values("id"), local.codes()) == ([1], [(2, "MALFORMED_ROW"), (4, "MALFORMED_ROW")])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (event("t", None), "line 2: the table was truncated"),
        (event("c", {"id": 2}, table="u"), "several tables: t, u"),
    ],
)
def test_what_would_give_a_wrong_table_fails_the_file(local, other, message):
    assert message in local.refusal(lines(event("c", {"id": 1}), other), **SETTINGS)


@pytest.mark.parametrize("unit", [1, 1000])
def test_the_last_day_of_9999_does_not_change_the_unit(local, unit):
    moments = [1_700_000_000_000 * unit, 253_402_214_400_000 * unit]
    content = lines(*(event("c", {"id": n, "at": at}) for n, at in enumerate(moments)))
    local.load(content, **SETTINGS, columns={"at": "timestamp"})
    assert [each[:10] for each in local.values("at")] == ["2023-11-14", "9999-12-31"]
    mixed = lines(event("c", {"id": 1, "at": moments[0]}), event("c", {"id": 2, "at": moments[0] * 100}))
    assert "epoch_microseconds" in local.refusal(mixed)


def test_snapshots_have_their_place_among_the_changes(local):
    read, open_meanwhile = {"lsn": 500, "sequence": '[null,"500"]'}, {"lsn": 450, "sequence": '[null,"450"]'}
    local.load(
        lines(event("r", {"id": 1, "v": "a"}, **read), event("u", {"id": 1, "v": "b"}, **open_meanwhile)),
        **SETTINGS,
    )
    assert local.values("v") == ["b"]
    local.load(lines(event("r", {"id": 1, "v": "c"}, lsn=None, sequence='["600","700"]')))
    assert local.values("v") == ["c"]


def test_a_value_that_was_left_out_is_verified_by_the_event_that_had_it(project):
    marker = "__debezium_unavailable_value"
    project.load(lines(event("c", {"id": 1, "body": "long", "ns": [1]})), **SETTINGS)
    project.load(lines(event("u", {"id": 1, "body": marker, "ns": list(marker.encode())}, 2)))
    project.sql("update t set body = 'by hand'")
    assert project.json("verify", "--repair")["sources"]["feed"]["different"] == 1
    assert project.rows("body, cast(ns as text)") == [("long", "[1]")]


def test_a_broken_event_is_fixed_by_the_whole_event(local):
    whole = lines(event("c", {"id": 2, "v": "b"}, 2))
    local.load(lines(event("c", {"id": 1, "v": "a"})) + whole[:30] + "\n", **SETTINGS)
    local.fix(local.rejects()[0]["id"], "--raw", whole)
    assert local.values("v") == ["a", "b"]
