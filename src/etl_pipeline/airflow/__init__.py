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


def table_asset(pipeline_file: str | PathLike[str], name: str, *, destination: str | None = None) -> Asset:
    """The asset of a source's or a transform's table, to schedule a DAG on. Raises `ConfigError`.

    For a database, `app.orders` is one table's, and `app` has an event whenever any of them has changed.
    With `destination`, it is the table's copy there, which has an event once its rows have arrived.
    """
    from etl_pipeline.airflow.assets import asset_of, destination_asset
    from etl_pipeline.airflow.folder import read_file
    from etl_pipeline.config.tables import name_for, table_source
    from etl_pipeline.model.errors import ConfigError
    from etl_pipeline.model.tables import SourceTable

    pipeline = read_file(pipeline_file)
    if name in (each.name for each in pipeline.transforms) and name not in pipeline.sources:
        table = copy = name
    elif "." in name and (database := pipeline.databases.get(name.partition(".")[0])):
        own = name.partition(".")[2]
        source = table_source(
            database, SourceTable(source=name_for(database, own), schema_name="", table_name=own)
        )
        table, copy = source.table, source.destination_table
    else:
        table, copy = pipeline.source(name).table, pipeline.source(name).destination_table
    if destination and (destination not in pipeline.destinations or name in pipeline.databases):
        raise ConfigError(
            f'{pipeline.file.name} has no destination "{destination}" with one table for {name}.'
        )
    return destination_asset(pipeline, destination, copy) if destination else asset_of(pipeline, table)


def build_console(folder: str | PathLike[str]) -> type[AirflowPlugin]:
    """The plugin that adds the console for the pipeline files under `folder`.

    In a file under `plugins/`, write `Console = build_console(folder)`.
    """
    from etl_pipeline.airflow.console import plugin

    return plugin(Path(folder))
