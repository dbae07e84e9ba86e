"""`type: fixed_width`: text whose fields stand at fixed positions."""

from __future__ import annotations

from etl_pipeline.config.kinds.files import WithRecordTypes


class FixedWidthSettings(WithRecordTypes):
    """The positions are under `columns`, as each column's `at`, and `check_source` checks them."""
