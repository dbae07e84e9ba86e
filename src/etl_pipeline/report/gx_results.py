"""A batch's verdicts as Great Expectations' own `ExpectationSuiteValidationResult`."""

from __future__ import annotations

import re
from typing import Any

from great_expectations import __version__ as gx_version
from great_expectations.core import (
    ExpectationSuiteValidationResult,
    ExpectationValidationResult,
    RunIdentifier,
)
from great_expectations.data_context.store import ValidationResultsStore
from great_expectations.data_context.types.resource_identifiers import (
    ExpectationSuiteIdentifier,
    ValidationResultIdentifier,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from etl_pipeline.model.results import BatchResult, RuleResult, RunResult


def suite_result(run: RunResult, batch: BatchResult, suite: str | None) -> Any:
    """Rules that are all inline count as a suite with the name of their source or transform."""
    rules = batch.findings.rules
    name = (suite or (batch.file if run.is_build else run.source)).removesuffix(".json")
    name = ".".join(filter(None, re.split(r"[./\\]", name)))
    passed = sum(rule.success for rule in rules)
    return ExpectationSuiteValidationResult(
        success=passed == len(rules),
        results=[_rule_result(rule) for rule in rules],
        suite_name=name,
        statistics={
            "evaluated_expectations": len(rules),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(rules) - passed,
            "success_percent": 100 * passed / len(rules),
        },
        meta={
            "great_expectations_version": gx_version,
            "expectation_suite_name": name,
            "run_id": RunIdentifier(run.run_id, run.started_at),
            "batch_kwargs": {"data_asset_name": batch.file},
        },
        batch_id=batch.id,
    )


def stored_name(result: Any) -> str:
    """The result's file in a validation results store: suite/run/time/batch.json."""
    suite = ExpectationSuiteIdentifier(result.suite_name)
    key = ValidationResultIdentifier(suite, result.meta["run_id"], result.batch_id)
    return "/".join(key.to_tuple()) + ".json"


def stored_content(result: Any) -> bytes:
    return str(ValidationResultsStore().serialize(result)).encode()


def _rule_result(rule: RuleResult) -> Any:
    exception = {
        "raised_exception": bool(rule.error),
        "exception_message": rule.error,
        "exception_traceback": "",
    }
    configuration = ExpectationConfiguration(**rule.expectation)
    # Its renderer takes a count of unexpected values to come with their percentage.
    has_share = "unexpected_percent" in rule.result
    result = {name: value for name, value in rule.result.items() if has_share or "unexpected" not in name}
    if not has_share and result.get("observed_value") is None and "partial_unexpected_list" in rule.result:
        result["observed_value"] = {"unexpected": rule.result["partial_unexpected_list"]}
    return ExpectationValidationResult(rule.success, configuration, result, exception_info=exception)
