import json

import pytest

from etl_pipeline import load_pipeline
from tests.servers import free_port

SAMPLE = "Order ID;Day;Amount;Status\n" + "".join(
    f"{row};{row % 28 + 1:02}/01/2025;{row},50;{['open', 'paid'][row % 2]}\n" for row in range(1, 100)
)


@pytest.fixture
def add(local):
    local.file.unlink()
    return lambda content, *more, name="feed.csv": local.cli("add", local.put(name, content), *more)


def test_tomorrows_file_loads_under_todays_draft(local, add):
    assert add(SAMPLE).exit_code == 0
    assert "path: in/feed.csv" in local.file.read_text()
    assert local.run().counts.inserted == 99
    local.put("feed.csv", "Order ID;Day;Amount;Status\n1;02/03/2025;-1.200;refunded\n")
    assert local.run().counts.updated == 1
    assert local.sql("select day, amount from stg_feed where order_id = 1") == [("2025-03-02", -1200)]


def test_the_suite_holds_what_the_sample_shows(local, add):
    add(SAMPLE)
    suite = json.loads((local.root / "great_expectations" / "expectations" / "feed.json").read_text())
    assert {"column": "status", "value_set": ["open", "paid"], "mostly": 0.9} in [
        rule["kwargs"] for rule in suite["expectations"]
    ]


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        ("day\n04/05/2025\n", "format=%d/%m/%Y"),
        ("day\n04/05/25\n", "format=%d/%m/%y"),
        ('amount\n"1,234"\n', "decimal_mark=."),
        ("v\né\n".encode("cp1252"), "encoding=cp1252"),
    ],
)
def test_add_asks_for_the_one_setting_that_the_sample_cannot_settle(local, add, content, setting):
    asked = add(content)
    assert (asked.exit_code, local.file.exists()) == (2, False)
    assert f"--set {setting.partition('=')[0]}=" in asked.stderr
    assert add(content, "--set", setting).exit_code == 0
    assert local.run().counts.inserted == 1


def test_odd_headers_stay_text_in_the_draft(local, add):
    add(f'cost $,cost %,"a: b # c\nd: e",null,{"long " * 20},{{{{ x }}}}\n1,2,3,4,5,6\n')
    result = local.run()
    [row] = local.sql("select * from stg_feed")
    values = [value for name, value in zip(local.columns("stg_feed"), row, strict=True) if name[0] != "_"]
    assert (result.all_warnings, values) == ([], [1, 2, 3, 4, 5, 6])
    assert local.sql("select _source_file from stg_feed") == [("in/feed.csv",)]


def test_add_appends_to_a_pipeline_and_overwrites_nothing(local, add):
    add(SAMPLE)
    assert add('[{"a": 1}]', name="more.json").exit_code == 0
    before = local.file.read_text()
    assert add(SAMPLE).exit_code == 2
    assert (list(load_pipeline(local.file).sources), local.file.read_text()) == (["feed", "more"], before)


def test_check_passes_a_sound_pipeline_and_changes_nothing(project):
    project.put("1.csv", "v\n1\n")
    project.put("2.csv", "")
    result = project.configure(expect=[{"type": "expect_column_values_to_be_unique", "column": "v"}]).cli(
        "check"
    )
    assert (result.exit_code, result.stdout) == (0, "feed: ok\n  Warning: in/2.csv: the file is empty.\n")
    assert not (project.root / "var").exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"expect": [{"type": "expect_column_values_to_be_uniq", "column": "v"}]}, "is not an expectation"),
        (
            {"expect": [{"type": "expect_column_values_to_be_unique", "column": "w"}]},
            '"w", which does not exist',
        ),
        ({"key": "v"}, "change the key"),
        ({"columns": {"c": {"type": "integer", "compute": "w + 1"}}}, 'no column "w"'),
        ({"tabel": "x"}, "unknown key"),
    ],
)
def test_check_exits_with_2_for_a_wrong_setting_or_suite(local, settings, words):
    local.load("v\n1\n")
    result = local.configure(**settings).cli("check")
    assert (result.exit_code, words in result.output) == (2, True)


def test_check_tries_the_connection_unless_it_is_offline(local):
    local.target = {"url": f"postgresql://etl@127.0.0.1:{free_port()}/none"}
    assert local.configure().cli("check").exit_code == 1
    assert local.cli("check", "--offline").exit_code == 0


def test_add_does_not_take_counts_for_times(local, add):
    add("response_time,jobs_created,due_date\n35000,41000,45322\n")
    types = [str(column.type) for column in load_pipeline(local.file).source("feed").columns.values()]
    assert types == ["integer", "integer", "timestamp"]


def test_add_says_when_there_is_nothing_to_learn_from(add):
    assert "no rows to learn from" in add("[{}]", name="feed.json").stderr


def test_the_key_is_the_id_named_after_the_source_and_its_rivals_are_noted(local, add):
    add("Customer ID,Order ID,Amount\n7,1,5\n8,2,6\n", name="orders.csv")
    assert "key: [order_id]  # Unique in the sample, like customer_id." in local.file.read_text()
