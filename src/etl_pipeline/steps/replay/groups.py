"""The part of a replay that gives rules that relate rows the rest of the batch that they were run on."""

from __future__ import annotations

from collections.abc import Iterator

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.rejects import Code, Selection, StoredReject
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.validate import suite_runner_for


def companions(job: Job, ledger: Ledger, batch: Batch) -> Iterator[list[StoredReject]]:
    """The earlier batch's rejects that only such a rule keeps out. Alone, each copy would be unique."""
    assert batch.replay
    runner = suite_runner_for(job, batch)
    if not (runner and (endings := tuple(f" fails {rule.description}" for rule in runner.relating_rules))):
        return
    earlier = batch.replay.model_dump(include={"run_id", "batch_id"})
    selection = Selection(
        source=job.source.name, status="quarantined", code=Code.EXPECTATION_FAILED, **earlier
    )
    for page in ledger.rejects.search.pages(selection):
        yield [each for each in page if any(reason.message.endswith(endings) for reason in each.reasons)]
