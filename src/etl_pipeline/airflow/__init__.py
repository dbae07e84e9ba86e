"""The Airflow integration. These functions are its public API.

Each imports its own module when it is called, so that the command line can use this package's connections
without loading Airflow.
"""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow.plugins_manager import AirflowPlugin
    from airflow.sdk import DAG, Asset, TaskGroup

__all__ = ["build_console", "build_dags", "source_task_group", "table_asset"]


def build_dags(
    folder: str | PathLike[str], *, default_args: Mapping[str, Any] | None = None
) -> dict[str, DAG]:
    """A DAG for each source, and one for the transforms, of each pipeline file under `folder`, by id.

    In a DAG file, write `globals().update(build_dags(folder))`. A broken pipeline file raises nothing:
    it gives one DAG, tagged `config-error`, that shows the message. `default_args` are Airflow's, and yield
    to what a pipeline file states.
    """
    from etl_pipeline.airflow.factory import dags_in

    return dags_in(Path(folder), default_args or {})


def source_task_group(
    pipeline_file: str | PathLike[str], source: str, *, group_id: str | None = None
) -> TaskGroup:
    """Put a source's tasks in the DAG that is being defined. `group_id` is by default the source's name.

    The tasks after the group run once it has loaded, or has found nothing new. Raises `ConfigError`.
    """
    from etl_pipeline.airflow.folder import read_file
    from etl_pipeline.airflow.source_group import source_group

    pipeline = read_file(pipeline_file)
    return source_group(pipeline, pipeline.source(source), group_id or source)


def table_asset(pipeline_file: str | PathLike[str], name: str) -> Asset:
    """The asset of a source's or a transform's table, to schedule a DAG on. Raises `ConfigError`.

    For a database, `app.orders` is one table's, and `app` has an event whenever any of them has changed.
    """
    from etl_pipeline.airflow.assets import asset_of
    from etl_pipeline.airflow.folder import read_file
    from etl_pipeline.config.tables import name_for, table_source
    from etl_pipeline.model.tables import SourceTable

    pipeline = read_file(pipeline_file)
    if "." in name and (database := pipeline.databases.get(name.partition(".")[0])):
        table = name.partition(".")[2]
        named = SourceTable(source=name_for(database, table), schema_name="", table_name=table)
        return asset_of(pipeline, table_source(database, named).table)
    is_transform = name in (each.name for each in pipeline.transforms) and name not in pipeline.sources
    return asset_of(pipeline, name if is_transform else pipeline.source(name).table)


def build_console(folder: str | PathLike[str]) -> type[AirflowPlugin]:
    """The plugin that adds the console for the pipeline files under `folder`.

    In a file under `plugins/`, write `Console = build_console(folder)`.
    """
    from etl_pipeline.airflow.console import plugin

    return plugin(Path(folder))
