"""From a path to a `Pipeline`, or to errors that give the file, the line and the fix."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from etl_pipeline.config.fields import SettingError
from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.sections import complete_and_check
from etl_pipeline.config.yaml_file import YamlFile
from etl_pipeline.model.errors import ConfigError

# An environment variable. Error messages show it where a file's name goes.
_DEFAULTS = Path("ETL_PIPELINE_DEFAULTS")
#: The other sections decide what a table holds, so a file that has one of them has it whole.
_MERGED_SECTIONS = {"pipeline", "target", "storage", "retention", "quality", "metrics", "alerts"}
_MESSAGE_BY_ERROR_TYPE = {
    "missing": "this setting is required.",
    "model_type": "expected keys and values.",
    "dict_type": "expected keys and values.",
    "tuple_type": "expected a list.",
    "too_short": "cannot be empty.",
}


def load_pipeline(path: str | os.PathLike[str]) -> Pipeline:
    """Read a pipeline file. Raises `ConfigError`, with one line for each fault."""
    file = Path(path)
    try:
        content = file.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from None
    return parse_pipeline(content, file)


def parse_pipeline(content: str | bytes, file: Path) -> Pipeline:
    """The pipeline that `file` would give if it held `content`."""
    document, defaults = YamlFile.parse(content, file), _defaults()
    try:
        context = {"file": Path(os.path.normpath(file.absolute()))}
        pipeline = Pipeline.model_validate(_with_defaults(document.data or {}, defaults), context=context)
    except ValidationError as error:
        raise ConfigError(
            "\n".join(_describe(each, file, document, defaults) for each in error.errors())
        ) from None
    try:
        complete_and_check(pipeline)
    except SettingError as error:
        raise ConfigError(_located(str(error), error.path, file, document)) from None
    return pipeline


def _defaults() -> YamlFile:
    """The sections that a deployment gives to every pipeline file."""
    defaults = YamlFile.parse(os.environ.get(str(_DEFAULTS), ""), _DEFAULTS)
    if not isinstance(defaults.data or {}, dict):
        raise ConfigError(f"{_DEFAULTS} must hold sections, such as {{target: {{conn_id: warehouse}}}}.")
    return defaults


def _with_defaults(sections: Any, defaults: YamlFile) -> Any:
    if not isinstance(sections, dict):
        return sections
    merged = dict(defaults.data or {}) | sections
    for name in _MERGED_SECTIONS.intersection(sections, defaults.data or {}):
        # A schema or a login that is meant for one database must not be carried to another.
        own = sections[name] if isinstance(sections[name], dict) else {}
        is_elsewhere = name == "target" and (
            own.keys() & {"url", "conn_id", "path"} or own.get("type") == "sqlite"
        )
        merged[name] = sections[name] if is_elsewhere else _merge(defaults.data[name], sections[name])
    return merged


def _merge(default: Any, own: Any) -> Any:
    """Key by key. An empty `{}` takes nothing from the default."""
    if not (isinstance(default, dict) and isinstance(own, dict) and own):
        return own
    return default | {key: _merge(default.get(key), value) for key, value in own.items()}


def _describe(detail: ErrorDetails, file: Path, document: YamlFile, defaults: YamlFile) -> str:
    cause = detail.get("ctx", {}).get("error")
    path = detail["loc"] + (cause.path if isinstance(cause, SettingError) else ())
    message = _MESSAGE_BY_ERROR_TYPE.get(detail["type"]) or str(cause or f"{detail['msg']}.")
    is_default = defaults.depth_of(path) > document.depth_of(path)
    return _located(message, path, *((_DEFAULTS, defaults) if is_default else (file, document)))


def _located(message: str, path: tuple[str | int, ...], file: Path, document: YamlFile) -> str:
    setting = ".".join(map(str, path))
    return f"{file}, line {document.line_of(path)}: {setting + ': ' if setting else ''}{message}"
