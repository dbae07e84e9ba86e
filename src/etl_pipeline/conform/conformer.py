"""A file's chunks of text become typed rows, with a fault for each value that does not fit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass

import polars as pl

from etl_pipeline.config import ColumnSettings, Source
from etl_pipeline.config.formula import Call, Formula, columns_in, parse_formula
from etl_pipeline.conform import compute
from etl_pipeline.conform.detection import (
    NumberDetector,
    Spelling,
    SpellingDetector,
    TimeDetector,
    run_detectors,
)
from etl_pipeline.conform.money import currency_of, explain_amounts, to_minor_units
from etl_pipeline.conform.numbers import NumberSpelling, lost_in_float, round_like_spreadsheet, to_number
from etl_pipeline.conform.row_hash import canonical, digest, row_hash
from etl_pipeline.conform.table_limits import find_misfits
from etl_pipeline.conform.times import TimeSpelling, zone_of
from etl_pipeline.conform.unavailable import with_plain_markers
from etl_pipeline.conform.values import LEADING_ZERO, explain, non_finite, read_values
from etl_pipeline.model.batches import Column, Delivery
from etl_pipeline.model.errors import BatchError, did_you_mean
from etl_pipeline.model.names import fold
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Spellings
from etl_pipeline.model.rows import IS_DELETE, Fault, quoted

_UNDECLARED = ColumnSettings()
#: How a spreadsheet shows, and then saves, a number of twelve digits or more.
_TRUNCATED_NUMBER = r"^[1-9](?:[.,][0-9]+)?[eE]\+(?:1[1-9]|[2-9][0-9])$"


@dataclass(frozen=True)
class Conformed:
    #: The typed values. One that does not fit is null.
    rows: pl.DataFrame
    #: True where a value is null because it, or an input of its formula, does not fit.
    unfit: pl.DataFrame
    #: True where `unfit` is, and where Debezium left the value out. No rule judges these values.
    unjudged: pl.DataFrame
    hashes: pl.Series
    faults: list[Fault]


class Conformer:
    """Types the chunks of one file. `text` reads the file again from the start, to detect a spelling."""

    def __init__(
        self,
        source: Source,
        columns: Sequence[Column],
        delivery: Delivery,
        text: Callable[[], Iterable[pl.DataFrame]],
        *,
        decimals_are_floats: bool,
    ) -> None:
        self._source, self._columns, self._file, self._text = source, columns, delivery.file, text
        self._decimals_are_floats, self._header = decimals_are_floats, delivery.header
        self._formulas = formulas(source, columns)
        self.warnings: list[str] = []
        #: For each text key column with values so far: whether all of them looked like 7.0.
        self.float_keys: dict[str, bool] = {}
        self._spellings: dict[str, Spelling] = {}
        self._detectors: dict[str, SpellingDetector] = {}
        for column in columns:
            name, settings = column.name, self._settings(column.name)
            if name in delivery.feeds and column.type.is_time:
                self._detectors[name] = TimeDetector(name, settings.format, source.format, delivery.header)
            elif name in delivery.feeds and column.type.is_number:
                mark = settings.decimal_mark or source.decimal_mark
                self._detectors[name] = NumberDetector(name, column.type, mark, delivery.header)
        for name, detector in list(self._detectors.items()) if delivery.spellings is not None else ():
            if spelling := detector.reuse((delivery.spellings or {}).get(name, {})):
                self._spellings[name] = spelling
                del self._detectors[name]

    @property
    def spellings(self) -> Spellings:
        """The spellings detected so far, by column."""
        return {name: asdict(spelling) for name, spelling in self._spellings.items()}

    def conform(self, text: pl.DataFrame) -> Conformed:
        """`text` has a text column for each column that is not computed."""
        self._detect_spellings(text)
        text, markers = with_plain_markers(text, self._source, self._columns)
        values: dict[str, pl.Series] = {}
        unfit: dict[str, pl.Series] = {}
        faults: list[Fault] = []
        for column in sorted(self._columns, key=lambda column: self._evaluation_order(column.name)):
            name = column.name
            if name in self._formulas:
                values[name], failed, messages = self._compute(column, pl.DataFrame(values), text)
                inherited = [unfit[used] for used in columns_in(self._formulas[name])]
                unfit[name] = pl.select(pl.any_horizontal(failed, *inherited)).to_series()
            else:
                values[name], failed, messages = self._read(column, text)
                unfit[name] = failed
            faults.append(Fault(Code.BAD_TYPE, name, failed.arg_true(), messages))

            if column.adopted and (misfits := find_misfits(values[name], column)).any():
                given = (values[name].cast(pl.String) if name in self._formulas else text[name]).filter(
                    misfits
                )
                cause = f" does not fit the table's {column.adopted.sql_type}, and nothing is cut or rounded"
                faults.append(Fault(Code.BAD_TYPE, name, misfits.arg_true(), quoted(given) + cause))
                values[name] = _null_where(values[name], misfits)
                unfit[name] = unfit[name] | misfits
            if self._decimals_are_floats and column.stored_type.kind == "decimal":
                faults.append(_too_long_for_sqlite(values[name].alias(name)))
            if (
                self._settings(name).required
                or name in self._source.key
                or (column.adopted and column.adopted.is_required)
            ):
                # In a typed source, such as a database, an empty string is a real value and a valid key.
                needs_text = column.type.kind == "text" and (
                    self._settings(name).required or (name in self._source.key and not self._header.types)
                )
                is_empty = values[name].is_null() | (needs_text and values[name] == "")
                missing = is_empty & ~unfit[name]
                faults.append(Fault.where(missing, Code.MISSING_VALUE, name, "a value is required"))

        rows = pl.DataFrame({column.name: values[column.name] for column in self._columns})
        unjudged = unfit | {each.name: unfit[each.name] | each for each in markers}
        return Conformed(
            rows, pl.DataFrame(unfit), pl.DataFrame(unjudged), self._hash(rows, text, unfit), faults
        )

    def _settings(self, name: str) -> ColumnSettings:
        return self._source.columns.get(name, _UNDECLARED)

    def _evaluation_order(self, name: str) -> int:
        """Read columns come first, then computed ones in the order of their declarations."""
        return list(self._formulas).index(name) if name in self._formulas else -1

    def _detect_spellings(self, text: pl.DataFrame) -> None:
        needed = {
            name: detector for name, detector in self._detectors.items() if detector.is_needed_for(text[name])
        }
        if not needed:
            return
        # The second pass covers all remaining columns, so the file is read again at most twice.
        detectors = dict(self._detectors) if self._spellings else needed
        run_detectors(detectors, self._text())
        for name in detectors:
            detector = self._detectors.pop(name)
            try:
                self._spellings[name] = detector.best_spelling(self._file)
            except BatchError:
                if name not in self._source.masks:
                    raise
                setting = "format" if isinstance(detector, TimeDetector) else "decimal_mark"
                raise BatchError(f"{name} can be read in two ways. Set columns.{name}.{setting}.") from None
            self.warnings += filter(None, [detector.warning(self._file)])

    def _read(self, column: Column, rows: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
        text, spelling = rows[column.name], self._spellings.get(column.name)
        reading = (column.type, spelling, self._settings(column.name))
        if is_money := column.type.kind == "minor_units":
            plain = (spelling or NumberSpelling()).plain(text)
            currencies = rows.with_columns(_=currency_of(self._source, column.name, rows.columns))["_"]
        values = to_minor_units(plain, currencies) if is_money else read_values(text, *reading)
        if values.null_count() > text.null_count():
            if self._header.sheet and column.type.is_number and column.type.kind != "float":
                shown = round_like_spreadsheet((spelling or NumberSpelling()).plain(text))
                shown = shown.set(text.str.contains(LEADING_ZERO), None)
                values = values.fill_null(
                    to_minor_units(shown, currencies) if is_money else to_number(shown, column.type)
                )
            elif self._may_be_infinite(column):
                found = non_finite(text, column.type)
                # SQLite would store NaN as null.
                is_nan_lost = self._decimals_are_floats and column.type.kind == "float"
                values = values.fill_null(found.fill_nan(None) if is_nan_lost else found)
        # A spreadsheet may have rewritten a key, as 7.0 or 1.23E+11. A copied table never saw one.
        is_suspect = column.name in self._source.key and not self._source.member
        if is_suspect and column.type.kind == "text" and text.count():
            are_floats = self.float_keys.get(column.name, True) and text.str.contains(r"^[0-9]+\.0$").all()
            self.float_keys[column.name] = are_floats
        is_truncated = text.str.contains(_TRUNCATED_NUMBER) if is_suspect else None
        if is_truncated is not None and is_truncated.any():
            values = _null_where(values, is_truncated)
        if column.type.kind == "integer" and not (is_suspect or self._header.types):
            self._warn_of_lost_digits(text)
        failed = values.is_null() & text.is_not_null()
        if failed.any():
            failed &= text.str.contains(r"\S")
        if not len(invalid := text.filter(failed)):
            return values, failed, invalid
        causes = (
            explain_amounts(plain.filter(failed), currencies.filter(failed))
            if is_money
            else explain(invalid, *reading)
        )
        if is_truncated is not None:
            causes = causes.set(
                is_truncated.filter(failed), "has lost digits in a spreadsheet, so it cannot be a key"
            )
        return values, failed, quoted(invalid, is_masked=bool(column.mask)) + " " + causes

    def _warn_of_lost_digits(self, text: pl.Series) -> None:
        warning = (
            f"{self._file}: {text.name} has values written like 1.23457E+12, as a spreadsheet saves a long "
            "code after rounding it. If they are codes, have the file sent again with that column as text."
        )
        if warning not in self.warnings and text.str.contains(_TRUNCATED_NUMBER).any():
            self.warnings.append(warning)

    def _may_be_infinite(self, column: Column) -> bool:
        """Whether NaN and the infinities may load in this column.

        Only a typed source, such as a database or Parquet, can mean them. They cannot order rows or feed a
        formula, so the cursor, `order_by` and the inputs of formulas are left out.
        """
        used = {name for formula in self._formulas.values() for name in columns_in(formula)}
        used |= {self._source.cursor or "", self._source.order_by or ""}
        return bool(self._header.types) and column.name not in used

    def _compute(
        self, column: Column, rows: pl.DataFrame, text: pl.DataFrame
    ) -> tuple[pl.Series, pl.Series, pl.Series]:
        formula = self._formulas[column.name]
        zones = {
            name: settings.timezone for name, settings in self._source.columns.items() if settings.timezone
        }
        if column.type.kind == "text":  # A typed time is in UTC, so its zone is taken from its text.
            [name] = columns_in(formula)
            iso = (self._spellings.get(name) or TimeSpelling("year first")).plain(text[name])
            values = zone_of(iso, zones.get(name)).set(rows[name].is_null(), None)
        else:
            values = compute.compute(formula, column.type, rows, zones)
        failed = values.is_null() & rows.with_columns(_=compute.has_inputs(formula))["_"]
        message = (
            f"{self._settings(column.name).compute} does not fit {column.type}: it divides by zero, "
            "is too large, or has more decimals and needs round()"
        )
        return values, failed, pl.repeat(message, int(failed.sum()), eager=True)

    def _hash(self, rows: pl.DataFrame, text: pl.DataFrame, unfit: dict[str, pl.Series]) -> pl.Series:
        forms = {name: canonical(name, data_type) for name, data_type in rows.schema.items()}
        for name in forms:
            if name not in self._formulas and unfit[name].any():
                forms[name] = pl.coalesce(
                    forms[name], pl.lit(text[name]).str.replace_all("\0", "\\0", literal=True)
                )
        if IS_DELETE in text:  # A delete must not hash like a row that has only its key.
            forms[IS_DELETE] = pl.when(text[IS_DELETE]).then(pl.lit("deleted"))
        return row_hash(rows.select(**forms))


def hash_text(raw: pl.Series) -> pl.Series:
    """The row hash of records that could not be split into values."""
    return raw.to_frame().select(digest(pl.first())).to_series()


def formulas(source: Source, columns: Sequence[Column]) -> dict[str, Formula]:
    """Each computed column's formula, checked against the types. Raises `BatchError` if one cannot run."""
    computed = {name: settings.compute for name, settings in source.columns.items() if settings.compute}
    types = {column.name: column.type for column in columns}
    usable = {fold(name): name for name in types if name not in computed}

    def resolve(formula: Formula) -> Formula:
        if isinstance(formula, Call):
            return Call(formula.function, tuple(map(resolve, formula.arguments)))
        if not isinstance(formula, str) or formula in usable.values():
            return formula
        if fold(formula) not in usable:
            advice = (
                did_you_mean(formula, usable.values())
                or " A computed column must be declared before its use."
            )
            raise ValueError(f'there is no column "{formula}".{advice}')
        return usable[fold(formula)]

    resolved: dict[str, Formula] = {}
    for name, text in computed.items():
        try:
            resolved[name] = resolve(parse_formula(text))
            compute.check(resolved[name], types[name], types)
        except ValueError as error:
            raise BatchError(f"columns.{name}.compute: {error}") from None
        usable[fold(name)] = name
    for name in (name for name in types if types[name].kind == "minor_units"):
        currency_of(source, name, types.keys() - computed.keys())
    return resolved


def _null_where(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.to_frame().select(pl.when(~where).then(pl.first())).to_series()


def _too_long_for_sqlite(decimals: pl.Series) -> Fault:
    lost = lost_in_float(decimals.cast(pl.String))
    messages = (
        quoted(decimals.filter(lost))
        + " has more digits than SQLite keeps in a number. Use PostgreSQL, or text"
    )
    return Fault(Code.BAD_TYPE, decimals.name, lost.arg_true(), messages)
