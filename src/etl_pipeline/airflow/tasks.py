"""What each task does. The steps are imported only when a task runs."""

from __future__ import annotations

import logging
import shutil
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from etl_pipeline.airflow.arguments import FLAGS, SUITE_PARAMETERS, WEBHOOK_RUN
from etl_pipeline.airflow.assets import asset_of, children_alias, destination_asset, transforms_alias
from etl_pipeline.airflow.connections import AirflowConnections
from etl_pipeline.airflow.failures import retried_if_transient, stopping_on_sigterm
from etl_pipeline.airflow.lineage import describe_to_openlineage
from etl_pipeline.airflow.links import console_url, page_links, pages_path, planner_beside
from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import TransientError
from etl_pipeline.model.results import Counts, RunResult
from etl_pipeline.report.summary import with_levels
from etl_pipeline.steps.job import Environment, Job

if TYPE_CHECKING:
    from etl_pipeline.steps.spooled import SpooledRun

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SourceTasks:
    pipeline: Pipeline
    source: Source
    #: The id of their task group, in a DAG of the user's.
    group_id: str = ""

    @retried_if_transient
    def plan(self) -> list[int]:
        """Lists the files or queries the source, skips what has loaded, and pins the columns' types."""
        from etl_pipeline.steps.spooled import SpooledRun

        context = get_current_context()
        with stopping_on_sigterm():
            run = SpooledRun.start(self.job, self.options(context))
        context["ti"].xcom_push("run_id", run.plan.run_id)
        context["ti"].xcom_push("work_area", run.area)
        log.info(
            "Run %s: batches to load: %d, files skipped: %d",
            run.plan.run_id,
            len(run.plan.batches),
            run.plan.skipped_files,
        )
        if not run.plan.batches:  # The other tasks will be skipped, and the ledger must still show the run.
            _log_and_raise_on_error(self._load(run))
        return list(range(run.shard_count))

    @retried_if_transient
    def extract(self, shard: int) -> int:
        """Reads a group of files as text, with line numbers."""
        run = self._run()
        with stopping_on_sigterm():
            run.extract(shard)
        return shard

    @retried_if_transient
    def validate(self, shard: int) -> None:
        """Types the rows, runs the expectations, and marks the bad rows."""
        run = self._run()
        with stopping_on_sigterm():
            run.validate(shard)

    @retried_if_transient
    def load(self) -> dict[str, Any]:
        """Commits each batch with its rejects and its ledger records. Fails if any batch does."""
        result = self._load(self._run())
        describe_to_openlineage(get_current_context()["ti"].task, self.job.environment, result)
        _log_and_raise_on_error(result)
        return result.summary()

    @retried_if_transient
    def publish(self) -> None:
        """Brings the lake and the destinations up to date, and emits an event for each table that changed."""
        run = self._run()
        result = run.publish()
        if result.fault != run.result().fault:
            # A task that fails emits no event, so one destination would hold up the others. `report` fails.
            (log_run if result.delivered else _log_and_raise_on_error)(result)
        children = _runs_of_children(result)
        if not (result.changed_the_table or children or result.delivered):
            raise AirflowSkipException("The table did not change.")
        context = get_current_context()
        events, alias = context["outlet_events"], children_alias(self.pipeline, self.source)
        for table, replays in children.items():
            events[alias].add(asset_of(self.pipeline, table), extra=event_extra(replays))
        for place in result.delivered:
            events[alias].add(destination_asset(self.pipeline, *place), extra=event_extra([result]))
        if result.changed_the_table:
            events[asset_of(self.pipeline, self.source.table)].extra = event_extra([result])
        else:  # Airflow emits an event for each asset that is still among the outlets when the task ends.
            context["ti"].task.outlets = [alias]

    @retried_if_transient
    def report(self) -> dict[str, Any]:
        """Writes the quality report and Data Docs, and sends the metrics and alerts, whatever happened."""
        if not (self._area or self.was_skipped):
            problem = "The run could not be planned. The log of its first task has the cause."
            alert_failure(self.pipeline, self.source.name, problem)
        run = self._run()
        result = run.report()
        log_run(result)
        if result.fault != run.result().fault:
            raise AirflowFailException(result.fault)
        if result.status == "skipped":
            raise AirflowSkipException("There was nothing new to report on.")
        return result.model_dump(mode="json", include={"report", "data_docs"})

    def on_failure(self, context: Context) -> None:
        if context.get("reason") == "timed_out":  # Airflow has then skipped `report` too.
            alert_failure(self.pipeline, self.source.name, "The run took longer than its run_timeout.")

    def _load(self, run: SpooledRun) -> RunResult:
        with stopping_on_sigterm():
            try:
                return run.load()
            except BaseException:  # The rest of the work area stays, for the next try.
                shutil.rmtree(replace(self.job, area=run.area).scratch, ignore_errors=True)
                raise

    @property
    def job(self) -> Job:
        pages = pages_path(get_current_context()["ti"].dag_id, self.group_id) if self.group_id else None
        environment = replace(run_environment(self.pipeline, self.group_id), group_pages=pages)
        return Job(environment, self.source)

    @property
    def path_param(self) -> str:
        """The name of the `path` param. A group prefixes it: its DAG may have a `path`, or other groups."""
        return f"{self.group_id}_path" if self.group_id else "path"

    def options(self, context: Context) -> RunOptions:
        options, dag_run = run_options(context), context["dag_run"]
        # The trigger form fills in the present as the logical date, so only an older date was chosen.
        is_earlier = dag_run.logical_date and dag_run.logical_date < datetime.now(UTC) - timedelta(days=1)
        is_unattended = options.trigger == "asset_triggered" or dag_run.run_id.startswith(WEBHOOK_RUN)
        return options.model_copy(
            update={
                "path": (context["params"].get(self.path_param) or "").strip() or None,
                "trigger": "scheduled" if is_unattended else options.trigger,
                "is_for_now": options.trigger == "manual" and not is_earlier,
                "has_timetable": context["dag"].timetable.can_be_scheduled,
            }
        )

    @property
    def _planner(self) -> str:
        return planner_beside(get_current_context()["ti"].task_id)

    @property
    def was_skipped(self) -> bool:
        ti = get_current_context()["ti"]
        states = ti.get_task_states(ti.dag_id, task_ids=[self._planner], run_ids=[ti.run_id])
        return states.get(ti.run_id) == {self._planner: "skipped"}

    @property
    def _area(self) -> str | None:
        area: str | None = get_current_context()["ti"].xcom_pull(task_ids=self._planner, key="work_area")
        return area

    def _run(self) -> SpooledRun:
        from etl_pipeline.steps.spooled import SpooledRun

        if not (area := self._area):
            raise AirflowSkipException("The run was never planned.")
        return SpooledRun(self.job, area)


