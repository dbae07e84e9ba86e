"""The part of `load` that refuses to replace stored rows with less than the table has."""

from __future__ import annotations

from collections.abc import Iterator

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.model.text import counted
from etl_pipeline.write.stage import Stage


def refuse_losses(stage: Stage, ledger: Ledger) -> None:
    """Names each loss that it finds, since --force accepts all of them at once."""
    if losses := list(_losses(stage, ledger)):
        raise BatchError(
            " ".join([*losses, "To accept the loss, use --force (in Airflow, the force param)."])
        )


def _losses(stage: Stage, ledger: Ledger) -> Iterator[str]:
    plan = stage.plan
    if plan.keeps_purged_rows and (purged := stage.count_purged()):
        gives = (
            "gives from incremental.initial on" if plan.batch.deliveries[0].window.start else "still gives"
        )
        yield (
            f"A full refresh would lose {counted(purged, 'row')} of {plan.table} that are older than any "
            f"that the source {gives}."
        )
    if plan.replaces_table and plan.keeps_adopted_rows and (adopted := stage.count_adopted()):
        yield f"It would remove {counted(adopted, 'row')} that {plan.table} had when it was adopted."
    if not (plan.keeps_column_values and stage.database.has_rows(plan.table)):
        return
    if plan.schema.is_adopted and (own := sorted(plan.schema.after.restorable - plan.types.keys())):
        yield (
            f"A full refresh would lose what {plan.table} has in {listed(own, 30)}, "
            "which the source does not give."
        )
    if plan.source.reads_files:
        yield from _emptied_columns(stage, ledger)


def _emptied_columns(stage: Stage, ledger: Ledger) -> Iterator[str]:
    """A file's rows are found by when its content was delivered, since its name may have changed."""
    plan, history = stage.plan, ledger.files.history()
    for name in sorted(plan.source.columns.keys() & stage.database.columns(plan.table).keys()):
        lacking = (each for each in plan.batch.deliveries if name in plan.absent_columns(each))
        times = {
            known.delivered_at for each in lacking for known in history.copies(each.file, each.fingerprint)
        }
        if times and (file := stage.file_that_filled(name, sorted(times))):
            setting = "aliases" if plan.source.type in ("csv", "excel") else "from"
            yield (
                f"A full refresh would empty {name} in the rows of {file}, where no header matches it "
                f"any more. To keep the values, name the old header in columns.{name}.{setting}."
            )
