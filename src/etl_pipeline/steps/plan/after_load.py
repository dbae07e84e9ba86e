"""After a load: moving the files that have loaded to the source's archive."""

from __future__ import annotations

import filecmp
import hashlib
import posixpath
from pathlib import Path
from tempfile import TemporaryDirectory

from etl_pipeline.ledger.files import FileHistory, FileStatus, KnownFile
from etl_pipeline.model.errors import BatchError
from etl_pipeline.sources import open_place
from etl_pipeline.steps.extract import filesystem_of
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.listing import every_file, marker_of
from etl_pipeline.storage import FileSystem
from etl_pipeline.storage.filesystem import Listed


def move_loaded_files(job: Job) -> None:
    """Those of any run, since one may have been killed. The ledger learns of a move before it is made."""
    source = job.source
    if not source.after_load:
        return
    with (
        job.environment.locked(source.name) as ledger,
        open_place(source, source.root, job.connections) as place,
        filesystem_of(job, source.after_load.move_to, is_moved=True) as archive,
    ):
        history, files = ledger.files.history(), every_file(source, place)
        loaded = {file: held for file in files if (held := _loaded_contents(history, file))}
        folder = place.folder_of(source.dated.glob() if source.dated else source.path)
        root = archive.locate(source.after_load.move_to)
        is_same = archive.name("/") == place.name("/") and source.after_load.conn_id in (None, source.conn_id)
        if is_same and posixpath.normpath(folder) == root:
            raise BatchError("after_load.move_to is the folder that the files come to. Name another.")
        # A marker that stayed would vouch for the next file of that name, before that is complete.
        awaited = {marker_of(source, file) for file in files if file not in loaded}
        for file, held in loaded.items():
            name = archive.name(posixpath.join(root, posixpath.relpath(place.locate(file.name), folder)))
            name = _free_name(place, file, archive, name)
            with ledger.database.transaction():
                for known in held:
                    ledger.files.record_move(known, name)
            if place.find(file.name).stamp != file.stamp:
                continue
            if source.marker and marker_of(source, file) not in awaited:
                place.remove_file(marker_of(source, file))
            if is_same:
                place.move(file.name, name)
            else:
                place.send(file.name, archive, name)
                place.remove_file(file.name)


def _loaded_contents(history: FileHistory, file: Listed) -> list[KnownFile]:
    """Empty unless all that the file holds has loaded, under this name or another."""
    held = history.held_by(file.name, file.stamp)
    is_done = all(
        each.status is FileStatus.LOADED
        or (each.status is FileStatus.REPEAT and history.has_loaded_content(each.fingerprint))
        for each in held
    )
    return held if is_done else []


def _free_name(place: FileSystem, file: Listed, archive: FileSystem, name: str) -> str:
    """That name, unless another file has it. Then one that only this file gets, however often it is tried."""
    if not (found := archive.find(name)).stamp:
        return name
    if found.size == file.size:
        with TemporaryDirectory() as folder:
            place.download(file.name, ours := Path(folder, "ours"))
            archive.download(name, theirs := Path(folder, "theirs"))
            if filecmp.cmp(ours, theirs, shallow=False):
                return name
    folder, _, base = name.rpartition("/")
    stem, dot, suffixes = base.partition(".")
    mark = hashlib.sha256(f"{file.name}{file.stamp}".encode()).hexdigest()[:8]
    return f"{folder}/{stem}.{file.modified:%Y%m%d}-{mark}{dot}{suffixes}"
