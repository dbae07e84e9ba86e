"""`type: excel`: one sheet of a workbook."""

from __future__ import annotations

from etl_pipeline.config.kinds.files import WithHeader


class WorkbookSettings(WithHeader):
    sheet: str | None = None
    """The sheet to read, by its name or its number from 1. By default it is the sheet with the source's
    columns, or else the first visible one that holds a table."""
