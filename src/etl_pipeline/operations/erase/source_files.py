"""The part of `erase` that reads the source's own files, to say which of them still hold the rows."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import partial

import polars as pl

from etl_pipeline import sources
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Batch, Delivery
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import ERASED, FIELDS, RAW
from etl_pipeline.operations.erase.subject import Subject
from etl_pipeline.steps.extract import discard_copies, extract, filesystem_of
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.deliveries import deliveries_in
from etl_pipeline.steps.plan.listing import every_file
from etl_pipeline.steps.plan.pinning import ColumnPinner
from etl_pipeline.steps.plan.stored import read_ledger
from etl_pipeline.steps.validate.each_row import RowChecker
from etl_pipeline.steps.validate.fixes import Fixes


def search_files(job: Job, schema: Schema, subject: Subject) -> tuple[list[str], list[str]]:
    """The files that hold the rows, and those that could not be read.

    The subject gets the malformed records that have the value, so that those stay out too.
    """
    holding, unreadable, history = [], [], read_ledger(job, dry_run=False).files

    def search(name: str, deliveries: Callable[[], list[Delivery]], dated: datetime | None) -> None:
        try:
            for each in deliveries():
                holding.extend(
                    [name] * _holds(job, schema, subject, each.model_copy(update={"dated": dated}))
                )
                discard_copies(job, each)
        except BatchError:
            unreadable.append(name)

    with sources.open_place(job.source, job.pipeline.root, job.connections) as place:
        for file, dated in every_file(job.source, place).items():
            search(file.name, partial(deliveries_in, job, place, file, history), dated)
    for name in sorted({each.moved_to for each in history.known if each.moved_to}):
        with filesystem_of(job, name, is_moved=True) as archive:
            if (file := archive.find(name)).stamp:
                search(name, partial(deliveries_in, job, archive, file, history), file.modified)
    return list(dict.fromkeys(holding)), unreadable


def _holds(job: Job, schema: Schema, subject: Subject, delivery: Delivery) -> bool:
    batch = Batch(id="", deliveries=(delivery,), table=job.source.table, erased=tuple(subject.erased))
    if (batch := ColumnPinner(job, schema).pin(batch)).error:
        raise BatchError(batch.error)
    checker, found = RowChecker(job, batch, None, findings := Findings()), 0
    for chunk in checker.check_file(batch.deliveries[0], partial(extract, job), Fixes(job.source, ())):
        malformed = chunk.filter(pl.col(FIELDS).is_null())[RAW]
        subject.add_records(records := malformed.filter(subject.is_in(malformed)), are_malformed=True)
        found += len(records)
    return bool(found or findings.passed_over.get(ERASED))
