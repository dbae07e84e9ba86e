"""`type: json`: JSON documents and JSON Lines."""

from __future__ import annotations

from typing import Literal

from etl_pipeline.config.kinds.base import WithChildren, WithRootKey
from etl_pipeline.config.kinds.files import FileSettings


class JsonSettings(WithChildren, WithRootKey, FileSettings):
    envelope: Literal["debezium"] | None = None
    """Write `debezium` if each record is a [Debezium change event](../guides/debezium.md). It needs `key`."""
