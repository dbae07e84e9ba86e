"""The DAG of a pipeline's transforms."""

from __future__ import annotations

from airflow.sdk import DAG, AssetAny, task

from etl_pipeline.airflow import tasks
from etl_pipeline.airflow.docs import describe_transforms
from etl_pipeline.airflow.links import link_to_pages
from etl_pipeline.airflow.parts import DEFAULT_START_DATE, flags, table_asset, tags, task_defaults
from etl_pipeline.config import Pipeline


def transforms_dag(pipeline: Pipeline) -> DAG:
    """Its retries and timeouts are the largest that any of the pipeline's sources has."""
    sources, steps = pipeline.sources.values(), tasks.TransformTasks(pipeline)
    dag = DAG(
        dag_id=pipeline.transforms_dag_id,
        description=f"Builds the transforms of {pipeline.name} whenever one of its sources has loaded.",
        doc_md=describe_transforms(pipeline),
        tags=tags(pipeline),
        schedule=AssetAny(*(table_asset(pipeline, source.table) for source in sources)),
        start_date=DEFAULT_START_DATE,
        catchup=False,
        max_active_runs=1,
        dagrun_timeout=max(source.run_timeout for source in sources),
        params=flags("full_refresh", "dry_run"),
        on_failure_callback=steps.on_failure if pipeline.alerts else None,
        auto_register=False,
        default_args=task_defaults(
            pipeline,
            max(source.retries for source in sources),
            max(source.retry_delay for source in sources),
            max(source.task_timeout for source in sources),
        ),
    )
    with dag:
        outlets = [table_asset(pipeline, transform.name) for transform in pipeline.transforms]
        built = task(outlets=outlets, multiple_outputs=False)(steps.build)()
        link_to_pages(built, has_rules=any(each.has_rules for each in pipeline.transforms))
    return dag
