"""Sheets -> recordings: rows sorted by domain, group and time, with their sensors as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from seabench.datasets.domain import natural
from seabench.datasets.errors import DataError
from seabench.datasets.user import cells
from seabench.datasets.user.table_files import Sheet, key
from seabench.datasets.windows import Windows, check_shape, fill_gaps

ROLES = ("domain", "group", "time", "condition", "label")
HUGE = 1e100
"""Larger values count as infinite: their squares would overflow."""


@dataclass(frozen=True)
class Recordings:
    sensors: tuple[str, ...]
    signal: np.ndarray
    sizes: np.ndarray
    """Rows per recording."""
    text: pd.DataFrame
    """Per row: `domain`, `file`, `line`, and each other role's cells."""
    label_values: np.ndarray | None
    """The labels, if all are numbers."""
    notes: list[str]

    def positions(self, windows: Windows, roles: Mapping[str, str], offset: int = 0) -> pd.DataFrame:
        """Where each window ends, under the user's own column names."""
        shown = {role: roles[role] for role in ("domain", "group", "time") if role in roles and role in self.text}
        ends = self.text.iloc[offset + windows.starts + windows.length - 1]
        shown |= {"file": "file"} if ends["file"].nunique() > 1 else {}
        shown |= {} if "time" in shown else {"line": "line"}
        return ends[list(shown)].set_axis(list(shown.values()), axis=1).reset_index(drop=True)


def _column(sheet: Sheet, name: str) -> pd.Series:
    if key(name) not in sheet.columns:
        found = ", ".join(str(column.name)[:40] for column in list(sheet.columns.values())[:40])
        raise DataError(f"{sheet.name} has no column {name!r}. Its columns are: {found}.")
    return sheet.columns[key(name)]


def _without_filler(sheet: Sheet) -> tuple[Sheet, int]:
    """Drop empty rows and repeats of the header, and count the lines of mere text, such as footers, that go too."""
    texts = [cells.names(column) for column in sheet.columns.values() if column.dtype.kind not in "biuf"]
    filled = sum((column.notna().to_numpy(int) for column in sheet.columns.values() if column.dtype.kind in "biuf"), 0)
    filled = filled + sum((text != "").to_numpy(int) for text in texts)
    drop, remark = filled == 0, np.zeros_like(filled, bool)
    if texts:
        drop |= sum((text == text.name).to_numpy(int) for text in texts) == len(sheet.columns)
        remark = (filled == 1) & (len(sheet.columns) > 2) & texts[0].str.contains(r"^#|[^\d ].* ").to_numpy(bool)
    if (drop := drop | remark).all():
        raise DataError(f"{sheet.name} has no rows of data.")
    kept = {name: column[~drop] for name, column in sheet.columns.items()} if drop.any() else sheet.columns
    return sheet._replace(columns=kept), int(remark.sum())


class _Reader:
    def __init__(
        self, roles: Mapping[str, str], sensors: Sequence[str], ignored: Sequence[str], decimal: str | None
    ) -> None:
        self.roles, self.wanted, self.ignored, self.decimal = roles, sensors, set(map(key, ignored)), decimal
        self.left_out: dict[str, str] = {}
        self.titles: dict[str, str] = {}
        self.remarks = 0

    def read(self, sheet: Sheet) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The roles' cells and the numeric columns."""
        roles = {role: name for role, name in self.roles.items() if role != "label" or key(name) in sheet.columns}
        for name in (*roles.values(), *self.wanted):
            _column(sheet, name)
        sheet, remarks = _without_filler(sheet)
        self.remarks += remarks
        taken = set(map(key, roles.values()))
        candidates = [key(name) for name in self.wanted] or [name for name in sheet.columns if name not in taken]
        measured = [name for name in candidates if name not in self.ignored]
        evidence = measured + [key(roles[role]) for role in ("time", "label") if role in roles]
        numbers = cells.Numbers((sheet.columns[name] for name in evidence), self.decimal, sheet.commas_separate)

        values = {}
        self.left_out |= {str(sheet.columns[name].name): "as asked" for name in candidates if name in self.ignored}
        self.left_out |= {f"{sheet.unnamed} column(s)": "unnamed"} if sheet.unnamed else {}
        for name in measured:
            self.titles.setdefault(name, str(sheet.columns[name].name))
            if (column := numbers.read(sheet.columns[name])) is None:
                self.left_out[self.titles[name]] = "text"
            else:
                values[name] = column
        return self._role_cells(sheet, roles, numbers), values

    def _role_cells(self, sheet: Sheet, roles: Mapping[str, str], numbers: cells.Numbers) -> pd.DataFrame:
        text = pd.DataFrame(index=next(iter(sheet.columns.values())).index)
        text["domain"] = Path(sheet.name).stem
        for role, name in roles.items():
            text[role] = column = cells.names(_column(sheet, name))
            if role != "label" and (column == "").any():
                raise cells.fault(column, column == "", f"is empty, but every row needs its {role}.")
            if role in ("time", "label") and (values := numbers.read_if_all_numbers(_column(sheet, name))) is not None:
                text[f"{role} value"] = values
            elif role == "label":
                text["label is text"] = True
        return text


