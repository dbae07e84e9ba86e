"""The base of every settings model, and the kinds of value that several settings share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, SecretStr, model_validator
from pydantic_core import ErrorDetails

from etl_pipeline.model.errors import did_you_mean
from etl_pipeline.model.names import MAX_NAME_BYTES, is_reserved

# For each format, the power of ten that turns its unit into microseconds.
EPOCH_FORMATS = {"epoch_seconds": 6, "epoch_milliseconds": 3, "epoch_microseconds": 0}
SERIAL_FORMAT = "spreadsheet_serial"
BUCKET = r"(s3|gs|abfss?)://([\w.@-]|\$\{[^}]+\})+(/|$)"
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_DURATION = r"^(\d{1,9}) ?([smhd])$"
REQUIRED = "this setting is required."
_MESSAGE_BY_ERROR_TYPE = {
    "missing": REQUIRED,
    "model_type": "expected keys and values.",
    "dict_type": "expected keys and values.",
    "tuple_type": "expected a list.",
    "too_short": "cannot be empty.",
}


class SettingError(ValueError):
    """An error in one setting. `path` is the setting's position below the model that raised it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Settings(BaseModel):
    # The docstring under a field is its text in the manual, which scripts/generate_reference.py reads.
    # Pydantic's `use_attribute_docstrings` would parse the source of every model on each import.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    advice = did_you_mean(key, known) or f" The keys here are: {', '.join(known)}."
                    raise SettingError(f"unknown key.{advice}", key)
        return given


def describe_error(detail: ErrorDetails) -> tuple[str, tuple[str | int, ...]]:
    """One of pydantic's errors as a message, and the path of its setting."""
    cause = detail.get("ctx", {}).get("error")
    path = detail["loc"] + (cause.path if isinstance(cause, SettingError) else ())
    return _MESSAGE_BY_ERROR_TYPE.get(detail["type"]) or str(cause or f"{detail['msg']}."), path


def only_for_types(types: Sequence[str], actual: str) -> str:
    """The message for a setting that a source or a destination of the type `actual` does not take."""
    choices = " or ".join(filter(None, [", ".join(types[:-1]), types[-1]]))
    return f"applies to {choices}, but the type here is {actual}. Remove the setting, or correct the type."


def parse_duration(given: object) -> timedelta:
    match = re.match(_DURATION, str(given))
    if not match:
        raise ValueError(f'"{given}" is not a duration. Write a number and s, m, h or d, such as 30m.')
    return timedelta(seconds=int(match[1]) * _SECONDS[match[2]])


def spell_duration(duration: timedelta) -> str:
    """Rounded to the largest unit that fits twice or more, or exactly once: 90m, 3h, 1d."""
    seconds = max(round(duration.total_seconds()), 0)
    fitting = (unit for unit, size in _SECONDS.items() if seconds >= 2 * size or seconds == size)
    unit = [*fitting][-1] if seconds else "s"
    return f"{round(seconds / _SECONDS[unit])}{unit}"


def to_epoch(moment: datetime, time_format: str | None, *, up: bool) -> int | None:
    """The moment as a whole number in an epoch format, rounded up or down. None in any other format."""
    if time_format not in EPOCH_FORMATS:
        return None
    unit = timedelta(microseconds=10 ** EPOCH_FORMATS[time_format])
    count, rest = divmod(moment - datetime.fromtimestamp(0, UTC), unit)
    return count + bool(up and rest)


def literal_offset(time_format: str) -> str:
    """`Z` or `+02:00`, if the format spells one out after its time, and else nothing."""
    found = re.search(r"%[MSfp] ?(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-]\d\d):?(\d\d))(?: %Y)?$", time_format)
    return "" if not found else "Z" if found[1] else f"{found[2]}:{found[3]}"


def check_scheme(url: SecretStr, known: tuple[str, ...]) -> None:
    """Raises `SettingError`. A scheme that comes from the environment is checked when it is used."""
    found = re.match(r"([a-z][a-z0-9]*)(\+\w+)?://", url.get_secret_value(), re.IGNORECASE)
    if found and found[1].lower() not in known:
        raise SettingError(f"{found[1]}:// is not supported here. Use {':// or '.join(known)}://.", "url")


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or len(name) > MAX_NAME_BYTES:
        raise ValueError(f'"{name}" must be at most {MAX_NAME_BYTES} letters, digits and underscores.')
    return name


