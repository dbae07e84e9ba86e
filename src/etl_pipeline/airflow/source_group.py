"""A source's tasks, in a DAG of ours or in a task group of the user's DAG."""

from __future__ import annotations

from functools import partial
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Param, TaskGroup, task

from etl_pipeline.airflow.arguments import TAG, flags, suite_parameters, task_arguments
from etl_pipeline.airflow.assets import source_outlets
from etl_pipeline.airflow.database_tasks import add_database_tasks
from etl_pipeline.airflow.group_label import GroupLabel
from etl_pipeline.airflow.links import link_to_pages
from etl_pipeline.airflow.tasks import SourceTasks
from etl_pipeline.airflow.waiting import WaitForFile
from etl_pipeline.config import Pipeline, Source


def source_group(pipeline: Pipeline, source: Source, group_id: str) -> TaskGroup:
    with TaskGroup(group_id, tooltip=f"Loads {source.name} into {source.table}.") as group:
        assert group.group_id
        planned, *later = add_source_tasks(group.dag, pipeline, source, group)
        # The tasks after a group follow its last one. With nothing new only `plan` succeeds, and the skips
        # of the others must not pass on. If `plan` itself is skipped, as by a branch, they do.
        done = EmptyOperator(task_id="done", trigger_rule="none_failed_min_one_success")
        done.set_upstream([planned, *later])
    label = GroupLabel(group=group.group_id, file=pipeline.file, pipeline=pipeline.name, source=source.name)
    planned.doc_json = label.model_dump_json()
    group.dag.tags.add(TAG)
    return group


def add_source_tasks(
    dag: DAG, pipeline: Pipeline, source: Source, group: TaskGroup | None = None
) -> list[Any]:
    """Call it inside the DAG's block, or the group's. Returns `plan`, and then `load` and those after it."""
    group_id = str(group.group_id) if group else ""
    steps = SourceTasks(pipeline, source, group_id)
    inherited = dag.default_args | (group.default_args if group else {})
    arguments = task_arguments(pipeline, source, inherited)
    if source.is_database:
        return add_database_tasks(dag, steps, arguments)
    step = partial(task, **arguments)
    shards = step()(steps.plan)()
    if source.wait_for:
        WaitForFile(steps=steps, task_id="wait", **arguments) >> shards
    step = partial(step, trigger_rule="all_success")  # Whatever rule the DAG has for its own tasks.
    extracted = step()(steps.extract).expand(shard=shards)
    validated = step()(steps.validate).expand(shard=extracted)
    loaded = step(multiple_outputs=False)(steps.load)()
    # `publish` and `report` are teardown tasks, so they also run after a failure. Only `report` has
    # on_failure_fail_dagrun: with it on `publish`, Airflow would stop counting `load` in the run's state.
    # That is why `report` fails when the lake could not be published.
    published = step(outlets=source_outlets(pipeline, source))(steps.publish)().as_teardown()
    reported = step(multiple_outputs=False)(steps.report)().as_teardown(on_failure_fail_dagrun=True)
    validated >> loaded >> published >> reported
    for each in (loaded, reported):
        link_to_pages(each, has_rules=source.has_rules)

    # Add the params after the tasks, since creating a task makes several deep copies of the DAG's params.
    params = flags("full_refresh", "force", "dry_run", "ignore_gates")
    params |= suite_parameters() if source.has_rules else {}
    if source.reads_files:
        title = f"One path for {group_id}" if group_id else "One path"
        params[steps.path_param] = Param(
            None, type=["null", "string"], title=title, description="Load only this file."
        )
    dag.params.update({name: param for name, param in params.items() if name not in dag.params})

    last: list[Any] = [shards, loaded, published, reported]
    return [each.operator for each in last]
