"""The DAG of a pipeline's transforms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow.sdk import DAG, AssetAny, task

from etl_pipeline.airflow import tasks
from etl_pipeline.airflow.arguments import dag_arguments, flags, suite_parameters, task_arguments
from etl_pipeline.airflow.assets import asset_of, transforms_alias
from etl_pipeline.airflow.docs import describe_transforms
from etl_pipeline.airflow.links import link_to_pages
from etl_pipeline.config import Pipeline


def transforms_dag(pipeline: Pipeline, default_args: Mapping[str, Any]) -> DAG:
    sources, steps = (pipeline.all_sources | pipeline.databases).values(), tasks.TransformTasks(pipeline)
    has_rules = any(each.has_rules for each in pipeline.transforms)
    arguments = dag_arguments(
        pipeline,
        pipeline.defaults.airflow,
        description=f"Builds the transforms of {pipeline.name} whenever one of its sources has loaded.",
        doc_md=describe_transforms(pipeline),
        schedule=AssetAny(*(asset_of(pipeline, source.table) for source in sources)),
        dagrun_timeout=max(source.run_timeout for source in sources),
        params=flags("full_refresh", "dry_run") | (suite_parameters() if has_rules else {}),
        on_failure_callback=steps.on_failure if pipeline.alerts else None,
        default_args={**default_args, **task_arguments(pipeline, None, default_args)},
    )
    with DAG(pipeline.transforms_dag_id, **arguments) as dag:
        outlets = [asset_of(pipeline, transform.name) for transform in pipeline.transforms]
        built = task(outlets=outlets, multiple_outputs=False)(steps.build)()
        link_to_pages(built, has_rules=has_rules)
        if pipeline.destinations:
            built >> task(outlets=[transforms_alias(pipeline)])(steps.publish)().as_teardown()
    return dag
