"""What a run found and did."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel

from etl_pipeline.model.value import Value

Status = Literal["succeeded", "skipped", "failed"]

#: For each column, how a file was found to write its numbers or dates, such as its decimal mark.
Spellings = dict[str, dict[str, Any]]

#: A file on this machine, or the URL of one in a bucket.
Location = Annotated[str | Path, AfterValidator(lambda at: at if "://" in str(at) else Path(at))]


class Counts(Value):
    """Where the rows went. In a committed batch, `read` equals the sum of the others."""

    read: int = 0
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    superseded: int = 0
    behind_mark: int = 0
    quarantined: int = 0
    condemned: int = 0

    @property
    def accounted_for(self) -> int:
        return sum(count for name, count in self if name != "read")

    @property
    def rejected(self) -> int:
        return self.quarantined + self.condemned

    def __add__(self, other: Counts) -> Counts:
        return Counts(**{name: count + getattr(other, name) for name, count in self})


class Example(BaseModel):
    file: str
    line: int
    message: str


class ReasonTally(BaseModel):
    code: str
    column: str | None
    rule: str = ""
    rows: int = 0
    examples: list[Example] = []


class RuleCounts(BaseModel):
    """What a rule about rows has found in a part of a file."""

    rows: int
    missing: int
    failing: int
    #: The first failing values, each after its line.
    samples: list[tuple[int, str | None]]
    commonest: list[tuple[str | None, int]]
    is_exact: bool


class RuleTally(BaseModel):
    """How many rows a rule checked and found failing, or for a rule about the batch, how many batches."""

    checked: int = 0
    failing: int = 0
    is_of_batches: bool = False

    @property
    def rate(self) -> float:
        return self.failing / (self.checked or 1)

    def __add__(self, other: RuleTally) -> RuleTally:
        sums = {"checked": self.checked + other.checked, "failing": self.failing + other.failing}
        return other.model_copy(update=sums)


class Tally(BaseModel):
    """What a run saw, whether or not it loaded. `Counts` has only what was committed."""

    #: The rows that its halted and failed batches read, and the bad ones among them.
    failed_read: int = 0
    failed_bad: int = 0
    #: By the rule's title.
    rules: dict[str, RuleTally] = {}


class RuleResult(BaseModel):
    """One expectation's result over a whole batch, in the form that Great Expectations renders."""

    #: The expectation as the user wrote it: `type`, `kwargs`, `severity` and so on.
    expectation: dict[str, Any]
    description: str
    success: bool
    result: dict[str, Any] = {}
    error: str | None = None
    #: Of a rule about rows: how many rows failed with each of the commonest values.
    commonest: dict[str, int] = {}
    #: False if there were too many different values to keep, so that each of those counts may be too low.
    is_exact: bool = True

    @property
    def tally(self) -> RuleTally:
        if "unexpected_percent" not in self.result or "element_count" not in self.result:
            return RuleTally(checked=1, failing=int(not self.success), is_of_batches=True)
        checked = self.result["element_count"] - (self.result.get("missing_count") or 0)
        return RuleTally(checked=checked, failing=self.result["unexpected_count"])


class Duplicates(BaseModel):
    #: The columns that were compared. Empty if whole rows were.
    columns: tuple[str, ...] = ()
    #: The rows that repeat an earlier one of their batch.
    rows: int = 0
    examples: list[Example] = []


