"""A source's `airflow` setting: arguments that are passed to Airflow under their own names."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from etl_pipeline.config.code import CodeName
from etl_pipeline.config.fields import Duration, Names, Settings, one_or_many, with_floats

_ONE_OR_MANY = BeforeValidator(one_or_many, json_schema_input_type=str | list[str])
_Callbacks = Annotated[tuple[CodeName, ...], _ONE_OR_MANY]
_Tags = Annotated[tuple[Annotated[str, StringConstraints(max_length=100)], ...], _ONE_OR_MANY]
_DagAction = Literal["can_read", "can_edit", "can_delete"]
_RunAction = Literal["can_read", "can_create", "can_delete", "menu_access"]


class Permissions(Settings):
    dags: set[_DagAction] | None = Field(None, alias="DAGs")
    runs: set[_RunAction] | None = Field(None, alias="DAG Runs")


def _on_the_dag(given: Any) -> Any:
    return given if isinstance(given, dict) else {"DAGs": one_or_many(given)}


_Access = Annotated[
    Permissions, BeforeValidator(_on_the_dag, json_schema_input_type=Permissions | set[_DagAction])
]


class TaskArguments(Settings):
    pool: str | None = None
    pool_slots: int | None = Field(None, ge=1)
    queue: str | None = None
    priority_weight: int | None = None
    weight_rule: Literal["downstream", "upstream", "absolute"] | None = None
    executor: str | None = None
    executor_config: Annotated[dict[str, Any], AfterValidator(with_floats)] | None = None
    run_as_user: str | None = None
    owner: str | None = None
    email: Names | None = None
    email_on_failure: bool | None = None
    email_on_retry: bool | None = None
    retries: int | None = Field(None, ge=0)
    retry_delay: Duration | None = None
    max_retry_delay: Duration | None = None
    execution_timeout: Duration | None = None
    max_active_tis_per_dag: int | None = Field(None, ge=1)
    max_active_tis_per_dagrun: int | None = Field(None, ge=1)
    on_execute_callback: _Callbacks | None = None
    on_success_callback: _Callbacks | None = None
    on_failure_callback: _Callbacks | None = None
    on_retry_callback: _Callbacks | None = None
    on_skipped_callback: _Callbacks | None = None


class AirflowSettings(TaskArguments):
    """The arguments of each task, and then those of the DAG."""

    access_control: dict[str, _Access] | None = None
    tags: _Tags = ()
    owner_links: dict[str, Annotated[str, StringConstraints(pattern=r"^(\w+://[^/]|mailto:.)")]] | None = None
    dag_display_name: str | None = None
    catchup: bool | None = None
    end_date: date | None = None
    is_paused_upon_creation: bool | None = None
    dagrun_timeout: Duration | None = None
    max_active_runs: int | None = Field(None, ge=1)
    max_active_tasks: int | None = Field(None, ge=1)
    max_consecutive_failed_dag_runs: int | None = Field(None, ge=0)

    @property
    def of_tasks(self) -> dict[str, Any]:
        return self.model_dump(include=set(TaskArguments.model_fields), exclude_none=True)

    @property
    def of_dag(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(TaskArguments.model_fields), exclude_none=True, by_alias=True)

    @property
    def callbacks(self) -> dict[str, tuple[str, ...]]:
        return {name: value for name, value in self.of_tasks.items() if name.endswith("_callback")}
