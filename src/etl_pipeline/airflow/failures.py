"""Which failures of a task Airflow may retry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, AirflowTaskTimeout

from etl_pipeline.model.errors import PipelineError, TransientError
from etl_pipeline.steps.work_area import Terminated, raising_on_sigterm

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def retried_if_transient(step: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Let Airflow retry only a `TransientError`. Any other error would recur, so it fails the task."""

    @wraps(step)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return step(*args, **kwargs)
        except (TransientError, AirflowSkipException, AirflowFailException):
            raise
        except (Exception, AirflowTaskTimeout) as error:
            raise AirflowFailException(
                str(error) if isinstance(error, PipelineError) else repr(error)
            ) from error

    return guarded


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Airflow's own handler only calls `on_kill`, so a step would run on until SIGKILL, and not clean up."""
    try:
        with raising_on_sigterm():
            yield
    except Terminated as error:  # A lost worker deserves a retry.
        raise TransientError("The task was stopped by SIGTERM.") from error
