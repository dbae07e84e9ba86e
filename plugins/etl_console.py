"""The console for the pipelines in dags/pipelines/."""

from pathlib import Path

from etl_pipeline.airflow import build_console

Console = build_console(Path(__file__).parents[1] / "dags" / "pipelines")