class Findings(BaseModel):
    """What validation saw in a batch. It fills up as the chunks go by."""

    read: int = 0
    #: The rows that have at least one reason to be rejected.
    bad: int = 0
    #: Copies of a key that were dropped before the rules across rows ran.
    superseded: int = 0
    behind_mark: int = 0
    #: The greatest cursor of a good row that is not in the future.
    mark: str | None = None
    #: The time of its newest data.
    newest: datetime | None = None
    types: dict[str, str] = {}
    #: By file.
    spellings: dict[str, Spellings] = {}
    duplicates: list[Duplicates] = []
    #: Lines that are not records, by what they are.
    passed_over: dict[str, int] = {}
    nulls: dict[str, int] = {}
    #: How many values cleaning changed, by column and kind of change.
    cleaned: dict[str, int] = {}
    reasons: list[ReasonTally] = []
    rules: list[RuleResult] = []
    #: The gate that would have halted it.
    ignored_gate: str | None = None
    warnings: list[str] = []

    def columns_spelled(self, **how: object) -> list[str]:
        """The columns whose entry in `spellings` has these values, in any of the files."""
        settled = (column for file in self.spellings.values() for column in file.items())
        return [name for name, spelling in settled if how.items() <= spelling.items()]

    def take_over(self, other: Findings) -> None:
        """Become what an earlier validation of the same batch found."""
        for name, value in other:
            setattr(self, name, value)

    def pass_over(self, kind: str, lines: int) -> None:
        self.passed_over[kind] = self.passed_over.get(kind, 0) + lines


class BatchResult(BaseModel):
    id: str
    file: str
    status: Status
    counts: Counts = Counts()
    #: Rows of earlier deliveries that this batch took the place of, or that its snapshot lacks.
    removed: int = 0
    #: Open rejects that it resolved.
    resolved: int = 0
    #: The sum of the failed attempts of its rows.
    attempts: int = 0
    #: How its columns differ from the table's or the declared ones, whether or not that stopped it.
    drift: list[str] = []
    #: A warning, if it has far more or fewer rows than usual.
    odd_volume: str | None = None
    findings: Findings = Findings()
    error: str | None = None
    #: The gate that halted it.
    gate: str | None = None
    #: By source, the batches of its children, which committed with it.
    children: dict[str, BatchResult] = {}


class PastRun(BaseModel):
    """A run as the ledger has it."""

    run_id: str
    run_type: str
    status: str
    started_at: datetime
    ended_at: datetime | None
    error: str | None
    dag_run_id: str | None
    started_by: str | None
    undone_by: str | None
    counts: Counts
    tally: Tally = Tally()


