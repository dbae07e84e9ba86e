"""The Airflow integration. `build_dags` and `build_console` are its public API."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow.plugins_manager import AirflowPlugin
    from airflow.sdk import DAG

__all__ = ["build_console", "build_dags"]


def build_dags(folder: str | PathLike[str]) -> dict[str, DAG]:
    """A DAG for each source, and one for the transforms, of each pipeline file under `folder`, by id.

    In a DAG file, write `globals().update(build_dags(folder))`. A broken pipeline file raises nothing:
    it gives one DAG, tagged `config-error`, that shows the message.
    """
    # Imported here, so that the command line can use this package's connections without loading Airflow.
    from etl_pipeline.airflow.factory import dags_in

    return dags_in(Path(folder))


def build_console(folder: str | PathLike[str]) -> type[AirflowPlugin]:
    """The plugin that adds the console for the pipeline files under `folder`.

    In a file under `plugins/`, write `Console = build_console(folder)`.
    """
    from etl_pipeline.airflow.console import plugin

    return plugin(Path(folder))
