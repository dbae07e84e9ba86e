"""What Airflow keeps in its own database: connections, Variables and DAGs.

A task asks Airflow's API, since it may not reach that database. Any other process reads it, if it can.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from etl_pipeline.model.connections import DagState
from etl_pipeline.model.errors import ConfigError


def is_in_task() -> bool:
    runner = sys.modules.get("airflow.sdk.execution_time.task_runner")
    return getattr(runner, "SUPERVISOR_COMMS", None) is not None


@contextmanager
def saved_connections() -> Iterator[None]:
    """Inside, a hook also finds the connections that were saved in Airflow's UI."""
    switch = "_AIRFLOW_PROCESS_CONTEXT"  # Airflow's own servers set it, for the same purpose.
    if is_in_task() or switch in os.environ or not _is_set_up():
        yield
        return
    os.environ[switch] = "server"
    try:
        yield
    finally:
        os.environ.pop(switch, None)


def variable(name: str) -> str | None:
    from airflow.sdk import Variable

    with saved_connections():
        value = Variable.get(name, default=None)
    if value is None and not is_in_task():
        with _database():  # Raises if it is out of reach, since the Variable may then exist after all.
            pass
    return None if value is None else str(value)


def set_variable(name: str, value: str | None) -> None:
    """Set an Airflow Variable, or delete it if `value` is None."""
    store: Any
    if is_in_task():
        from airflow.sdk import Variable as store  # noqa: N813

        store.set(name, value) if value else store.delete(name)
        return
    with _database() as session:
        from airflow.models import Variable as store  # noqa: N813

        store.set(name, value, session=session) if value else store.delete(name, session=session)


def dag_states(dag_ids: Collection[str]) -> dict[str, DagState]:
    """Empty where Airflow's database is out of reach. A DAG that is no longer defined is left out."""
    with suppress(ConfigError), _database() as session:
        from airflow.models import DagModel, DagRun
        from sqlalchemy import func, select, tuple_

        is_failed = (DagRun.dag_id.in_(dag_ids), DagRun.state == "failed")
        latest = select(DagRun.dag_id, func.max(DagRun.end_date)).where(*is_failed).group_by(DagRun.dag_id)
        runs = select(DagRun.dag_id, DagRun.run_id, DagRun.end_date, DagRun.conf).where(
            *is_failed, tuple_(DagRun.dag_id, DagRun.end_date).in_(latest)
        )
        failed = {
            dag_id: (run_id, ended_at)
            for dag_id, run_id, ended_at, conf in session.execute(runs)
            if not (conf or {}).get("dry_run")
        }
        dags = select(DagModel.dag_id, DagModel.is_paused).where(
            DagModel.dag_id.in_(dag_ids), ~DagModel.is_stale
        )
        return {dag_id: DagState(paused, *failed.get(dag_id, ())) for dag_id, paused in session.execute(dags)}
    return {}


def dag_tags(dag_id: str) -> set[str]:
    """The tags of a DAG, or none if Airflow cannot be asked."""
    with suppress(Exception):
        if is_in_task():
            from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

            return set(RuntimeTaskInstance.get_dag(dag_id).tags)
        with _database() as session:
            from airflow.models import DagModel

            found = session.get(DagModel, dag_id)
            return {each.name for each in found.tags}
    return set()


def _is_set_up() -> bool:
    """Whether this machine has Airflow's settings or database.

    Ask before importing Airflow, which takes seconds and makes a home folder where there is none.
    """
    home = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser()
    is_stated = any(
        name.startswith(("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "AIRFLOW_CONFIG")) for name in os.environ
    )
    return is_stated or (home / "airflow.cfg").exists() or (home / "airflow.db").exists()


@contextmanager
def _database() -> Iterator[Any]:
    problem = (
        "Airflow's database cannot be reached from here. Use the AIRFLOW_HOME and settings of your Airflow."
    )
    if is_in_task() or not _is_set_up():
        raise ConfigError(problem)
    from airflow.utils.session import create_session
    from sqlalchemy import text
    from sqlalchemy.exc import SQLAlchemyError

    try:
        with create_session() as session:
            session.execute(text("select 1 from variable where 1 = 0"))
            yield session
    except (SQLAlchemyError, RuntimeError):  # Its message may hold the database's URL.
        raise ConfigError(problem) from None
