"""From a path to a `Pipeline`, or to errors that give the file, the line and the fix."""

from __future__ import annotations

import os
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from etl_pipeline.config.fields import SettingError
from etl_pipeline.config.pipeline import Pipeline
from etl_pipeline.config.sections import complete_and_check
from etl_pipeline.config.yaml_file import YamlFile
from etl_pipeline.model.errors import ConfigError

# An environment variable. Error messages show it where a file's name goes.
_DEFAULTS = Path("ETL_PIPELINE_DEFAULTS")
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
    sections, origins = document.data or {}, dict[object, tuple[Path, YamlFile]]()
    if isinstance(sections, dict):
        inherited = {name: value for name, value in (defaults.data or {}).items() if name not in sections}
        sections, origins = inherited | sections, {(name,): (_DEFAULTS, defaults) for name in inherited}
    try:
        context = {"file": Path(os.path.normpath(file.absolute()))}
        pipeline = Pipeline.model_validate(sections, context=context)
    except ValidationError as error:
        faults = (_describe(each, *origins.get(each["loc"][:1], (file, document))) for each in error.errors())
        raise ConfigError("\n".join(faults)) from None
    try:
        complete_and_check(pipeline)
    except SettingError as error:
        raise ConfigError(_located(str(error), error.path, file, document)) from None
    return pipeline


def _defaults() -> YamlFile:
    """The sections that a deployment gives to each pipeline file that lacks them."""
    defaults = YamlFile.parse(os.environ.get(str(_DEFAULTS), ""), _DEFAULTS)
    if not isinstance(defaults.data or {}, dict):
        raise ConfigError(f"{_DEFAULTS} must hold sections, such as {{target: {{conn_id: warehouse}}}}.")
    return defaults


def _describe(detail: ErrorDetails, file: Path, document: YamlFile) -> str:
    cause = detail.get("ctx", {}).get("error")
    path = detail["loc"] + (cause.path if isinstance(cause, SettingError) else ())
    message = _MESSAGE_BY_ERROR_TYPE.get(detail["type"]) or str(cause or f"{detail['msg']}.")
    return _located(message, path, file, document)


def _located(message: str, path: tuple[str | int, ...], file: Path, document: YamlFile) -> str:
    setting = ".".join(map(str, path))
    return f"{file}, line {document.line_of(path)}: {setting + ': ' if setting else ''}{message}"