@dataclass(frozen=True)
class TransformTasks:
    pipeline: Pipeline

    @retried_if_transient
    def build(self) -> dict[str, Any]:
        """Builds every transform in one transaction, and writes the report."""
        from etl_pipeline.steps.build import build
        from etl_pipeline.steps.monitor import monitor
        from etl_pipeline.steps.report import report

        environment, context = run_environment(self.pipeline).with_known_tables(), get_current_context()
        result = report(environment, build(environment, run_options(context)))
        is_retried = result.is_transient and context["ti"].try_number <= context["ti"].max_tries
        if not is_retried:
            result = monitor(environment, result)
        context["ti"].xcom_push("run_id", result.run_id)
        context["ti"].xcom_push("delivered", result.delivered)
        describe_to_openlineage(context["ti"].task, environment, result)
        _log_and_raise_on_error(result)
        if result.dry_run or result.status == "skipped":
            raise AirflowSkipException("No table changed.")
        return {each.file: each.counts.inserted for each in result.batches}

    def publish(self) -> None:
        """Emits an event for each table that a destination has got, also where another is down."""
        context = get_current_context()
        for place in context["ti"].xcom_pull(task_ids="build", key="delivered") or ():
            context["outlet_events"][transforms_alias(self.pipeline)].add(
                destination_asset(self.pipeline, *place)
            )

    def on_failure(self, _: Context) -> None:
        """Alerts for a build that was killed. One that failed by itself has already sent this alert."""
        alert_failure(self.pipeline, TRANSFORMS, "The build was cut short. Its log has the cause.")


def environment_of(pipeline: Pipeline) -> Environment:
    return Environment(pipeline, AirflowConnections(), console=console_url())


def run_environment(pipeline: Pipeline, group_id: str = "") -> Environment:
    """For a task. Each of the DAG's params is a suite parameter, unless it is empty or one of ours."""
    params = dict(get_current_context()["params"])
    ours = {*FLAGS, "path", f"{group_id}_path"}
    ours |= {"tables", f"{group_id}_tables"} if pipeline.databases else set()
    given = {name: value for name, value in params.items() if name not in ours and value is not None}
    given |= given.pop(SUITE_PARAMETERS, {})
    return replace(environment_of(pipeline.with_run_parameters(given)), links=_links(group_id))


def run_options(context: Context) -> RunOptions:
    dag_run, params = context["dag_run"], context["params"]
    run_type = dag_run.run_type.value
    # Only true itself counts: in a user's DAG, a param of the same name may hold the text "false".
    flags = {name: params.get(name) is True for name in FLAGS}
    return RunOptions(
        trigger=run_type if run_type in ("scheduled", "backfill", "asset_triggered") else "manual",
        dag_run_id=dag_run.run_id,
        interval_start=dag_run.data_interval_start,
        interval_end=dag_run.data_interval_end,
    ).model_copy(update=flags)


def _links(group_id: str) -> dict[str, str]:
    ti = get_current_context()["ti"]
    return page_links(ti.dag_id, group_id, ti.run_id)


def _runs_of_children(result: RunResult) -> dict[str, list[RunResult]]:
    """By table, the runs that changed another source's table. A child of two parents may have several."""
    replays: dict[str, list[RunResult]] = {}
    for replay in result.with_followers:
        if replay.source != result.source and replay.changed_the_table:
            replays.setdefault(replay.table, []).append(replay)
    return replays


def event_extra(runs: list[RunResult]) -> dict[str, Any]:
    return {"run_id": runs[-1].run_id, **sum((run.counts for run in runs), Counts()).model_dump()}


def alert_failure(pipeline: Pipeline, name: str, problem: str) -> None:
    from etl_pipeline.monitor.conditions import Condition
    from etl_pipeline.steps.monitor import alert

    warnings: list[str] = []
    alert(environment_of(pipeline), name, [Condition("failed", problem)], warnings)
    for warning in warnings:
        log.warning("%s", warning)


def _log_and_raise_on_error(result: RunResult) -> None:
    log_run(result)
    if result.error:
        raise (TransientError if result.is_transient else AirflowFailException)(result.error)


def log_run(result: RunResult) -> None:
    for level, line in with_levels(result):
        log.log(level, "%s", line)
