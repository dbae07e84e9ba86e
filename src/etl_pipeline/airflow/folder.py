"""The pipeline files in a folder. One file's fault never reaches another's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from etl_pipeline.config import Pipeline
from etl_pipeline.config.loading import parse_pipeline
from etl_pipeline.model.errors import ConfigError


def read_folder(folder: Path) -> Iterator[tuple[Path, Pipeline | Exception]]:
    if not folder.is_dir():
        raise ConfigError(f"There is no folder {folder} to read pipeline files from.")
    claims: dict[str, Path] = {}
    for file in sorted(folder.rglob("[!.]*")):
        if file.suffix.lower() not in (".yaml", ".yml") or "/." in f"/{file.relative_to(folder)}":
            continue
        found: Pipeline | Exception
        try:
            found = _load(file, file.read_bytes())
            _claim(found, claims)
        except Exception as error:
            found = error
        yield file, found


@lru_cache(1_000)
def _load(file: Path, content: bytes) -> Pipeline:
    """The console reads the folder for each request."""
    return parse_pipeline(content, file)


def _claim(pipeline: Pipeline, claims: dict[str, Path]) -> None:
    """Raises `ConfigError` if an earlier file has one of this one's DAG ids."""
    for dag_id in pipeline.dag_ids:
        if dag_id in claims:
            raise ConfigError(
                f'{pipeline.file}: the DAG id "{dag_id}" is taken by {claims[dag_id].name}. '
                "Rename the source or the pipeline, or set dag_id."
            )
    claims |= dict.fromkeys(pipeline.dag_ids, pipeline.file)
