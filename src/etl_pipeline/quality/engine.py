"""The adapter that calls Great Expectations.

Its validator builds the graph of an expectation's metrics again for every frame, which takes three times as
long as computing them for a chunk. So this module takes the validator's three steps itself (build the graph,
resolve it, validate), and caches the first.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from great_expectations.core.batch import Batch
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validation_graph import ValidationGraph

from etl_pipeline.quality.conditions import matching_rows
from etl_pipeline.quality.rules import Rule, Scope

# Only COMPLETE lists every failing row. Their values are left out, since we hold them already.
_EVERY_ROW = {
    "result_format": "COMPLETE",
    "exclude_unexpected_values": True,
    "partial_unexpected_count": 0,
    "return_unexpected_index_query": False,
}


@dataclass(frozen=True)
class Outcome:
    success: bool = False
    result: dict[str, Any] = field(default_factory=dict)
    #: Why the rule could not run.
    error: str | None = None


class _PreparedExpectation:
    """An expectation, and the graph of the metrics that it needs."""

    def __init__(self, rule: Rule, kwargs: dict[str, Any], engine: Any) -> None:
        result_format = "SUMMARY" if rule.scope is Scope.BATCH else dict(_EVERY_ROW)
        self._expectation = ExpectationConfiguration(
            rule.type, kwargs | {"result_format": result_format}
        ).to_domain_obj()
        self._dependencies = self._expectation.get_validation_dependencies(engine, {})
        graph = ValidationGraph(engine)
        for metric in self._dependencies.get_metric_configurations():
            graph.build_metric_dependency_graph(metric, {})
        self.edges = graph.edges

    def evaluate(self, metrics: dict[Any, Any], aborted: dict[Any, Any], engine: Any) -> Outcome:
        for failure in (aborted[edge.left.id] for edge in self.edges if edge.left.id in aborted):
            return Outcome(error=_brief(failure["exception_info"].exception_message))
        own = {name: metrics[metric.id] for name, metric in self._dependencies.metric_configurations.items()}
        answer = self._expectation._validate(own, {"result_format": self._dependencies.result_format}, engine)
        return Outcome(bool(answer["success"]), answer.get("result") or {})


def run(rules: Mapping[Rule, dict[str, Any]], frame: pd.DataFrame, query: str | None) -> dict[Rule, Outcome]:
    """Run the rules on the rows of `frame` that match `query`. `rules` maps each to its keyword arguments."""
    if query is None:
        return _run(rules, frame)
    try:
        matching = matching_rows(query, frame)
    except Exception as error:
        return dict.fromkeys(rules, Outcome(error=_brief(error)))
    # With a fresh index, it does not matter whether a metric answers in labels or in positions.
    outcomes = _run(rules, matching.reset_index(drop=True))
    for outcome in outcomes.values():
        for key in ("unexpected_index_list", "partial_unexpected_index_list"):
            if positions := outcome.result.get(key):
                outcome.result[key] = matching.index[positions].tolist()
    return outcomes


def _run(rules: Mapping[Rule, dict[str, Any]], frame: pd.DataFrame) -> dict[Rule, Outcome]:
    # A batch made from a data source would hash the whole frame twice, which costs more than the rules.
    engine = PandasExecutionEngine(caching=False)
    engine.batch_manager.load_batch_list([Batch(data=frame)])
    prepared, outcomes = {}, {}
    for rule, kwargs in rules.items():
        try:
            prepared[rule] = _prepare(rule, kwargs, engine)
        except Exception as error:
            outcomes[rule] = Outcome(error=_brief(error))
    graph = ValidationGraph(engine, [edge for each in prepared.values() for edge in each.edges])
    metrics, aborted = graph.resolve({"catch_exceptions": True}, show_progress_bars=False)
    for rule, each in prepared.items():
        try:
            outcomes[rule] = each.evaluate(metrics, aborted, engine)
        except Exception as error:
            outcomes[rule] = Outcome(error=_brief(error))
    return outcomes


_prepared_cache: dict[str, _PreparedExpectation] = {}


def _prepare(rule: Rule, kwargs: dict[str, Any], engine: Any) -> _PreparedExpectation:
    if rule.scope is Scope.BATCH:  # Not cached: the metrics of a batch rule may depend on the frame.
        return _PreparedExpectation(rule, kwargs, engine)
    if (key := repr((id(rule.kind), kwargs))) not in _prepared_cache:
        _prepared_cache[key] = _PreparedExpectation(rule, kwargs, engine)
    return _prepared_cache[key]


def _brief(error: object) -> str:
    return str(error).strip().rstrip(".") or type(error).__name__
