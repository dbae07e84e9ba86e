"""One strategy for each mode. Outside `config/` and this package, nothing asks what the mode is."""

from __future__ import annotations

from collections.abc import Sequence

from etl_pipeline.config import Source
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Column
from etl_pipeline.write.schema_change import SchemaChange
from etl_pipeline.write.strategies.append import Append
from etl_pipeline.write.strategies.base import Strategy
from etl_pipeline.write.strategies.history import History
from etl_pipeline.write.strategies.insert import Insert
from etl_pipeline.write.strategies.replace import Replace
from etl_pipeline.write.strategies.upsert import Upsert

STRATEGIES: dict[str, type[Strategy]] = {
    "append": Append,
    "history": History,
    "insert": Insert,
    "replace": Replace,
    "upsert": Upsert,
}


def strategy_for(source: Source) -> type[Strategy]:
    return STRATEGIES[source.mode]


def loads_each_snapshot(source: Source) -> bool:
    """Whether every date's snapshot loads, and not only the newest."""
    return strategy_for(source).keeps_versions and source.is_snapshot and bool(source.dated)


def schema_change(
    ledger: Ledger, source: Source, columns: Sequence[Column], *, may_rewrite: bool, is_whole: bool
) -> SchemaChange:
    strategy = strategy_for(source)
    is_by_hash = source.rereads and strategy.only_adds_rows
    return SchemaChange(
        ledger,
        source,
        [*columns, *strategy.own_columns(source)],
        may_rewrite=may_rewrite,
        is_by_hash=is_by_hash,
        is_whole=is_whole,
    )
