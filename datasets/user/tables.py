"""Sheets -> one table: each role's cells as text, the times in seconds, and the other columns as numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from seabench.datasets.domain import natural
from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, clocks, dates, labels, stacked, time_columns
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.numerals import Numerals
from seabench.datasets.user.sheets import Sheet
from seabench.datasets.windows import check_shape


class Table:
    """The rows of all `sheets`, in the files' order. `trained` is how a model's data was read, when predicting."""

    def __init__(self, sheets: Sequence[Sheet], columns: Columns, trained: Layout | None = None) -> None:
        self._trained = trained or Layout()
        self._skipped: Counter[str] = Counter()
        self._titles: dict[str, str] = {}
        self.left_out: dict[str, str] = {}
        """The columns that are no sensors, and why."""
        self._words: defaultdict[str, list[pd.Series]] = defaultdict(list)

        sheets = [sheet.data_rows(self._skipped) for sheet in sheets]
        self._time_was_named = bool(columns.time_columns)
        columns = time_columns.completed(columns, sheets, training=trained is None)
        if not columns.sensor_name_column and not any(map(sheets[0].has, columns.sensor_columns)):
            columns = replace(columns, sensor_name_column=stacked.name_column(sheets[0], columns))
        if columns.sensor_name_column:
            sheets = [stacked.pivoted(sheet, columns, columns.sensor_name_column) for sheet in sheets]
        self.columns = columns
        """With what the sheets showed: the time's columns and format, or a column of sensors' names."""
        self.roles = self.columns.roles()
        self._check_names(sheets)

        texts, values = zip(*map(self._read, sheets))
        self.text = pd.concat(texts)
        """Indexed by (file, line). It has `domain`, each other role, and the values of numeric times and labels."""
        self._respelled = self._unify_spellings()
        self.sensors, self.signal = self._sensors(sheets, values)

    @property
    def label_values(self) -> np.ndarray | None:
        """The labels, if all are numbers."""
        numeric = "label value" in self.text and "label is text" not in self.text
        return self.text["label value"].to_numpy(float) if numeric else None

    @cached_property
    def words(self) -> dict[str, pd.Series]:
        """The columns that are text in every sheet."""
        complete = {title: parts for title, parts in self._words.items() if sum(map(len, parts)) == len(self.text)}
        return {title: pd.concat(parts, ignore_index=True) for title, parts in complete.items()}

    def times(self, groups: np.ndarray) -> tuple[np.ndarray, str]:
        """Each row's time, and the unit: `s`, or nothing for plain numbers. `groups` numbers each row's machine."""
        return time_columns.row_times(self.text, groups, self.columns, self._trained)

    def notes(self) -> list[str]:
        notes = []
        if self.columns.sensor_name_column:
            notes.append(f"Each name in the column {self.columns.sensor_name_column!r} is a sensor")
        if "clock" in self.roles:
            notes.append(f"Time: {self.roles['time']!r} and {self.roles['clock']!r} together")
        elif "time" in self.roles and not self._time_was_named:
            notes.append(f"Time: {self.roles['time']!r}")
        if self.columns.date_format in clocks.PACKED_FORMATS:
            notes.append(f"The times are read as times of day, {self.columns.date_format}")
        if self.left_out:
            notes.append("Columns left out: " + ", ".join(f"{name} ({why})" for name, why in self.left_out.items()))
        if self._respelled:
            notes.append(f"Other spellings read: {cells.listed(self._respelled, 20)}")
        return notes + [f"Lines of {kind} skipped: {count:,}" for kind, count in self._skipped.items() if count]

    def _check_names(self, sheets: Sequence[Sheet]) -> None:
        named = [*self.roles.values(), *self.columns.sensor_columns]
        if len(set(map(cells.key, named))) < len(named):
            raise DataError("One column is named for two roles. Each column option needs a different column.")
        # These may be absent from some sheets, but not from all.
        ignored = () if self.columns.sensor_name_column else self.columns.ignore_columns  # pivoting dropped them
        for name in filter(None, (*ignored, self.columns.label_column)):
            if not any(sheet.has(name) for sheet in sheets):
                sheets[0].column(name)  # raises, and lists the columns

    def _read(self, sheet: Sheet) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The roles' cells, and the numeric columns by key."""
        roles = {role: sheet.column(name) for role, name in self.roles.items() if role != "label" or sheet.has(name)}
        taken, ignored = set(map(cells.key, self.roles.values())), set(map(cells.key, self.columns.ignore_columns))
        wanted = [sheet.column(name) for name in self.columns.sensor_columns]
        candidates = wanted or [column for key, column in sheet.columns.items() if key not in taken]
        measured = [column for column in candidates if cells.key(column.name) not in ignored]
        evidence = measured + [roles[role] for role in ("time", "label") if role in roles]
        numerals = Numerals(evidence, self.columns.decimal, self._trained.usual_decimal, sheet.points_by_default)

        if not wanted:
            self.left_out |= dict(sheet.left_out)
        self.left_out |= {str(column.name): "as asked" for column in candidates if cells.key(column.name) in ignored}
        values = {}
        for column in measured:
            title = self._titles.setdefault(cells.key(column.name), str(column.name))
            if (numbers := numerals.read(column)) is not None:
                values[cells.key(title)] = numbers
            elif wanted:
                raise cells.fault(column, cells.names(column) != "", "is not a number.")
            else:
                self.left_out[title] = "text"
                self._words[title].append(cells.names(column))
        return _role_cells(sheet, roles, numerals), values

    def _unify_spellings(self) -> list[str]:
        named = ["domain", "group", "condition"] + (["label"] if "label is text" in self.text else [])
        respelled = []
        for role in (role for role in named if role in self.text):
            self.text[role], changes = cells.one_spelling(self.text[role].fillna(""))
            respelled += [f"{odd!r} as {usual!r}" for odd, usual in changes.items()]
        return respelled

    def _sensors(
        self, sheets: Sequence[Sheet], values: Sequence[dict[str, np.ndarray]]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        filled = {key for found in values for key, column in found.items() if np.isfinite(column).any()}
        chosen = [cells.key(name) for name in self.columns.sensor_columns] or sorted(filled, key=natural)
        self.left_out |= {self._titles[key]: "empty" for found in values for key in found if key not in chosen}
        if not filled:
            raise DataError(f"{sheets[0].name} has no numbers to use as a sensor.")
        check_shape(len(chosen), 1)
        for sheet, found in zip(sheets, values):
            if lacking := [self._titles[key] for key in chosen if key not in found]:
                raise DataError(
                    f"{sheet.name} has no numbers for the sensor {lacking[0]!r}, which another table has. "
                    "Leave the column out with --ignore-columns, or move the file away."
                )
        signal = np.empty((len(self.text), len(chosen)))
        for index, key in enumerate(chosen):
            signal[:, index] = np.concatenate([found.pop(key) for found in values])
        signal[np.isinf(signal)] = np.nan
        return tuple(self.columns.sensor_columns or (self._titles[key] for key in chosen)), signal


def _role_cells(sheet: Sheet, roles: dict[str, pd.Series], numerals: Numerals) -> pd.DataFrame:
    text = pd.DataFrame({"domain": pd.Series(sheet.domain, sheet.index, "string[pyarrow]")})
    for role, column in roles.items():
        text[role] = names = cells.names(column)
        if role != "label" and (names == "").any():
            raise cells.fault(names, names == "", f"is empty, but every row needs its {role}.")
    if "time" in roles and roles["time"].dtype.kind in "mM":
        text["seconds"] = dates.typed_seconds(roles["time"])
    elif "time" in roles and (values := numerals.read_if_all_numbers(roles["time"])) is not None:
        text["time value"] = values
    if "label" in roles:
        if (values := numerals.read_if_all_numbers(labels.without_unknowns(roles["label"]))) is not None:
            text["label value"] = values
        else:
            text["label is text"] = True
    return text
