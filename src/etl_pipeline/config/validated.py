"""The settings that give a source or a transform its expectations."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from etl_pipeline.config.fields import SettingError, Settings, with_floats

#: The types of the expectations that run as SQL in the target.
SQL_EXPECTATIONS = r"_like_pattern|unexpected_rows_expectation"


class Validated(Settings):
    suite: str | None = None
    """The name of a Great Expectations suite in `great_expectations/` or `gx/`. See [Rules](rules.md)."""
    expect: tuple[Annotated[dict[str, Any], AfterValidator(with_floats)], ...] = ()
    """A list of expectations, each with the `type` and the arguments that it has in Great Expectations. See
    [Rules](rules.md)."""
    suite_parameters: Annotated[dict[str, Any], AfterValidator(with_floats)] = Field(default_factory=dict)
    """Values for the `$PARAMETER` arguments of the rules, such as `{most: 100}`. They override those in the
    suite's file. See [Suite parameters](../guides/great-expectations.md#suite-parameters)."""

    @property
    def has_rules(self) -> bool:
        return bool(self.suite or self.expect)

    @property
    def setting(self) -> str:
        """Its path in the pipeline file, such as `sources.orders`."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _expectations_have_types(self) -> Self:
        for index, expectation in enumerate(self.expect):
            if not isinstance(expectation.get("type"), str):
                raise SettingError(
                    "needs a type, such as expect_column_values_to_be_unique.", "expect", index
                )
        return self
