"""No value is changed on its way in, unless a setting asks for it."""

import json
from decimal import Decimal

import pytest


@pytest.mark.parametrize(
    ("suffix", "stored"),
    [("Z", "12:00"), (" UTC", "12:00"), ("+02:00", "10:00"), ("-0130", "13:30"), ("", "03:00")],
)
def test_an_offset_that_a_format_spells_out_beats_the_timezone(local, suffix, stored):
    at = {"type": "timestamp", "format": f"%d.%m.%Y %H:%M:%S{suffix}", "timezone": "Asia/Tokyo"}
    local.load(f"at\n31.01.2025 12:00:00{suffix}\n", columns={"at": at})
    assert local.values("at") == [f"2025-01-31 {stored}:00+00:00"]


@pytest.mark.parametrize("at", ["timestamp", {"type": "timestamp", "format": "%Y-%m-%dT%H:%M:%S.%f%z"}])
def test_a_time_is_cut_to_microseconds_on_request(project, at):
    time = "2025-01-31T12:00:00.1234567+01:00"
    project.load(f"at,note\n{time},{time}\n", columns={"at": at, "note": "text"})
    assert "set truncate_times: true" in project.messages()[0]
    project.configure(truncate_times=True).replay()
    assert project.rows() == [("2025-01-31 11:00:00.123456+00:00", time)]


def test_times_that_are_cut_are_inferred_as_times(local):
    local.load("at\n2025-01-31 12:00:00.9999999\n", truncate_times=True)
    assert (local.types(), local.values("at")) == ({"at": "timestamp"}, ["2025-01-31 12:00:00.999999+00:00"])


def test_a_sign_before_a_currency_is_part_of_the_number(local):
    local.load('amount,phone\n- $220.00,+4930123\n"+ $1,000.50",+4930124\n')
    assert local.rows() == [(-220, "+4930123"), (Decimal("1000.5"), "+4930124")]


@pytest.mark.parametrize(
    ("trim", "rows", "warns"), [({}, 1, True), ({"trim": True}, 1, False), ({"trim": False}, 2, False)]
)
def test_keys_that_an_unasked_trim_joins_get_a_warning(local, trim, rows, warns):
    settings = {
        "type": "json",
        "path": "in/*.json",
        "key": "id",
        "cleaning": {"null_synonyms": ["N/A"]} | trim,
    }
    result = local.load(json.dumps([{"id": "A"}, {"id": "A "}]), **settings)
    assert (len(local.rows()), "Set cleaning.trim" in str(result.all_warnings)) == (rows, warns)


def test_a_nested_key_and_a_flat_one_share_no_column_in_silence(local):
    local.load('[{"user": {"id": 1}}]', type="json", path="in/*.json")
    assert 'the column of "user.id"' in local.load('[{"user_id": 2}]').all_warnings[0]
    local.configure(columns={"user_id": {"from": "user.id"}, "own_id": {"from": "user_id"}}).run(
        full_refresh=True
    )
    assert local.rows() == [(1, None), (None, 2)]


@pytest.mark.parametrize(("header", "warnings"), [("Cost €", 1), ("cost ($)", 0)])
def test_another_unit_in_a_header_gets_a_warning(local, header, warnings):
    local.load("Cost $\n1\n")
    assert len(local.load(f"{header}\n2\n").all_warnings) == warnings


def test_a_withdrawn_currency_keeps_its_minor_unit(local):
    local.load("amount,currency\n1.50,HRK\n2.25,BGN\n300,ITL\n", columns={"amount": "minor_units"})
    assert local.values("amount") == [150, 225, 300]


def test_a_case_rule_finds_its_column_as_other_settings_do(local):
    local.load(
        "Post Code\nab1\n", cleaning={"text_standardization": [{"column": "postcode", "case": "upper"}]}
    )
    assert local.values("post_code") == ["AB1"]


@pytest.mark.parametrize(
    ("value", "filled", "words"),
    [("7", 1_100, "line 2 is too big"), ("x" * 20, 600, "too big"), ("7", 900, None)],
)
def test_a_row_too_wide_for_postgres_gets_the_limit(new_project, value, filled, words):
    project, names = new_project("postgresql"), [f"c{number}" for number in range(1_100)]
    content = ",".join(names) + "\n" + ",".join([value] * filled + [""] * (1_100 - filled)) + "\n"
    error = project.try_load(
        content, columns=dict.fromkeys(names, "integer" if value == "7" else "text")
    ).error
    assert (words in error and "8,160 bytes" in error) if words else error is None


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("id,day\n1,45802\n2,45803\n", "format: spreadsheet_serial"),
        ("id,amount\n1,\uff11\uff12\uff0e\uff15\n2,\uff17\n", "only in the digits 0 to 9"),
    ],
)
def test_a_column_that_is_not_read_as_what_it_may_be_gets_a_warning(local, content, advice):
    assert advice in local.load(content).all_warnings[0]


def test_an_integer_that_a_spreadsheet_may_have_rounded_gives_a_warning(local):
    assert local.load("n\n4006381333931\n1E+3\n", columns={"n": "integer"}).all_warnings == []
    assert "n has values written like" in local.load("n\n4.00638E+12\n").all_warnings[0]
