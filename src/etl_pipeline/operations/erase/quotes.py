"""The part of `erase` that clears what may quote a row: messages, pages, stored results and work areas."""

from __future__ import annotations

from collections.abc import Iterator

from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.ledger import Ledger
from etl_pipeline.report.archive import Archive
from etl_pipeline.report.redaction import Redactor
from etl_pipeline.steps import work_area
from etl_pipeline.steps.job import Job
from etl_pipeline.storage import Store

#: Each table of the ledger that holds messages, with its key column and its message column.
MESSAGES = [
    ("pipeline_runs", "run_id", "error"),
    ("pipeline_batches", "batch_id", "error"),
    ("_pipeline_actions", "action_id", "outcome"),
]


def clear_quotes(job: Job, ledger: Ledger, redactor: Redactor) -> None:
    """Redact what is stored about the source, and about the transforms, which may have read its rows."""
    for name in [job.source.name, TRANSFORMS]:
        log = Ledger(ledger.database, ledger.pipeline, name).erasures
        for place in MESSAGES:
            for row, text in log.messages(*place):
                if (cleared := redactor.text(text)) != text:
                    log.set_message(*place, row, cleared)
        for store, file in _files(job.environment.archive(name)):
            clear = redactor.page if file.endswith(".html") else redactor.json
            if (content := store.get(file)) and (new := clear(content)) != content:
                store.put(file, new)
    for store in (work_area.shared(job), Store.on_disk(job.work.parent)):
        for area in (each for each in work_area.areas_of(job, store) if each != job.area):
            # A run that is under way can make its chunks again, so remove only those. If its notes quote an
            # erased value, they cannot be corrected, so remove its whole work area.
            notes = (store.get(f"{area}/{name}") for name in store.list(area) if name.endswith(".json"))
            store.remove(area if any(redactor.is_in(each) for each in notes if each) else f"{area}/data")


def _files(archive: Archive) -> Iterator[tuple[Store, str]]:
    store = archive.store
    for folder in (archive.folder("reports"), archive.folder("alerts")):
        yield from ((store, f"{folder}/{name}") for name in store.list(folder))
    for entry in (f"{archive.folder('data_docs')}/{name}" for name in archive.entries("data_docs")):
        yield from ((store, f"{entry}/{name}") for name in store.list(entry) if name.endswith(".html"))
        for results, folder in archive.result_folders(entry):
            for moment in (f"{folder}/{name}" for name in results.list(folder)):
                yield from ((results, f"{moment}/{name}") for name in results.list(moment))
