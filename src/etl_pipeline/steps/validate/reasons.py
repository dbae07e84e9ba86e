"""The part of `validate` that writes faults onto their rows, and counts them for the report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

from etl_pipeline.model.results import Example, Findings, ReasonTally
from etl_pipeline.model.rows import FILE, LINE, REASONS, Fault

_EXAMPLES = 5


def mark_faults(rows: pl.DataFrame, faults: Iterable[Fault], findings: Findings) -> pl.DataFrame:
    """`rows`, with these faults added to the JSON array in REASONS."""
    reasons = rows.get_column(REASONS, default=pl.repeat(None, rows.height, dtype=pl.String, eager=True))
    faults = [fault for fault in faults if len(fault.positions)]
    if faults:
        for fault in faults:
            _tally(fault, rows, findings)
        listed = pl.concat(map(_as_json, faults)).group_by("position").agg(pl.col("json").str.join(","))
        earlier = (reasons.gather(listed["position"]).str.strip_suffix("]") + ",").fill_null("[")
        findings.bad += reasons.gather(listed["position"]).null_count()
        reasons = reasons.clone().scatter(listed["position"], earlier + listed["json"] + "]")
    return rows.with_columns(reasons.alias(REASONS))


def _as_json(fault: Fault) -> pl.DataFrame:
    rule = [pl.lit(fault.title).alias("rule")] if fault.rule else []
    reason = pl.struct(
        pl.lit(fault.code.value).alias("code"),
        pl.lit(fault.column, pl.String).alias("column"),
        "message",
        *rule,
    )
    listed = pl.DataFrame({"position": fault.positions, "message": fault.messages})
    return listed.select("position", json=reason.struct.json_encode())


def add_tallies(tallies: Sequence[ReasonTally], findings: Findings) -> None:
    """Those of the parts of one file."""
    for kind in dict.fromkeys((each.code, each.column, each.rule) for each in tallies):
        own = [each for each in tallies if (each.code, each.column, each.rule) == kind]
        examples = sorted((example for each in own for example in each.examples), key=lambda each: each.line)
        _add(kind, sum(each.rows for each in own), examples, findings)


def _tally(fault: Fault, rows: pl.DataFrame, findings: Findings) -> None:
    def examples() -> Iterator[Example]:
        places = rows.select(FILE, LINE)[fault.positions.head(_EXAMPLES)].rows()
        for (file, line), message in zip(places, fault.messages.head(_EXAMPLES), strict=True):
            yield Example(file=file, line=line, message=message)

    _add((fault.code, fault.column, fault.rule), len(fault.positions), examples(), findings)


def _add(
    kind: tuple[str, str | None, str], rows: int, examples: Iterable[Example], findings: Findings
) -> None:
    tally = next((each for each in findings.reasons if (each.code, each.column, each.rule) == kind), None)
    if tally is None:
        tally = ReasonTally(code=kind[0], column=kind[1], rule=kind[2])
        findings.reasons.append(tally)
    tally.rows += rows
    tally.examples += islice(examples, _EXAMPLES - len(tally.examples))
    findings.reasons.sort(key=lambda each: (-each.rows, each.code, each.column or "", each.rule))