def _time_format(pattern: str) -> str:
    if pattern in (*EPOCH_FORMATS, SERIAL_FORMAT):
        return pattern
    used = set(re.findall(r"%-?(.?)", pattern))
    if unknown := used - set("YymbBdejHIMSfpzaA%"):
        raise ValueError(f'"%{min(unknown)}" is not supported in a format.')
    if not (used & set("Yy") and ("j" in used or (used & set("mbB") and used & set("de")))):
        raise ValueError(
            f'"{pattern}" must give a year, month and day, as "%d/%m/%Y" does, '
            f"or be {', '.join(EPOCH_FORMATS)} or {SERIAL_FORMAT}."
        )
    if bool(used & set("HI")) != ("M" in used) or ("I" in used) != ("p" in used):
        raise ValueError(f'"{pattern}" must write a time as %H:%M, or as %I:%M with %p.')
    return pattern


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Use a name such as Europe/London.') from None


def _without_schema(name: object) -> object:
    if isinstance(name, str) and re.fullmatch(r"\w+\.\w+", name):
        schema, table = name.split(".")
        raise ValueError(f"write {table} here, and set target.schema to {schema}.")
    return name


def _table_name(name: str) -> str:
    if is_reserved(name):
        raise ValueError(f"{name} is a reserved name.")
    return name.lower()  # So that it can be queried without quotes in PostgreSQL.


def _column_reference(given: str) -> str:
    if not re.fullmatch(r"[\w-]+\.[^.]+", given):
        raise ValueError(f'"{given}" must name a source or a table, and its column, as in customers.id.')
    return given


def _percentage(given: object) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(given))
    if not match or float(match[1]) > 100:
        raise ValueError(f'"{given}" is not a percentage. Write it with its sign, such as 5%.')
    return float(match[1])


def _folder(given: str) -> str:
    if not given or ("://" in given and not re.match(rf"{BUCKET}|\$\{{", given)):
        raise ValueError(
            "must be a folder on disk, or s3://bucket/prefix, or the same with gs:// or abfs://."
        )
    return given


def check_location(path: str) -> str:
    if "://" in path and not re.match(rf"{BUCKET}|sftp://[^/@:]*/", path):
        raise ValueError(
            "must be on disk, or s3://bucket/key, gs://bucket/key, abfs://container/key, "
            "or sftp://host/path with the login and port in conn_id."
        )
    return path


def one_or_many(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


def short_for(key: str, model: type[Settings]) -> BeforeValidator:
    """Lets plain text stand for one key of `model`, as `lake: PATH` does for `lake: {path: PATH}`."""
    return BeforeValidator(
        lambda given: {key: given} if isinstance(given, str) else given, json_schema_input_type=model | str
    )


def with_floats(given: Any) -> Any:
    """With each `Decimal` as a float, for values that are passed on to a library that expects JSON's."""
    if isinstance(given, dict):
        return {key: with_floats(value) for key, value in given.items()}
    if isinstance(given, list):
        return [with_floats(value) for value in given]
    return float(given) if isinstance(given, Decimal) else given


Duration = Annotated[timedelta, BeforeValidator(parse_duration, json_schema_input_type=str)]
Folder = Annotated[str, AfterValidator(_folder)]
Identifier = Annotated[str, AfterValidator(_identifier)]
TableName = Annotated[Identifier, BeforeValidator(_without_schema), AfterValidator(_table_name)]
ColumnReference = Annotated[str, AfterValidator(_column_reference)]
Percentage = Annotated[float, BeforeValidator(_percentage, json_schema_input_type=str)]
TimeFormat = Annotated[str, AfterValidator(_time_format)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
#: Lets a list of one text be written without its brackets.
ONE_OR_MANY = BeforeValidator(one_or_many, json_schema_input_type=str | list[str])
Secrets = Annotated[tuple[SecretStr, ...], ONE_OR_MANY]
Names = Annotated[tuple[str, ...], ONE_OR_MANY]