class RunResult(BaseModel):
    """One run of one source, or of a pipeline's transforms."""

    pipeline: str
    source: str
    table: str
    #: The database, with no login. None if the run did not reach it.
    target: str | None = None
    run_id: str
    started_at: datetime
    ended_at: datetime
    dry_run: bool = False
    is_replay: bool = False
    #: Whether it built the transforms, so that each batch is a table.
    is_build: bool = False
    batches: list[BatchResult] = []
    #: Files left alone because their content had loaded.
    skipped_files: int = 0
    warnings: list[str] = []
    #: The error that stopped the whole run. An error of one batch is in that batch's result.
    fault: str | None = None
    #: Whether that fault may pass, so that trying again makes sense.
    is_transient: bool = False
    watermark: str | None = None
    #: Each destination that got changes, with the table.
    delivered: list[tuple[str, str]] = []
    report: Location | None = None
    data_docs: Location | None = None
    #: The source's latest earlier runs that read rows, the newest first.
    earlier: list[PastRun] = []
    #: The replays that it started for ORPHAN rejects whose parent rows have now arrived.
    adoptions: list[RunResult] = []
    #: The runs of its source's `children`.
    children: list[RunResult] = []

    @property
    def with_followers(self) -> list[RunResult]:
        """This run, and the runs of its `children` and `adoptions`, at any depth."""
        return [self, *(run for each in [*self.children, *self.adoptions] for run in each.with_followers)]

    @property
    def status(self) -> Status:
        if self.error:
            return "failed"
        return "succeeded" if any(batch.status == "succeeded" for batch in self.batches) else "skipped"

    @property
    def error(self) -> str | None:
        errors = [self.fault, *(batch.error for batch in self.batches)]
        return "\n".join(dict.fromkeys(filter(None, errors))) or None

    @property
    def counts(self) -> Counts:
        """The sum over the batches that committed."""
        return sum((batch.counts for batch in self.batches), Counts())

    @property
    def tally(self) -> Tally:
        failed = [batch.findings for batch in self.batches if batch.status == "failed"]
        rules: dict[str, RuleTally] = {}
        for batch in self.batches:
            # Two rules of a batch may have one title, and must not count its rows twice.
            for title, rule in {self.title_of(batch, each): each for each in batch.findings.rules}.items():
                rules[title] = rules.get(title, RuleTally()) + rule.tally
        read, bad = sum(each.read for each in failed), sum(each.bad for each in failed)
        return Tally(failed_read=read, failed_bad=bad, rules=rules)

    def title_of(self, batch: BatchResult, rule: RuleResult) -> str:
        return f"{batch.file}.{rule.description}" if self.is_build else rule.description

    @property
    def changed_the_table(self) -> bool:
        counts, own = self.counts, (each for each in self.adoptions if each.source == self.source)
        has_written = counts.inserted or counts.updated or counts.deleted or self.removed
        return not self.dry_run and bool(has_written or any(each.changed_the_table for each in own))

    @property
    def seconds(self) -> float:
        return (self.ended_at - self.started_at).total_seconds()

    @property
    def passed_over(self) -> int:
        committed = (batch for batch in self.batches if batch.status == "succeeded")
        return sum(sum(batch.findings.passed_over.values()) for batch in committed)

    @property
    def removed(self) -> int:
        return sum(batch.removed for batch in self.batches)

    @property
    def resolved(self) -> int:
        return sum(batch.resolved for batch in self.batches)

    def summary(self) -> dict[str, Any]:
        """The run as `run --json` prints it."""
        state = {
            "status": self.status,
            "run_id": self.run_id,
            "watermark": self.watermark,
            "error": self.error,
        }
        aside = {"passed_over": self.passed_over, "removed": self.removed, "warnings": self.all_warnings}
        children = {each.source.partition(".")[2]: each.summary() for each in self.children}
        return state | self.counts.model_dump() | aside | ({"children": children} if children else {})

    @property
    def all_warnings(self) -> list[str]:
        found = (warning for batch in self.batches for warning in batch.findings.warnings)
        return list(dict.fromkeys([*self.warnings, *found]))


class PipelineResult(BaseModel):
    #: A database's tables are among them, as app.orders.
    sources: dict[str, RunResult]
    #: The runs of the database sources themselves, which find the tables and read the log.
    databases: dict[str, RunResult] = {}
    #: None for a pipeline that has none. Each table is one of its batches.
    transforms: RunResult | None = None

    @property
    def runs(self) -> list[RunResult]:
        return [*self.sources.values(), *filter(None, [self.transforms])]

    def tables_of(self, database: str) -> list[RunResult]:
        return [run for name, run in self.sources.items() if name.startswith(f"{database}.")]

    def summary(self) -> dict[str, Any]:
        """As `run --json` prints it."""
        printed: dict[str, Any] = {
            "status": self.status,
            "sources": {name: run.summary() for name, run in self.sources.items()},
        }
        for name, run in self.databases.items():
            has_failed = run.error or any(each.error for each in self.tables_of(name))
            state = {"run_id": run.run_id, "error": run.error, "warnings": run.all_warnings}
            printed.setdefault("databases", {})[name] = {
                "status": "failed" if has_failed else "succeeded"
            } | state
        if built := self.transforms:
            tables = {each.file: each.counts.inserted for each in built.batches if each.status == "succeeded"}
            state = {name: built.summary()[name] for name in ("status", "run_id", "error", "warnings")}
            printed["transforms"] = state | {"tables": tables}
        return printed

    @property
    def status(self) -> Literal["succeeded", "failed"]:
        return (
            "failed"
            if any(run.status == "failed" for run in [*self.runs, *self.databases.values()])
            else "succeeded"
        )
