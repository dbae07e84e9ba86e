"""Schema changes that are held for review: the migration that is written, and what the user is told."""

from __future__ import annotations

from etl_pipeline.config import Pipeline
from etl_pipeline.store.disk import writing
from etl_pipeline.warehouse.versions import Held


def announce_held(pipeline: Pipeline, table: str, held: Held, *, dry_run: bool) -> str:
    """Write its migration, and return a message about it."""
    message = f"Not applied to {table}: {held.change}."
    if not held.migration:
        return f"{message} The stored rows cannot follow. Undo the change, or run a full refresh."
    name, script = held.migration
    file = pipeline.var / "migrations" / name
    if dry_run:
        return f"{message} A real run writes a migration to review."
    with writing(file) as draft:
        draft.write_text(script, encoding="utf-8")
    shown = file.relative_to(pipeline.root) if file.is_relative_to(pipeline.root) else file
    other_way = "" if held.change.startswith("drop") else ", or run a full refresh"
    return f"{message} Review and run {shown}{other_way}."
