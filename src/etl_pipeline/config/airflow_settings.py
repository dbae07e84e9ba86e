"""A source's `airflow` setting: arguments that are passed to Airflow under their own names."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from etl_pipeline.config.code import CodeName
from etl_pipeline.config.fields import ONE_OR_MANY, Duration, Names, Settings, one_or_many, with_floats

_Callbacks = Annotated[tuple[CodeName, ...], ONE_OR_MANY]
_Tags = Annotated[tuple[Annotated[str, StringConstraints(max_length=100)], ...], ONE_OR_MANY]
_DagAction = Literal["can_read", "can_edit", "can_delete"]
_RunAction = Literal["can_read", "can_create", "can_delete", "menu_access"]


class Permissions(Settings):
    dags: set[_DagAction] | None = Field(None, alias="DAGs")
    """What the role may do with the DAG."""
    runs: set[_RunAction] | None = Field(None, alias="DAG Runs")
    """What the role may do with the DAG's runs."""


def _on_the_dag(given: Any) -> Any:
    return given if isinstance(given, dict) else {"DAGs": one_or_many(given)}


_Access = Annotated[
    Permissions, BeforeValidator(_on_the_dag, json_schema_input_type=Permissions | set[_DagAction])
]


class TaskArguments(Settings):
    pool: str | None = None
    """The pool in which each task runs."""
    pool_slots: int | None = Field(None, ge=1)
    """How many of the pool's slots each task takes."""
    queue: str | None = None
    """The executor's queue that the tasks are sent to."""
    priority_weight: int | None = None
    """The tasks' priority among those that are waiting to run."""
    weight_rule: Literal["downstream", "upstream", "absolute"] | None = None
    """How Airflow adds up `priority_weight`: `downstream`, `upstream` or `absolute`."""
    executor: str | None = None
    """The executor that runs the tasks, if Airflow has several."""
    executor_config: Annotated[dict[str, Any], AfterValidator(with_floats)] | None = None
    """Settings that are passed to the executor for each task."""
    run_as_user: str | None = None
    """The Unix user that the tasks run as."""
    owner: str | None = None
    """The tasks' owner, in place of `pipeline.owner`."""
    email: Names | None = None
    """The addresses that get Airflow's emails about the tasks."""
    email_on_failure: bool | None = None
    """Whether Airflow sends an email when a task fails."""
    email_on_retry: bool | None = None
    """Whether Airflow sends an email when a task is retried."""
    retries: int | None = Field(None, ge=0)
    """How many times a task is retried, in place of the source's `retries`."""
    retry_delay: Duration | None = None
    """The wait before the first retry, in place of the source's `retry_delay`."""
    max_retry_delay: Duration | None = None
    """The longest wait between two tries of a task."""
    execution_timeout: Duration | None = None
    """The longest that one task may run, in place of the source's `task_timeout`."""
    max_active_tis_per_dag: int | None = Field(None, ge=1)
    """How many instances of one task may run at once, over all of the DAG's runs."""
    max_active_tis_per_dagrun: int | None = Field(None, ge=1)
    """How many instances of one task may run at once in one DAG run."""
    on_execute_callback: _Callbacks | None = None
    """A function such as `team.alerts:page`, or a list of them, to call when a task starts."""
    on_success_callback: _Callbacks | None = None
    """A function, or a list of them, to call when a task succeeds."""
    on_failure_callback: _Callbacks | None = None
    """A function, or a list of them, to call when a task fails."""
    on_retry_callback: _Callbacks | None = None
    """A function, or a list of them, to call when a task is to be retried."""
    on_skipped_callback: _Callbacks | None = None
    """A function, or a list of them, to call when a task skips itself."""


class AirflowSettings(TaskArguments):
    """The arguments of each task, and then those of the DAG."""

    access_control: dict[str, _Access] | None = None
    """What each Airflow role may do, as in `{Finance: [can_read]}`. A plain list is short for the actions on
    `DAGs`."""
    tags: _Tags = ()
    """Tags to add to the DAG."""
    owner_links: dict[str, Annotated[str, StringConstraints(pattern=r"^(\w+://[^/]|mailto:.)")]] | None = None
    """A link for each owner's name in Airflow's UI, as a URL or a `mailto:` address."""
    dag_display_name: str | None = None
    """The name that Airflow's UI shows in place of the DAG's id."""
    catchup: bool | None = None
    """Whether Airflow runs every interval that was missed since `start_date`. By default it does not."""
    end_date: date | None = None
    """The last day on which the DAG is scheduled."""
    is_paused_upon_creation: bool | None = None
    """Whether the DAG starts paused when Airflow first sees it."""
    dagrun_timeout: Duration | None = None
    """The longest that one DAG run may take, in place of the source's `run_timeout`."""
    max_active_runs: int | None = Field(None, ge=1)
    """How many runs of the DAG may be under way at once. By default only one may."""
    max_active_tasks: int | None = Field(None, ge=1)
    """How many of the DAG's tasks may run at once."""
    max_consecutive_failed_dag_runs: int | None = Field(None, ge=0)
    """Pause the DAG after this many failed runs in a row."""

    @property
    def of_tasks(self) -> dict[str, Any]:
        return self.model_dump(include=set(TaskArguments.model_fields), exclude_none=True)

    @property
    def of_dag(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(TaskArguments.model_fields), exclude_none=True, by_alias=True)

    @property
    def callbacks(self) -> dict[str, tuple[str, ...]]:
        return {name: value for name, value in self.of_tasks.items() if name.endswith("_callback")}
