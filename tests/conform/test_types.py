from decimal import Decimal

import pytest

REJECT = object()


def column(*values):
    return "id,v\n" + "".join(f'{row},"{value}"\n' for row, value in enumerate(values))


@pytest.mark.parametrize(
    ("declared", "cases"),
    [
        (
            "integer",
            {
                "9007199254740993": 9007199254740993,
                "": None,
                "17850.0": 17850,
                "+7": 7,
                "1e3": 1000,
                "1.5": REJECT,
                "four": REJECT,
                "9" * 19: REJECT,
                "١٢": REJECT,
            },
        ),
        (
            "decimal(6,2)",
            {
                "1.00": 1,
                "1.500": Decimal("1.5"),
                "-.5": Decimal("-0.5"),
                "1.5e-1": Decimal("0.15"),
                "1.005": REJECT,
                "1e-3": REJECT,
                "10000": REJECT,
                "NaN": REJECT,
            },
        ),
        (
            "float",
            {
                "0.1": Decimal("0.1"),
                "1e300": Decimal("1e300"),
                "1e999": REJECT,
                "1e-999": REJECT,
                "inf": REJECT,
            },
        ),
        ("boolean", {"TRUE": True, "no": False, "1": True, "maybe": REJECT}),
        (
            "date",
            {
                "2024-02-29": "2024-02-29",
                "2024-03-01 00:00:00": "2024-03-01",
                "2025-02-29": REJECT,
                "26-01-05": REJECT,
                "2024-03-01 10:00": REJECT,
                "0000-01-01": REJECT,
            },
        ),
        (
            "timestamp",
            {
                "2024-01-01T12:00:00+02:00": "2024-01-01 10:00:00+00:00",
                "2024-01-01 12:00:00.25": "2024-01-01 12:00:00.250000+00:00",
                "2024-01-01T12:00-0530": "2024-01-01 17:30:00+00:00",
                "2024-01-01": "2024-01-01 00:00:00+00:00",
                "2024-01-01T12:00:00.1234567Z": REJECT,
                "2024-01-01T23:59:60Z": REJECT,
                "2024-01-01T25:00:00Z": REJECT,
            },
        ),
        ("text", {"NA": "NA", "null": "null", "007": "007", "": None}),
    ],
)
def test_a_value_fits_exactly_or_is_a_reject(project, declared, cases):
    project.load(column(*cases), columns={"v": declared})
    assert project.values("v") == [value for value in cases.values() if value is not REJECT]
    lines = [line for line, value in enumerate(cases.values(), 2) if value is REJECT]
    assert project.codes() == [(line, "BAD_TYPE") for line in lines]


def test_json_must_parse(project):
    project.load('id,v\n1,"{""a"": [1, 2]}"\n2,{oops\n3,"""\\u0000"""\n', columns={"v": "json"})
    assert project.rows("cast(v as text)") == [('{"a": [1, 2]}',)]
    assert project.codes() == [(3, "BAD_TYPE"), (4, "BAD_TYPE")]


def test_a_decimal_too_long_for_sqlite_is_a_reject_there(project):
    project.load(column("1234567890123456.78", "1000000000000000.00"), columns={"v": "decimal(18,2)"})
    if project.url:
        assert project.values("v") == [Decimal("1234567890123456.78"), 10**15]
    else:
        assert project.values("v") == [10**15]
        assert "SQLite" in project.messages()[0]


def test_decimals_divide_as_numbers_in_users_sql(project):
    project.load(column("5.00"), columns={"v": "decimal(18,2)"})
    assert project.sql("select v / 2 from t") == [(Decimal("2.5"),)]


def test_local_times_go_to_utc_unless_the_clocks_changed(local):
    times = column("01/07/2025 12:00", "30/03/2025 01:30", "26/10/2025 01:30", "01/07/25 12:00")
    local.load(
        times, columns={"v": {"type": "timestamp", "format": "%d/%m/%Y %H:%M", "timezone": "Europe/London"}}
    )
    assert local.values("v") == ["2025-07-01 11:00:00+00:00"]
    assert ["skips or repeats" in message for message in local.messages()] == [True, True, False]


def test_a_reject_has_all_its_reasons_and_a_bad_value_is_not_also_missing(project):
    required = {"type": "integer", "required": True}
    project.load("a,b,c\nx,,1.5\n", columns={"a": required, "b": required, "c": "integer"})
    [reject] = project.rejects()
    reasons = [(reason["code"], reason["column"]) for reason in reject["reasons"]]
    assert reasons == [("BAD_TYPE", "a"), ("MISSING_VALUE", "b"), ("BAD_TYPE", "c")]
    assert project.sql("select fields from pipeline_rejects") == [('{"a":"x","b":null,"c":"1.5"}',)]


@pytest.mark.parametrize(
    ("values", "inferred"),
    [
        (["1", "-2", ""], "integer"),
        (["1.5", "2"], "decimal(38,6)"),
        (["0.30000000000000004", "1"], "float"),
        (["true", "FALSE"], "boolean"),
        (["2024-01-31"], "date"),
        (["2024-01-31", "2024-01-31 10:00:00"], "timestamp"),
        (["0042", "42"], "text"),
        (["+4412345", "+3112345"], "text"),
        (["1", "2", "x"], "text"),
        (["9" * 30], "text"),
        (["192.168.100.200"], "text"),
        (["356,064", "840"], "text"),
        (["1e5", "2e3"], "text"),
        (["0.12345678901234567890123"], "text"),
        (["yes", "no"], "text"),
        ([""], "text"),
    ],
)
def test_an_undeclared_column_gets_a_type_only_if_every_value_fits(local, values, inferred):
    assert local.load(column(*values)).counts.inserted == len(values)
    assert local.types()["v"] == inferred


def test_a_mostly_numeric_column_is_text_with_a_warning(local):
    [warning] = local.load(column("1", "2", "n/a")).all_warnings
    assert "2 of its 3 values look like numbers. Declare columns.v" in warning


def test_an_inferred_type_is_pinned_and_never_merges_007_with_7(project):
    project.load(column("7"), key="v")
    project.load(column("007", "8", "x"))
    assert project.values("v") == [7, 8]
    assert all("Declare columns.v" in message for message in project.messages())
    assert project.codes() == [(2, "BAD_TYPE"), (4, "BAD_TYPE")]


@pytest.mark.parametrize("columns", [{}, {"code": "text"}])
@pytest.mark.parametrize("codes", [["0042", "42"], ["250.10", "250.1"]])
def test_keys_that_differ_as_text_stay_apart(project, columns, codes):
    project.load("\n".join(["code", *codes]), key="code", columns=columns)
    assert project.values("code") == codes
