"""A run's work, in shares that are each worth a task."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch, Delivery, Plan


@dataclass(frozen=True)
class Part:
    """Every nth chunk of one file of a large batch. That needs no knowledge of how many chunks it has."""

    batch: Batch
    file: int
    number: int
    count: int

    @property
    def delivery(self) -> Delivery:
        return self.batch.deliveries[self.file]

    @property
    def chunks(self) -> slice:
        return slice(self.number, None, self.count)


@dataclass
class Shard:
    batches: list[Batch] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    @property
    def to_extract(self) -> list[Delivery]:
        whole = [each for batch in self.batches if not batch.error for each in batch.deliveries]
        return whole + [part.delivery for part in self.parts if not part.number]


def shards(run: Plan) -> list[Shard]:
    budget = max(limits.SHARD_BYTES, 2 * sum(batch.size for batch in run.batches) // limits.MAX_SHARDS)
    found: list[Shard] = []
    used = 0
    for work, size in (each for batch in run.batches for each in _pieces(batch, budget)):
        if not found or used + size > budget:
            found.append(Shard())
            used = 0
        if isinstance(work, Part):
            found[-1].parts.append(work)
        else:
            found[-1].batches.append(work)
        used += size
    return found


def _pieces(batch: Batch, budget: int) -> Iterator[tuple[Batch | Part, int]]:
    """Each with its size."""
    if batch.error or batch.size < 2 * budget:
        yield batch, batch.size
        return
    for file, delivery in enumerate(batch.deliveries):
        count = min(max(delivery.size // budget, 1), limits.MAX_PARTS)
        yield from ((Part(batch, file, number, count), delivery.size // count) for number in range(count))
