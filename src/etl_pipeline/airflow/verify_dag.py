"""The DAG that compares a source with its table."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from airflow.sdk import DAG, AssetAlias, CronTriggerTimetable, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from etl_pipeline.airflow.arguments import dag_arguments, flags, task_arguments
from etl_pipeline.airflow.assets import asset_of
from etl_pipeline.airflow.failures import retried_if_transient, stopping_on_sigterm
from etl_pipeline.airflow.tasks import environment_of, event_extra
from etl_pipeline.config import Pipeline, Source
from etl_pipeline.model.errors import listed
from etl_pipeline.report.text import printable
from etl_pipeline.steps.job import Job

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Tasks:
    pipeline: Pipeline
    source: Source

    @property
    def alias(self) -> AssetAlias:
        return AssetAlias(f"{asset_of(self.pipeline, self.source.table).name}.verified")

    @retried_if_transient
    def verify(self) -> None:
        """Compares each table with its source. Where they differ, it loads what is new and looks again."""
        from etl_pipeline.monitor.conditions import Condition
        from etl_pipeline.operations.database import with_present_tables
        from etl_pipeline.operations.verify import verify
        from etl_pipeline.steps.monitor import alert

        context, events, wrong, warnings = get_current_context(), dict[str, Any](), [], list[str]()
        repairs, ignore_gates = (context["params"][name] is True for name in ("repair", "ignore_gates"))
        environment, sources = with_present_tables(environment_of(self.pipeline), [self.source.name])
        for source in sources:
            with stopping_on_sigterm():
                found = verify(
                    Job(environment, source), repairs=repairs, ignore_gates=ignore_gates, looks_twice=True
                )
            for line in (f"{source.name}: {found.headline}", *found.details()):
                log.log(logging.INFO if found.status == "equal" else logging.WARNING, "%s", printable(line))
            changed = (each for run in found.runs for each in run.with_followers if each.changed_the_table)
            events |= {each.table: event_extra([each]) for each in changed}
            problem = found.error or f"{found.headline}." if found.status in ("differs", "failed") else None
            alert(environment, source.name, [Condition("differs", problem)], warnings)
            wrong += [source.name] * bool(problem)
        for warning in warnings:
            log.warning("%s", warning)
        if self.source.is_database and events:
            events[self.source.table] = {"tables": sorted(events)}
        context["ti"].xcom_push("events", events)
        if wrong:
            raise AirflowFailException(
                f"These differ from their sources, or could not be compared: {listed(wrong)}."
            )

    def publish(self) -> None:
        """Emits the events of the tables that were loaded or repaired."""
        context = get_current_context()
        for table, extra in (context["ti"].xcom_pull(task_ids="verify", key="events") or {}).items():
            context["outlet_events"][self.alias].add(asset_of(self.pipeline, table), extra=extra)


def verify_dag(pipeline: Pipeline, dag_id: str, source: Source, default_args: Mapping[str, Any]) -> DAG:
    assert source.verify
    steps, cron = _Tasks(pipeline, source), source.verify.schedule
    repair = Param(source.verify.repair, type="boolean", title="Repair", description="Mend the differences.")
    arguments = dag_arguments(
        pipeline,
        source.airflow,
        description=f"Compares {source.table} with {source.name}, value by value.",
        schedule=CronTriggerTimetable(str(cron), timezone=source.schedule_timezone) if cron else None,
        params={"repair": repair} | flags("ignore_gates"),
        # One task reads all of a database's tables.
        default_args={
            **default_args,
            **task_arguments(pipeline, source, default_args),
            "execution_timeout": source.run_timeout,
        },
    )
    arguments["catchup"] = False
    with DAG(dag_id, **arguments) as dag:
        task(steps.verify)() >> task(outlets=[steps.alias])(steps.publish)().as_teardown()
    return dag
