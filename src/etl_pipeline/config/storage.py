"""The `storage` and `retention` sections: where work files and reports are kept, and for how long."""

from __future__ import annotations

from datetime import timedelta

from etl_pipeline.config.fields import Duration, Folder, Settings


class Storage(Settings):
    work: Folder | None = None
    """The folder, on disk or in a bucket, through which a DAG's tasks pass rows to each other. By default it
    is `var/work/`."""
    reports: Folder | None = None
    """The folder, on disk or in a bucket, for reports, Data Docs, migration scripts and the state of alerts.
    By default it is `var/`."""
    conn_id: str | None = None
    """The id of the Airflow connection to those buckets. By default it is the cloud's default connection."""


class Retention(Settings):
    rejects: Duration = timedelta(days=90)
    """How long a reject is kept once it is no longer open. It is always kept at least as long as `undo`."""
    undo: Duration = timedelta(days=7)
    """How long a run can be undone. With `0s`, no copies of overwritten rows are kept."""
