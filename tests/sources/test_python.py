"""The user's own code: `type: python`, and `clean`."""

from decimal import Decimal

import pytest

from tests.project import counts
from tests.servers import PASSWORD

IMPORTS = "import sys, polars as pl, pandas as pd, pyarrow as pa\nfrom datetime import *\nfrom decimal import Decimal\n"
ROWS = """[
    {"id": 1, "price": Decimal("0.10"), "at": datetime(2025, 1, 1, 12, tzinfo=UTC), "code": "007", "who": {"name": "Zoë"}},
    {"id": 2, "price": Decimal("12345678901.23"), "at": None, "code": None, "who": {"name": "a\\nb"}},
]"""


def calling(project, body, **settings):
    code = project.put_code(f"{IMPORTS}def feed(window):\n    rows = {ROWS}\n    {body}\n")
    return project.configure(type="python", call=f"{code}:feed", **settings)


@pytest.mark.parametrize(
    "body",
    [
        "yield from rows",
        "return rows",
        "yield rows[:1]; yield []; yield rows[1:]",
        "return pl.DataFrame(rows)",
        "yield pl.DataFrame(rows).lazy()",
        "yield pd.DataFrame(rows).set_index('id')",
        "yield from pa.Table.from_pylist(rows).to_batches(1)",
        "import dlt; return dlt.resource(iter([rows]), name='tickets')",
    ],
)
@pytest.mark.filterwarnings("ignore:::dlt")
def test_dicts_frames_and_a_dlt_resource_give_the_same_table(target, body):
    assert counts(calling(target, body, key="id").run()) == {"read": 2, "inserted": 2}
    assert target.rows("id, price, at, code, who_name") == [
        (1, Decimal("0.1"), "2025-01-01 12:00:00+00:00", "007", "Zoë"),
        (2, Decimal("12345678901.23"), None, None, "a\nb"),
    ]
    assert target.run().status == "skipped"


def test_a_frame_keeps_its_types(local):
    calling(
        local,
        "return pl.DataFrame({'text': ['1'], 'ratio': [0.1 + 0.2], 'tags': [['a']], 'day': [date(2025, 1, 2)]})",
    ).run()
    assert local.types() == {"text": "text", "ratio": "float", "tags": "json", "day": "date"}
    assert local.values("ratio") == [Decimal("0.30000000000000004")]


def test_bytes_stay_text_and_no_value_turns_into_null_but_a_missing_one(local):
    calling(
        local, "yield {'b': bytes([0x12]), 'at': pd.NaT}; yield pl.DataFrame({'l': [[1.5, float('inf')]]})"
    ).run()
    assert local.rows("b, at, l") == [("12", None, None), (None, None, '[1.5,"Infinity"]')]


def test_it_is_given_the_window_and_its_rows_are_treated_as_any_others(project):
    body = "yield from [{'id': 1, 'at': '2025-01-05', 'saw': str(window.start)[:10] + str(window.end)[:10]}, {'id': 'x', 'at': '2025-01-09'}]"
    calling(
        project, body, key="id", columns={"id": "integer"}, incremental={"column": "at", "lookback": "1d"}
    )
    first = project.run()
    assert (counts(first), first.watermark) == ({"read": 2, "inserted": 1, "quarantined": 1}, "2025-01-05")
    second = project.run()
    assert project.values("saw") == ["2025-01-04None"]
    project.undo(second)
    assert project.values("saw") == ["NoneNone"]
    project.backfill("2025-01-02", "2025-01-06")
    assert project.values("saw") == ["2025-01-022025-01-06"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield rows[0]; rows[5]", "raised IndexError: list index out of range\nTraceback"),
        ("yield rows[0]; sys.exit(0)", "raised SystemExit"),
        ("pass", "it must give dicts or frames, and gave NoneType"),
        ("yield (1, 2)", "and gave int"),
        ("yield {'a': object()}", "a record holds a object"),
        (f"raise OSError('https://u:pw@h/a?key=abc and {PASSWORD}')", "OSError: https://***@h/a?*** and ***"),
    ],
)
def test_a_fault_in_it_fails_the_batch_with_its_traceback(local, monkeypatch, body, message):
    monkeypatch.setenv("VENDOR_TOKEN", PASSWORD)
    error = calling(local, body).run().error
    assert message in error and "etl_pipeline" not in error and PASSWORD not in error
    assert not local.has_table()


def test_code_that_cannot_be_imported_fails_check(local):
    done = local.configure(clean="absent.module:f").cli("check", "--offline")
    assert (done.exit_code, "cannot be imported" in done.output) == (2, True)


def cleaning(project, expression, **settings):
    code = project.put_code(f"{IMPORTS}def mend(frame):\n    return {expression}\n")
    return project.configure(clean=f"{code}:mend", **settings)


@pytest.mark.parametrize("ending", ["", ".reverse()", ".to_pandas()", ".lazy()"])
def test_clean_mends_text_before_it_is_typed_and_a_reject_shows_the_original(local, ending):
    mended = "frame.with_columns(pl.col('kg').str.strip_suffix(' kg'))"
    cleaning(local, mended + ending, columns={"kg": "decimal(5,1)"}, key="id")
    local.load("id,kg\n1,2 kg\n2,some kg\n3,4.5 kg\n")
    assert local.rows() == [(1, 2), (3, Decimal("4.5"))]
    [reject] = local.rejects()
    assert (reject["raw"], reject["line"]) == ("2,some kg", 3)
    local.fix(reject["id"], "kg=3 kg")
    local.load("id,kg\n1,9 kg\n")
    assert local.rows("kg", order="id") == [(9,), (3,), (Decimal("4.5"),)]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("frame.head(1)", "was given 2 rows and returned 1"),
        ("frame[[0, 0]]", "lost some rows and doubled others"),
        ("frame.drop('id')", "left out id"),
        ("frame.with_columns(new=1)", "added new"),
        ("None", "must return the frame"),
        ("frame['absent']", "return frame['absent']"),
    ],
)
def test_clean_may_not_lose_or_add_anything(local, expression, message):
    assert message in cleaning(local, expression).refusal("id\n1\n2\n")
    assert not local.has_table()


def test_an_error_in_clean_quotes_no_masked_value(local, monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a long secret")
    error = cleaning(local, "int(frame['email'][0])", columns={"email": {"mask": "hash"}}).refusal(
        "email\nada@example.org\n"
    )
    assert "ValueError" in error and "ada@" not in error
