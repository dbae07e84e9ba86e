"""The ledger: what the target database records about runs, files, marks, rejects and schemas."""

from __future__ import annotations

from etl_pipeline.databases.database import Database
from etl_pipeline.ledger.actions import ActionLog
from etl_pipeline.ledger.change_sets import ChangeSetLog
from etl_pipeline.ledger.dates import DateLog
from etl_pipeline.ledger.erasures import ErasureLog
from etl_pipeline.ledger.files import FileStore
from etl_pipeline.ledger.history import RunHistory
from etl_pipeline.ledger.lake_files import LakeCatalog
from etl_pipeline.ledger.marks import MarkStore
from etl_pipeline.ledger.outages import OutageLog
from etl_pipeline.ledger.rejects import RejectStore
from etl_pipeline.ledger.runs import RunLog
from etl_pipeline.ledger.schemas import SchemaStore
from etl_pipeline.ledger.source_tables import CheckpointStore, SourceTables
from etl_pipeline.ledger.undo_records import UndoRecords


class Ledger:
    """One source's records, kept under its name and its pipeline's. Write only under the source's lock."""

    def __init__(self, database: Database, pipeline: str, source: str) -> None:
        owner = self.database, self.pipeline, self.source = database, pipeline, source
        self.runs = RunLog(*owner)
        self.history = RunHistory(*owner)
        self.files = FileStore(*owner)
        self.dates = DateLog(*owner)
        self.marks = MarkStore(*owner)
        self.rejects = RejectStore(*owner)
        self.schemas = SchemaStore(*owner)
        self.lake = LakeCatalog(*owner)
        self.undo = UndoRecords(*owner)
        self.erasures = ErasureLog(*owner)
        self.actions = ActionLog(*owner)
        self.outages = OutageLog(*owner)
        self.change_sets = ChangeSetLog(*owner)
        self.tables = SourceTables(*owner)
        self.checkpoints = CheckpointStore(*owner)
