"""The task that waits for a run's file, and holds no worker while it does."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.providers.standard.triggers.temporal import DateTimeTrigger
from airflow.sdk import BaseOperator, Context, timezone

from etl_pipeline.airflow.failures import retried_if_transient
from etl_pipeline.airflow.tasks import SourceTasks
from etl_pipeline.model.errors import BatchError, TransientError

_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=15), timedelta(minutes=5)


class WaitForFile(BaseOperator):
    """Succeeds when the file is ready or `wait_for` has passed.

    If the file is still missing, `plan` fails and not this task, so that the ledger records the failure.
    """

    def __init__(self, *, steps: SourceTasks, **settings: Any) -> None:
        super().__init__(**settings)
        self._steps, self._source = steps, steps.source
        self.execution_timeout = None  # Airflow would count the time spent deferred against this timeout.

    @retried_if_transient
    def execute(self, context: Context, event: object = None) -> None:
        from etl_pipeline.steps.plan.listing import is_overdue

        try:
            if not is_overdue(self._steps.job, self._steps.options(context)):
                return
        except BatchError:
            return
        except TransientError as error:
            self.log.warning("%s", error)
        assert self._source.wait_for
        now, deadline = datetime.now(UTC), context["dag_run"].run_after + self._source.wait_for
        if now < deadline:
            # Check less often the longer the run has waited.
            waited = now - (context["dag_run"].start_date or now)
            moment = min(deadline, now + min(max(waited / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            self.log.info("The file is not ready. Waiting until %s at most.", deadline)
            self.defer(trigger=DateTimeTrigger(timezone.coerce_datetime(moment)), method_name="execute")
