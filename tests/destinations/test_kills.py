"""A run gets SIGKILL after its commit, and at each point of its delivery."""

import os
import signal
from pkgutil import resolve_name

import pytest

from tests.copies import DESTINATIONS, rows_in
from tests.destinations.test_publishing import PROCESSES

#: Each dies as it is called: after the commit, as the rows are read, and once the destination has them.
POINTS = [
    "destinations.replica:Replica.publish",
    "steps.spool:Spool.read",
    "ledger.change_sets:ChangeSetLog.set_position",
]
#: And between the writes of a delivery.
OWN_POINTS = {
    "delta": ["deltalake.table:TableMerger.execute"],
    "iceberg": ["pyiceberg.table:Transaction.commit_transaction"],
    "duckdb": ["etl_pipeline.destinations.warehouse:WarehouseTable._insert"],
}


def run_until_killed(project, point, environment):
    os.environ.update(environment)
    owner, _, method = point.rpartition(".")
    setattr(resolve_name(owner), method, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
    project.run()


@pytest.mark.parametrize("kind", DESTINATIONS)
def test_a_kill_doubles_and_loses_nothing(local, kind):
    local.with_sections(destinations={"there": DESTINATIONS[kind]}).load("id,v\n0,0\n", key="id")
    for number, point in enumerate([*(f"etl_pipeline.{each}" for each in POINTS), *OWN_POINTS[kind]], 1):
        local.put(f"more{number}.csv", f"id,v\n0,{number}\n{number},{number}\n")
        process = PROCESSES.Process(target=run_until_killed, args=[local, point, dict(os.environ)])
        process.start()
        process.join()
        assert (process.exitcode, len(local.rows("id"))) == (-signal.SIGKILL, number + 1), point
        assert local.run().error is None
        assert rows_in(local, kind, "id, v") == [(0, number), *((n, n) for n in range(1, number + 1))]
