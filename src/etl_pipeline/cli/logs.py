"""Which log lines a command shows."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

_AIRFLOW_LEVEL = "AIRFLOW__LOGGING__LOGGING_LEVEL"


@contextmanager
def quiet_logs() -> Iterator[None]:
    """Show only warnings and errors, even if a `conn_id` makes the command import Airflow.

    Importing Airflow sets up logging for the whole process, at the level in Airflow's own settings.
    """
    before = os.environ.get(_AIRFLOW_LEVEL)
    os.environ[_AIRFLOW_LEVEL] = "WARNING"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_AIRFLOW_LEVEL, None)
        else:
            os.environ[_AIRFLOW_LEVEL] = before


@contextmanager
def verbose_logs() -> Iterator[None]:
    """Write each of this package's log lines to standard error, once.

    They bypass the root logger, whose handler Airflow replaces with one that drops the SQL.
    """
    logger, handler = logging.getLogger("etl_pipeline"), logging.StreamHandler()
    level, propagates = logger.level, logger.propagate
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagates
