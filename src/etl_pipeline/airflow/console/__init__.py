"""The console: pages inside Airflow for sources, runs and rejects."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from etl_pipeline.airflow.links import PREFIX, console_path


class _LazyApp:
    """Creates the FastAPI app on its first request.

    Every Airflow process loads the plugins, but only the API server needs the app and its slow imports.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _app(self) -> Any:
        from etl_pipeline.airflow.console.app import create_app

        return create_app(self._folder)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await self._app(scope, receive, send)


def plugin(folder: Path) -> type[AirflowPlugin]:
    class Console(AirflowPlugin):
        name = "etl_pipeline"

    Console.fastapi_apps = [{"name": "etl-pipeline", "app": _LazyApp(folder), "url_prefix": PREFIX}]
    Console.external_views = [
        {"name": "Sources", "destination": "nav", "url_route": "sources", "href": f"{console_path()}/"},
        {
            "name": "Quality",
            "destination": "dag",
            "url_route": "quality",
            "href": f"{console_path()}/dags/{{DAG_ID}}",
        },
    ]
    return Console
