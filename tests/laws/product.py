"""The real product, taking the same steps as the model, and read back in the model's terms."""

from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import pytest

from etl_pipeline import PipelineError
from etl_pipeline.api import run_sources
from etl_pipeline.model.batches import RunOptions
from etl_pipeline.model.errors import TransientError
from etl_pipeline.model.rejects import Selection
from etl_pipeline.operations import quarantine
from etl_pipeline.operations.undo import undo
from etl_pipeline.steps import load
from etl_pipeline.steps.spooled import SpooledRun
from tests.laws import cases
from tests.laws.cases import Outcome, Row, change_files
from tests.laws.spelling import path_of, source_settings, spell_day, spell_row
from tests.project import counts


class Product:
    """With `is_spooled`, runs go step by step as in a DAG. `rules` are further expectations."""

    def __init__(self, project, settings, is_spooled=False, rules=()):
        self.project, self.settings, self.is_spooled = project, settings, is_spooled
        self.files, self.parents = {}, set()
        self.runs = []  # The ids of those that committed something and have not been undone.
        self.spooled = None  # The latest spooled run.
        self.messages = ""  # The errors and warnings of the latest step.
        project.configure(**source_settings(settings, rules))
        if settings.sql:
            v_type = "integer" if settings.v_type == "integer" else "text"
            project.upstream(f"create table events (id integer, n integer, v {v_type}, p integer, op text)")
        if settings.references:
            project.with_sections({"parents": {"type": "csv", "path": "parents.csv"}})
            self._add_parent(1)

    def apply(self, step):
        """The step's `Outcome`, or None if it runs nothing."""
        match step:
            case cases.Run():
                with losing_commit(step.lost_commit):
                    return self._outcome(self._run(step))
            case cases.AddParent():
                return self._outcome(self._add_parent(step.key))._replace(status="succeeded", counts={})
            case cases.Fix():
                worn_out = "status = 'condemned' and cause like '%MAX_ATTEMPTS'"
                if found := self._pick(step.nth, f"status = 'quarantined' or {worn_out}"):
                    values = dict(
                        zip(
                            Row._fields,
                            spell_row(self.settings, Row(None, None)._replace(**step.changes)),
                            strict=True,
                        )
                    )
                    changes = {found: {name: values[name] for name in step.changes}}
                    return self._outcome(
                        quarantine.fix(self.project.job(), changes, "laws", on_conflict="newer")
                    )
            case cases.Replay():
                if self._pick(0, "status = 'quarantined'"):
                    # Dismissing and reopening them all must change nothing, so the model knows of neither.
                    closed_at = quarantine.dismiss(self.project.job(), Selection(), "laws", None).closed_at
                    quarantine.reopen(self.project.job(), Selection(closed_at=closed_at), "laws")
                    return self._outcome(quarantine.replay_rejects(self.project.job(), Selection(), "laws"))
            case cases.Dismiss():
                if found := self._pick(step.nth, "status = 'quarantined'"):
                    quarantine.dismiss(
                        self.project.job(), Selection(source="feed", ids=(found,)), "laws", None
                    )
            case cases.Undo():
                return self.undo(self.runs[-1]) if self.runs else None
            case _:
                self._change_files(step)
        return None

    def undo(self, run_id):
        try:
            undo(self.project.job().environment, run_id, "laws")
        except PipelineError as error:
            self.messages = str(error)
            return Outcome("refused", {}, {})
        self.runs.remove(run_id)
        return Outcome("undone", {}, {})

    def _run(self, step):
        options = {name: getattr(step, name) for name in ("full_refresh", "force", "ignore_gates")}
        if step.path:
            options["path"] = f"in/{path_of(step.path)}"
        if step.backfill:
            first, last = step.backfill
            # A query may fetch the rows at its very end too, which would shift the lines of the others.
            end = spell_day(last + 1) - timedelta(hours=self.settings.sql)
            options |= {"trigger": "backfill", "interval_start": spell_day(first), "interval_end": end}
        job = self.project.job()
        if not self.is_spooled:
            return run_sources(job.pipeline, ["feed"], RunOptions(**options)).sources["feed"]
        self.spooled = SpooledRun.start(job, RunOptions(**options))
        for task in ("extract", "validate", "load", "publish"):
            self.run_task(task)
        return self.spooled.report()

    def run_task(self, name):
        """Run one task of the latest spooled run, as a worker that knows only its work area."""
        run = SpooledRun(self.project.job(), self.spooled.area)
        if name in ("extract", "validate"):
            for shard in reversed(range(run.shard_count)):
                getattr(run, name)(shard)
        else:
            getattr(run, name)()

    def _outcome(self, result):
        self.messages = "\n".join([result.error or "", *result.all_warnings]).strip()
        assert "unexpected" not in self.messages and "accounts for" not in self.messages, self.messages
        for run in (result, *result.adoptions):
            if run.source == "feed" and any(batch.status == "succeeded" for batch in run.batches):
                self.runs.append(run.run_id)
        replayed = sum((Counter(counts(each)) for each in result.adoptions), Counter())
        # In history, nothing says how many keys a late snapshot removes.
        removed = {"removed": result.removed} if result.removed and self.settings.mode != "history" else {}
        return Outcome(result.status, counts(result) | removed, dict(replayed))

    def _add_parent(self, key):
        self.parents.add(key)
        (self.project.root / "parents.csv").write_text(
            "".join(f"{each}\n" for each in ["id", *sorted(self.parents)])
        )
        return self.project.run_all(sources=["parents"]).sources["parents"]

    def _pick(self, nth, condition):
        if not self.runs:
            return None
        found = self.project.sql(f"select file, line, id from pipeline_rejects where {condition}")
        return sorted(found)[nth % len(found)][2] if found else None

    def _change_files(self, step):
        before, folder = set(self.files), self.project.root / "in"
        change_files(self.files, step)
        if self.settings.sql:
            rows = [spell_row(self.settings, row) for name in sorted(self.files) for row in self.files[name]]
            values = (", ".join(f"'{text}'" if text else "null" for text in row) for row in rows)
            inserts = "".join(f"insert into events values ({each});" for each in values)
            self.project.upstream(f"pragma synchronous = off; delete from events; {inserts}")
        elif isinstance(step, cases.Put):
            header = () if self.settings.no_header else Row._fields
            lines = [header, *(spell_row(self.settings, row) for row in step.rows)]
            self.project.put(path_of(step.name), "".join(",".join(line) + "\n" for line in lines))
        elif isinstance(step, cases.Rename) and step.old in before:
            (folder / path_of(step.new)).parent.mkdir(exist_ok=True)
            (folder / path_of(step.old)).rename(folder / path_of(step.new))
        elif isinstance(step, cases.Remove):
            (folder / path_of(step.name)).unlink(missing_ok=True)


@contextmanager
def losing_commit(nth):
    """The connection is lost when the nth batch has done all its work, and has yet to commit."""
    with pytest.MonkeyPatch.context() as patch:
        if nth:
            commit_batch, commits = load.commit_batch, count(1)

            def commit_or_fail(*arguments, **options):
                result = commit_batch(*arguments, **options)
                if next(commits) == nth:
                    raise TransientError("The connection was lost.")
                return result

            patch.setattr(load, "commit_batch", commit_or_fail)
        yield
