"""The tasks of a database source: `plan`, a `load` for each table that needs one, and `publish`."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from airflow.sdk import DAG, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from etl_pipeline.airflow.arguments import flags, suite_parameters
from etl_pipeline.airflow.assets import asset_of, children_alias, destination_asset
from etl_pipeline.airflow.failures import retried_if_transient, stopping_on_sigterm
from etl_pipeline.airflow.links import TableReportLink, page_links, pages_path, planner_beside
from etl_pipeline.airflow.tasks import SourceTasks, alert_failure, event_extra, log_run
from etl_pipeline.model.errors import TransientError

if TYPE_CHECKING:
    from etl_pipeline.steps.database.spooled import SpooledDatabase

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DatabaseTasks:
    steps: SourceTasks

    @property
    def tables_param(self) -> str:
        return f"{self.steps.group_id}_tables" if self.steps.group_id else "tables"

    @retried_if_transient
    def plan(self) -> list[list[str]]:
        """Finds the tables, and with changes: log, the keys that have changed in each."""
        from etl_pipeline.steps.database.spooled import SpooledDatabase, groups

        context, job = get_current_context(), self.steps.job
        only = [
            f"{job.source.name}.{each.removeprefix(f'{job.source.name}.')}"
            for each in context["params"].get(self.tables_param) or ()
        ]
        with stopping_on_sigterm():
            planned = SpooledDatabase(job, job.area).plan(self.steps.options(context), only)
        context["ti"].xcom_push("work_area", job.area)
        context["ti"].xcom_push("tables", list(planned.reads))
        log.info("Tables to read: %d, with no change in the log: %d", len(planned.reads), len(planned.idle))
        for warning in planned.run.warnings:
            log.warning("%s", warning)
        if error := planned.run.error:
            raise (TransientError if planned.run.is_transient else AirflowFailException)(error)
        return groups(list(planned.reads))

    @retried_if_transient
    def load(self, tables: list[str]) -> None:
        """Reads, validates and loads one table, and writes its report."""
        context, results = get_current_context(), []
        ti, options = context["ti"], self.steps.options(context)

        def links_of(name: str) -> dict[str, str]:
            return page_links(ti.dag_id, self._section(name), ti.run_id)

        with stopping_on_sigterm():
            for result in self._run().load(tables, options, links_of):
                log_run(result)
                results.append(result)
        # A task that fails emits no event, so `publish` does that for every table.
        changed = (each for result in results for each in result.with_followers if each.changed_the_table)
        events = {each.table: event_extra([each]) for each in changed}
        delivered = [place for each in results for place in each.delivered]
        ti.xcom_push("outcome", {"ended": tables, "events": events, "delivered": delivered})
        for result in (each for each in results[:1] if each.status != "skipped"):
            ti.xcom_push(
                "pages", f"{pages_path(ti.dag_id, self._section(result.source))}/runs/{result.run_id}"
            )
        if failed := [each for each in results if each.error]:
            kind = TransientError if any(each.is_transient for each in failed) else AirflowFailException
            raise kind("\n".join(f"{each.source}: {each.error}" for each in failed))

    @retried_if_transient
    def publish(self) -> None:
        """Lets the server drop the log that has loaded, and emits the events of the tables that changed."""
        context, pipeline, source = get_current_context(), self.steps.pipeline, self.steps.source
        ti = context["ti"]
        planner = planner_beside(ti.task_id)
        if not ti.xcom_pull(task_ids=planner, key="work_area"):
            if not self.steps.was_skipped:
                alert_failure(
                    pipeline, source.name, "The run could not be planned. The log of plan has the cause."
                )
            raise AirflowSkipException("The run was never planned.")
        planned = ti.xcom_pull(task_ids=planner, key="tables") or []
        pulled = (
            ti.xcom_pull(task_ids=planner.removesuffix("plan") + "load", key="outcome") if planned else None
        )
        outcomes: list[Any] = [pulled] if isinstance(pulled, dict) else list(filter(None, pulled or ()))
        for name in set(planned).difference(*(each["ended"] for each in outcomes)):
            alert_failure(pipeline, name, "Its task was cut short. That task's log has the cause.")
        if result := self._run().finish():
            log_run(result)
        events = {table: extra for each in outcomes for table, extra in each["events"].items()}
        delivered = [place for each in outcomes for place in each["delivered"]]
        for place in delivered:
            context["outlet_events"][children_alias(pipeline, source)].add(
                destination_asset(pipeline, *place)
            )
        if not (events or delivered):
            raise AirflowSkipException("No table changed.")
        for table, extra in events.items():
            context["outlet_events"][children_alias(pipeline, source)].add(
                asset_of(pipeline, table), extra=extra
            )
        context["outlet_events"][asset_of(pipeline, source.table)].extra = {"tables": sorted(events)}

    def _section(self, name: str) -> str:
        return ".".join(filter(None, [self.steps.group_id, name.partition(".")[2]]))

    def _run(self) -> SpooledDatabase:
        from etl_pipeline.steps.database.spooled import SpooledDatabase

        ti = get_current_context()["ti"]
        return SpooledDatabase(
            self.steps.job, ti.xcom_pull(task_ids=planner_beside(ti.task_id), key="work_area")
        )


def add_database_tasks(dag: DAG, steps: SourceTasks, arguments: Mapping[str, Any]) -> list[Any]:
    """Returns `plan`, `load` and `publish`."""
    tasks, step, (pipeline, source) = (
        DatabaseTasks(steps),
        partial(task, **arguments),
        (steps.pipeline, steps.source),
    )
    tables = step()(tasks.plan)()
    step = partial(step, trigger_rule="all_success")  # Whatever rule the DAG has for its own tasks.
    loaded: Any = step(map_index_template="{{ task.op_kwargs.tables | join(', ') | truncate(200) }}")(
        tasks.load
    ).expand(tables=tables)
    # As a teardown task it also runs after a failure, and leaves the run red.
    outlets = [asset_of(pipeline, source.table), children_alias(pipeline, source)]
    published = step(outlets=outlets)(tasks.publish)().as_teardown()
    loaded >> published
    loaded.operator.operator_extra_links = (TableReportLink(),)

    params = flags("full_refresh", "force", "dry_run", "ignore_gates") | suite_parameters()
    params[tasks.tables_param] = Param(
        None,
        type=["null", "array"],
        items={"type": "string"},
        title="Tables",
        description="Load only these tables.",
    )
    dag.params.update({name: param for name, param in params.items() if name not in dag.params})
    last: list[Any] = [tables, loaded, published]
    return [each.operator for each in last]
