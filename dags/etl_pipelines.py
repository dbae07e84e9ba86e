"""An Airflow DAG for each source in pipelines/*.yaml."""

from pathlib import Path

from etl_pipeline.airflow import build_dags

globals().update(build_dags(Path(__file__).parent / "pipelines"))
