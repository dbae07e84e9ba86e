"""The settings of every source that reads files, and those that several file formats share."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from etl_pipeline.config.code import CodeName
from etl_pipeline.config.dated import DatedPath
from etl_pipeline.config.fields import (
    Duration,
    SettingError,
    check_location,
)
from etl_pipeline.config.kinds.base import WithConnection, WithDecimalMark
from etl_pipeline.config.records import Records, Trailer
from etl_pipeline.config.transfer import AfterLoad, Decrypt, Due

_NEEDS_LOGIN = "an sftp:// path needs conn_id, the id of an Airflow connection with the login."


def _path(path: str) -> str:
    DatedPath.parse(check_location(path))
    return path


class FileSettings(WithDecimalMark, WithConnection):
    """A `parquet` source has just these."""

    path: Annotated[str, AfterValidator(_path)] = ""
    """The file, folder or glob to read, such as `landing/*.csv`. Every file source needs it. It may start
    with `s3://`, `gs://`, `abfs://` or `sftp://`, and may hold a date such as `{{ ds }}`. See
    [Sources](sources.md#files)."""
    settle: Duration | None = None
    """Leave a file for a later run if it has changed within this time, such as `5m`. Use it when a sender may
    still be writing."""
    marker: str | None = Field(None, pattern=r"^[^/]+$")
    """Leave a file for a later run until a file of this name is beside it, such as `_SUCCESS`,
    `"{name}.done"` or `"{stem}.ok"`."""
    wait_for: Duration | None = None
    """How long after its scheduled time a DAG run waits for its file, such as `6h`. If the file does not
    come, the run fails. It needs a date in `path`, and Airflow's triggerer, since the wait is deferred."""
    due: Due | None = None
    """Raise the `overdue` alert when a business day's file has not loaded in time. It needs a cron
    `schedule`. See [A bank's file](../guides/bank.md#files-that-do-not-come)."""
    decrypt: Decrypt | None = None
    """The keys for files that are encrypted or signed with PGP. See
    [A bank's file](../guides/bank.md#pgp)."""
    members: str | None = None
    """Which files to read in a zip or tar archive, as a glob such as `"*.txt"`. By default all are read, if
    they have the same suffix."""
    prepare: CodeName | None = None
    """A function of yours that takes a file's bytes and returns the bytes to read, such as
    `team.files:unwrap`. See [Your own Python](../guides/python.md#unwrap-a-file-with-prepare)."""
    after_load: AfterLoad | None = None
    """Move each file to another folder once it has loaded. See
    [A bank's file](../guides/bank.md#moving-files-away)."""

    @property
    def is_on_disk(self) -> bool:
        return bool(self.path) and "://" not in self.path

    @property
    def dated(self) -> DatedPath | None:
        return DatedPath.parse(self.path)

    def conn_id_for(self, other_path: str) -> str | None:
        """The source's `conn_id` if `other_path` has the same scheme as `path`, such as s3://."""
        own, other = (each.replace("abfss:", "abfs:").partition("://") for each in (self.path, other_path))
        return self.conn_id if own[1] and own[0] == other[0] else None

    def _check(self) -> None:
        self._require("path")
        if self.path.startswith("sftp://") and not self.conn_id:
            raise SettingError(_NEEDS_LOGIN, "path")
        if self.is_on_disk and self.conn_id:
            raise SettingError("needs a path that starts with s3://, gs://, abfs:// or sftp://.", "conn_id")
        if self.wait_for and not self.dated:
            raise SettingError("needs a date in path, such as {{ ds }}.", "wait_for")
        archive = self.after_load and not self.after_load.conn_id and self.after_load.move_to
        if archive and archive.startswith("sftp://") and not self.conn_id_for(archive):
            raise SettingError(_NEEDS_LOGIN, "after_load")


class WithHeader(FileSettings):
    """For the formats that have a header above their rows."""

    header: bool = True
    """Write `false` if the files have no header. `columns` must then list every column in the file's order.
    See [Files with no header](files.md#files-with-no-header)."""
    header_row: int | None = Field(None, ge=1)
    """The line or sheet row of the header, counted from 1. By default it is detected in each file."""
    totals: Literal["skip", "load"] | None = None
    """What to do with [rows of totals and trailers](files.md#totals-and-trailers). `skip` passes over them,
    and `load` takes them for data. Without it, a reject, a warning or an error points them out."""

    def _check(self) -> None:
        if self.header_row and not self.header:
            raise SettingError("cannot go with header: false.", "header_row")


class WithRecordTypes(FileSettings):
    """For the formats in which the start of a line can say what type of record it is."""

    records: Records = Records()
    """Which lines are data, in a file with several types of record. See
    [A bank's file](../guides/bank.md#records)."""
    trailer: Trailer | None = None
    """The file's last record, whose count and totals must agree with the data before anything loads. See
    [A bank's file](../guides/bank.md#the-trailer)."""
