"""SurrealDB, on its embedded engine."""

from decimal import Decimal

import pytest
from surrealdb import Surreal

from tests.project import counts
from tests.servers import PASSWORD, free_port

PEOPLE = {
    "type": "surrealdb",
    "url": "surrealkv://db",
    "namespace": "n",
    "database": "d",
    "query": "select * from person;",
}


def change(project, script):
    with Surreal(f"surrealkv://{project.root}/db") as database:
        database.use("n", "d")
        assert all(each["status"] == "OK" for each in database.query_raw(script)["result"])


def test_a_query_loads_from_its_mark_on(project):
    change(
        project,
        "create person:1 set at = d'2025-01-01', owes = 1.10dec, boss = person:2, home = {city: 'Köln'}",
    )
    change(project, "create person:`1` set at = d'2025-01-02', owes = 2dec, wait = 1s, tags = [person:1]")
    project.configure(**PEOPLE, key="id", incremental="at", columns={"owes": "decimal(9,2)"}).run()
    assert project.rows("id, owes, boss, home_city, wait", order="at") == [
        ("person:1", Decimal("1.1"), "person:2", "Köln", None),
        ("person:⟨1⟩", 2, None, None, "1000000000ns"),
    ]
    change(
        project,
        "create person:3 set at = '2025-01-03T00:00:00Z'; create person:4 set at = d'2025-01-04', owes = 'x'",
    )
    result = project.run()
    assert counts(result) == {"read": 3, "inserted": 1, "unchanged": 1, "quarantined": 1}
    assert result.watermark == "2025-01-03T00:00:00+00:00"
    assert counts(project.backfill("2025-01-01", "2025-01-02")) == {"read": 1, "unchanged": 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"query": "selec x"}, "refused the query"),
        ({"query": "select value name from person"}, "without VALUE"),
        ({"url": "surrealkv://absent"}, "There is no SurrealDB database"),
        ({"url": f"ws://root:{PASSWORD}@127.0.0.1:{free_port()}"}, "cannot be reached"),
    ],
    ids=["syntax", "values", "folder", "server"],
)
def test_a_failure_is_named(local, settings, message):
    change(local, "create person:1 set name = 'a'")
    error = local.configure(**PEOPLE | settings).run().error
    assert message in error and PASSWORD not in error


def test_a_database_that_is_not_there_gets_a_warning(local):
    change(local, "create person:1")
    assert "Check namespace, database" in local.configure(**PEOPLE | {"database": "x"}).run().warnings[0]
