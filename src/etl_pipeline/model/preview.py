"""What today's rules would do to the rows that have loaded, and to those in quarantine."""

from __future__ import annotations

from pydantic import BaseModel

from etl_pipeline.model.results import Location


class Sample(BaseModel):
    #: None for a row of an adopted table that no run has written.
    file: str | None
    line: int | None
    message: str


class RulePreview(BaseModel):
    rule: str
    #: The rule's severity, or "removed" for a rule that some rejects broke and that no longer exists.
    severity: str
    #: Loaded rows that break it.
    newly_failing: int = 0
    #: Open rejects that broke it, and no longer do. They may have other faults.
    newly_passing: int = 0
    failing_samples: list[Sample] = []
    passing_samples: list[Sample] = []
    #: Why it could not be judged.
    not_judged: str | None = None


class SourcePreview(BaseModel):
    loaded: int = 0
    rejects: int = 0
    #: Loaded rows that would be quarantined, and open rejects that would load.
    newly_failing: int = 0
    newly_passing: int = 0
    rules: list[RulePreview] = []
    warnings: list[str] = []
    report: Location | None = None
