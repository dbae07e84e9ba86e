"""A database's run for Airflow's tasks, with a work area between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from etl_pipeline.config.secret import Secret
from etl_pipeline.model import limits
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.results import RunResult
from etl_pipeline.model.tables import TableRead
from etl_pipeline.steps import database, work_area
from etl_pipeline.steps.direct import run_table
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load import recording_failure


class SpooledDatabase:
    """Once its area is gone, a task that is run again reads its tables whole."""

    def __init__(self, job: Job, area: str) -> None:
        self._job, self._area, self._store = job, area, work_area.shared(job)

    def plan(self, options: RunOptions, only: Sequence[str]) -> database.DatabasePlan:
        work_area.sweep(self._store)
        with recording_failure(self._job, options):
            planned = database.plan_tables(self._job, options, only)
        pipeline = self._job.environment.with_tables(planned.tables).pipeline
        for name, read in planned.reads.items():
            content = read.model_dump_json().encode()  # A key may be masked.
            self._store.put(
                self._file(name), Secret().seal(content) if pipeline.source(name).is_sealed else content
            )
        self._store.put(self._file("plan"), planned.model_dump_json(exclude={"reads"}).encode())
        return planned

    def load(
        self, names: Sequence[str], options: RunOptions, links_of: Callable[[str], Mapping[str, str]]
    ) -> Iterator[RunResult]:
        environment = self._with_tables().environment
        for name in names:
            content = self._store.get(self._file(name))
            is_sealed = content and environment.pipeline.source(name).is_sealed
            read = TableRead.model_validate_json(
                Secret().unseal(content or b"") if is_sealed else content or "{}"
            )
            yield run_table(
                database.table_job(replace(environment, links=links_of(name)), name, read), options
            )

    def finish(self) -> RunResult | None:
        """None if it was never planned, or has been finished."""
        result = database.finish(self._with_tables(), planned) if (planned := self._planned()) else None
        self._store.remove(self._area)
        return result

    def _planned(self) -> database.DatabasePlan | None:
        content = self._store.get(self._file("plan"))
        return database.DatabasePlan.model_validate_json(content) if content else None

    def _with_tables(self) -> Job:
        environment, planned = self._job.environment, self._planned()
        found = environment.with_tables(planned.tables) if planned else environment.with_known_tables()
        return replace(self._job, environment=found)

    def _file(self, name: str) -> str:
        return f"{self._area}/{name}.json"


def groups(names: Sequence[str]) -> list[list[str]]:
    """One table for each task, unless that would be more tasks than Airflow maps."""
    return [list(names[start :: limits.MAX_SHARDS]) for start in range(min(len(names), limits.MAX_SHARDS))]
