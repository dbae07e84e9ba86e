"""Pipeline files as frozen models. Airflow imports this on every DAG parse, so it stays light."""

from etl_pipeline.config.column import ColumnSettings
from etl_pipeline.config.loading import load_pipeline
from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.source import Source
from etl_pipeline.config.target import Target
from etl_pipeline.model.types import ColumnType

__all__ = ["ColumnSettings", "ColumnType", "Pipeline", "Source", "Target", "load_pipeline"]
