"""YAML sources become Airflow DAGs that validate, quarantine and load every row.

The public API is what this module exports, and `etl_pipeline.airflow.build_dags`.
"""

from etl_pipeline.api import run_pipeline
from etl_pipeline.config import Pipeline, load_pipeline
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.results import Counts, PipelineResult, RunResult

__all__ = [
    "ConfigError",
    "Counts",
    "Pipeline",
    "PipelineError",
    "PipelineResult",
    "RunResult",
    "load_pipeline",
    "run_pipeline",
]