def _order(text: pd.DataFrame, roles: Mapping[str, str], date_format: str | None) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows' order, the recordings' sizes, and how many rows repeat a time."""
    groups = text["group"] if "group" in text else pd.Series(text.index.get_level_values(0))
    domains, (members, names) = cells.ranked(text["domain"])[0], cells.ranked(groups)
    recordings = domains * len(names) + members
    if "time" not in text:
        times = np.arange(len(text))
    elif "time value" in text and text["time value"].notna().all() and not date_format:
        times = text["time value"].to_numpy()
    else:
        times = cells.time_order(text["time"].rename(roles["time"]), date_format)
    order = np.lexsort((times, recordings))
    repeats = (np.diff(recordings[order]) == 0) & (np.diff(times[order]) == 0)
    if (repeats & (np.diff(order) > 2)).mean() > 0.25 if len(repeats) else False:
        raise DataError(
            f"{repeats.sum():,} rows repeat an earlier {roles['time']!r}, so several recordings are mixed. "
            "Name the column that tells them apart with --group-column."
        )
    return order, np.unique(recordings, return_counts=True)[1], int(repeats.sum())


def gather(
    sheets: Sequence[Sheet],
    roles: Mapping[str, str],
    *,
    sensors: Sequence[str] = (),
    ignored: Sequence[str] = (),
    decimal: str | None = None,
    date_format: str | None = None,
) -> Recordings:
    """`roles` maps some of `ROLES` to column names. Without `sensors`, every other numeric column is one."""
    if len(set(map(key, roles.values()))) < len(roles):
        raise DataError("One column is named for two roles. Each column option needs a column of its own.")
    for name in (*ignored, *(name for role, name in roles.items() if role == "label")):
        if not any(key(name) in sheet.columns for sheet in sheets):
            _column(sheets[0], name)
    reader = _Reader(roles, sensors, ignored, decimal)
    texts, values = zip(*map(reader.read, sheets))
    present = {name for own in values for name, column in own.items() if np.isfinite(column).any()}
    reader.left_out |= {reader.titles[name]: "empty" for own in values for name in own if name not in present}
    chosen = [key(name) for name in sensors] or sorted(present, key=natural)
    if not chosen:
        raise DataError(f"{sheets[0].name} has no numeric column to use as a sensor.")
    check_shape(len(chosen), 1)
    for sheet, own in zip(sheets, values):
        if lacking := [reader.titles[name] for name in chosen if name not in own or name not in present]:
            raise DataError(f"{sheet.name} has no numbers for the sensor {lacking[0]!r}.")

    text = pd.concat(texts)
    respelled: list[str] = []
    for role in (role for role in roles if role != "time" and (role != "label" or "label is text" in text)):
        text[role], changes = cells.one_spelling(text[role])
        respelled += [f"{odd!r} as {usual!r}" for odd, usual in changes.items()]
    order, sizes, repeats = _order(text, roles, date_format)
    signal = np.empty((len(text), len(chosen)))
    for index, name in enumerate(chosen):
        column = np.concatenate([own.pop(name) for own in values])[order]
        signal[:, index] = np.where(np.abs(column) < HUGE, column, np.nan)
    gaps = fill_gaps(signal, sizes)
    unfilled = int(np.isnan(signal).sum())
    text = text.iloc[order].rename_axis(["file", "line"]).reset_index()
    left_out = ", ".join(f"{name} ({why})" for name, why in reader.left_out.items())
    notes = {
        f"Columns left out: {left_out}": left_out,
        f"Other spellings read: {', '.join(respelled[:20])}": respelled,
        f"Lines of text skipped: {reader.remarks:,}": reader.remarks,
        f"Gaps interpolated (missing or infinite values): {gaps - unfilled:,}": gaps - unfilled,
        f"Values set to the domain's centre, as a sensor is empty in a whole group: {unfilled:,}": unfilled,
        f"Duplicate times, kept in the file's order: {repeats:,}": repeats,
    }
    numeric = "label value" in text and "label is text" not in text
    return Recordings(
        tuple(sensors or (reader.titles[name] for name in chosen)),
        signal,
        sizes,
        text,
        text["label value"].to_numpy(float) if numeric else None,
        [note for note, applies in notes.items() if applies],
    )
