"""The `storage` and `retention` sections: where work files and reports are kept, and for how long."""

from __future__ import annotations

from datetime import timedelta

from etl_pipeline.config.fields import Duration, Folder, Settings


class Storage(Settings):
    work: Folder | None = None
    """Where a DAG's tasks hand chunks on: a shared folder, or one in a bucket. Omitted: var/work/."""
    reports: Folder | None = None
    """Where reports, Data Docs, migrations and the state of alerts go, in the same form."""
    conn_id: str | None = None
    """The Airflow connection for those buckets. Omitted: the cloud's default."""


class Retention(Settings):
    rejects: Duration = timedelta(days=90)
    """How long a reject is kept once it is no longer open."""
    undo: Duration = timedelta(days=7)
    """How long a run can be undone. With 0s, overwritten rows are not kept."""
