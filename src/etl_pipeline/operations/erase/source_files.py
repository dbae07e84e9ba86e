"""The part of `erase` that reads the source's own files, to say which of them still hold the rows."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import partial

import polars as pl

from etl_pipeline import sources
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Batch, Delivery
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import ERASED, FIELDS, RAW
from etl_pipeline.operations.erase.subject import Subject
from etl_pipeline.steps.extract import download, extract
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.listing import every_file
from etl_pipeline.steps.plan.pinning import ColumnPinner
from etl_pipeline.steps.validate.each_row import RowChecker
from etl_pipeline.steps.validate.fixes import Fixes


def search_files(job: Job, schema: Schema, subject: Subject) -> tuple[list[str], list[str]]:
    """The files that hold the rows, and those that could not be read.

    The subject gets the malformed records that have the value, so that those stay out too.
    """
    holding, unreadable = [], []
    with sources.open_place(job.source, job.pipeline.root, job.connections) as place:
        for file, dated in every_file(job.source, place).items():
            known = {"file": file.name, "size": file.size, "stamp": file.stamp, "dated": dated}
            delivery = Delivery.model_validate(known | {"fingerprint": "", "delivered_at": datetime.now(UTC)})
            try:
                copy = download(job, place, file.name)
                holding += [file.name] * _holds(job, schema, subject, delivery)
            except BatchError:
                unreadable.append(file.name)
            else:
                if not job.source.is_on_disk:
                    copy.unlink()
    return holding, unreadable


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
