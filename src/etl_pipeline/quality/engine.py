"""The call into Great Expectations."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.core.batch import Batch
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from etl_pipeline.quality.rules import Rule, Scope

# Only COMPLETE lists every failing row. Their values are left out, since we hold them already.
_EVERY_ROW = {
    "result_format": "COMPLETE",
    "exclude_unexpected_values": True,
    "partial_unexpected_count": 0,
    "return_unexpected_index_query": False,
}


def run(rules: Mapping[Rule, dict[str, Any]], frame: pd.DataFrame) -> dict[Rule, Any]:
    """Each rule's `ExpectationValidationResult`, given its arguments."""
    configurations = [
        ExpectationConfiguration(
            type=rule.type,
            kwargs=kwargs | {"result_format": "SUMMARY" if rule.scope is Scope.BATCH else dict(_EVERY_ROW)},
            meta={"position": position},
        )
        for position, (rule, kwargs) in enumerate(rules.items())
    ]
    # A batch made from a data source would hash the whole frame twice, which costs more than the rules.
    validator = Validator(PandasExecutionEngine(), batches=[Batch(data=frame)], data_context=_context())
    results = validator.graph_validate(configurations, runtime_configuration={"catch_exceptions": True})
    by_position = {result.expectation_config.meta["position"]: result for result in results}
    return {rule: by_position[position] for position, rule in enumerate(rules)}


def error_of(result: Any) -> str | None:
    """Why a rule could not run. Great Expectations raises nothing, and reports it in one of two shapes."""
    info = result.exception_info or {}
    for each in [info] if "raised_exception" in info else info.values():
        if each["raised_exception"]:
            return str(each["exception_message"]).strip().rstrip(".")
    return None


@cache
def _context() -> Any:
    """In memory, because a project folder is rewritten by use, and parallel tasks would race on it."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx.get_context(project_config=config, mode="ephemeral")
