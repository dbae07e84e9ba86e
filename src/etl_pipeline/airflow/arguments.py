"""The arguments of our DAGs and their tasks, from a pipeline file's settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

from airflow.sdk import Context, Param

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.airflow_settings import AirflowSettings
from etl_pipeline.config.code import import_code

#: The prefix of the id of a DAG run that a webhook started.
WEBHOOK_RUN = "webhook__"
TAG = "etl-pipeline"
DEFAULT_START_DATE = datetime(2000, 1, 1, tzinfo=UTC)
SUITE_PARAMETERS = "suite_parameters"

FLAGS = {
    "full_refresh": ("Full refresh", "Rebuild the table from all that the source holds, with any new types."),
    "force": ("Force", "Let a run remove rows that the source no longer has: purged, gone or adopted ones."),
    "dry_run": ("Dry run", "Give the real counts and a report, and store nothing."),
    "ignore_gates": ("Ignore gates", "Load a batch that a gate would halt."),
}
#: A source's settings that Airflow has, under Airflow's names.
_TASK_SETTINGS = {"retries": "retries", "retry_delay": "retry_delay", "task_timeout": "execution_timeout"}


@dataclass(frozen=True)
class _Callback:
    """Imports the user's function only when a task calls it."""

    name: str
    root: Path

    def __call__(self, context: Context) -> None:
        import_code(self.name, self.root)(context)


def flags(*names: str) -> dict[str, Param]:
    return {
        name: Param(False, type="boolean", title=FLAGS[name][0], description=FLAGS[name][1]) for name in names
    }


def suite_parameters() -> dict[str, Param]:
    description = 'Values for the rules\' $PARAMETERs in this run, such as {"most": 100}.'
    return {
        SUITE_PARAMETERS: Param(
            None, type=["null", "object"], title="Suite parameters", description=description
        )
    }


def dag_arguments(pipeline: Pipeline, settings: AirflowSettings, **ours: Any) -> dict[str, Any]:
    """The arguments for `DAG`. The pipeline file's settings win over `ours`."""
    stated = settings.of_dag
    stated["tags"] = {TAG, pipeline.name[:100], *pipeline.about.tags, *settings.tags}
    if settings.end_date:
        stated["end_date"] = datetime.combine(settings.end_date, time.max, UTC)
    usual = {"start_date": DEFAULT_START_DATE, "catchup": False, "max_active_runs": 1, "auto_register": False}
    return usual | ours | stated


def task_arguments(
    pipeline: Pipeline, source: Source | None, default_args: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments for each task. The pipeline file wins over `default_args`, and those over our defaults.

    With no source, they are for the transforms, which get the largest retries and timeout of any source.
    """
    settings = source.airflow if source else pipeline.defaults.airflow
    sources = [source] if source else pipeline.sources.values()
    ours: dict[str, Any] = {"owner": pipeline.about.owner, "retry_exponential_backoff": 2}
    stated = {"owner"} & pipeline.about.model_fields_set
    for setting, argument in _TASK_SETTINGS.items():
        ours[argument] = max(getattr(each, setting) for each in sources)
        stated |= {argument for each in sources if setting in each.model_fields_set}
    if settings.executor:
        _check_executor(pipeline, settings.executor, source)
    callbacks = {
        argument: [_Callback(name, pipeline.root) for name in names]
        for argument, names in settings.callbacks.items()
    }
    kept = {name: value for name, value in ours.items() if name in stated or name not in default_args}
    return kept | settings.of_tasks | callbacks


def _check_executor(pipeline: Pipeline, name: str, source: Source | None) -> None:
    """Refuse an unknown executor here. Airflow would refuse the whole DAG file, with every pipeline in it."""
    from airflow.exceptions import UnknownExecutorException
    from airflow.executors.executor_loader import ExecutorLoader

    try:
        ExecutorLoader.lookup_executor_name_by_str(name, validate_teams=False)
    except UnknownExecutorException:
        owner = ("sources", source.name) if source else ("defaults",)
        problem = f'"{name}" is not among the executors in Airflow\'s [core] executor.'
        raise pipeline.error(problem, *owner, "airflow", "executor") from None
