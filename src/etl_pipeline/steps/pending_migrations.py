"""Schema changes that are held for review: the migration that is written, and what the user is told."""

from __future__ import annotations

from pathlib import Path

from etl_pipeline.ledger.schemas import PendingMigration
from etl_pipeline.steps.job import Environment


def announce_held(environment: Environment, table: str, pending: PendingMigration, *, dry_run: bool) -> str:
    """Write its migration, and return a message about it."""
    message = f"Not applied to {table}: {pending.change}."
    if not pending.script:
        return (
            f"{message} The stored rows cannot be converted. Take the change out of the pipeline file, "
            "or run a full refresh."
        )
    if dry_run:
        return f"{message} A real run writes a migration to review."
    (name, script), store = pending.script, environment.pages()
    store.put(f"migrations/{name}", script.encode())
    shown = store.locate(f"migrations/{name}")
    if isinstance(shown, Path) and shown.is_relative_to(environment.pipeline.root):
        shown = shown.relative_to(environment.pipeline.root)
    other_way = "" if pending.drops_column else ", or run a full refresh"
    return f"{message} Review and run {shown}{other_way}."
