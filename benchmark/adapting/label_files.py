"""`to_label.csv`: where to write it so that no label is lost, and reading it back as a spreadsheet saves it."""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, dates, labels, table_files
from seabench.datasets.user.numerals import Numerals
from seabench.datasets.user.sheets import Sheet
from seabench.errors import UsageError


def _sheet(path: Path, wanted: list[str]) -> Sheet:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    table_files.check_size([path])
    return table_files.read_sheets(path, path.name, [*wanted, "label"], [])[0]


def free_name(folder: Path) -> str:
    """`to_label.csv` or, if someone has written in that, `to_label-2.csv` and so on."""

    def is_free(path: Path) -> bool:
        try:
            return not path.exists() or bool((cells.names(_sheet(path, []).column("label")) == "").all())
        except UsageError:
            return False

    names = ("to_label.csv" if number == 1 else f"to_label-{number}.csv" for number in count(1))
    return next(name for name in names if is_free(folder / name))


def _text(column: pd.Series) -> pd.Series:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return cells.names(column).str.replace(r"^'([=+\-@])", r"\1", regex=True)


def _keys(ours: pd.Series, theirs: pd.Series, date_format: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Two columns of positions, made comparable. A spreadsheet may have rewritten the numbers and dates in `theirs`."""
    ours, text = cells.names(ours), _text(theirs)
    if text.isin(ours).all():
        return ours.to_numpy(str), text.to_numpy(str)
    numbers = [Numerals([column], None, None, True).read_if_all_numbers(column) for column in (ours, text)]
    if numbers[0] is not None and numbers[1] is not None:
        return numbers[0], numbers[1]
    try:
        return dates.seconds(ours, None, date_format)[0], dates.seconds(text, None, date_format)[0]
    except DataError:
        return ours.to_numpy(str), cells.spelled_as(text, ours.unique().tolist())


def read_labels(path: Path, positions: pd.DataFrame, classes: tuple[str, ...], date_format: str | None) -> pd.Series:
    """The labels in a filled-in file, by the number of the window.

    Args:
        path: a table with the columns of `positions`, and `label`. Rows without a label are passed over.
        positions: where each of the target's windows ends.
        classes: the known class names; none on regression.
        date_format: the one that the data was read with, if any.
    """
    sheet = _sheet(path, list(positions.columns))
    text = _text(sheet.column("label"))
    given = ~labels.are_unknown(text, classes)
    if not given.any():
        raise UsageError(f"{path} has no label yet. Fill in its column `label`.")
    text = text[given]
    if classes:
        values = cells.spelled_as(text, classes)
    else:
        numbers = Numerals([text], None, None, True).read_if_all_numbers(text)
        values = pd.to_numeric(text, errors="coerce").to_numpy(float) if numbers is None else numbers
        if (wrong := ~np.isfinite(values)).any():
            raise cells.fault(text, wrong, "is not a number.")

    titles = [title for title in positions if sheet.has(title) or positions[title].nunique() > 1] or [*positions]
    keys = [_keys(positions[title], sheet.column(title)[given], date_format) for title in titles]
    ours, theirs = (pd.DataFrame(dict(enumerate(side))) for side in zip(*keys))
    found = theirs.assign(row=range(len(theirs))).merge(ours.assign(window=range(len(ours))))
    if (lost := ~np.isin(range(len(theirs)), found["row"])).any():
        problem = "names no window of the target. Use the same data and options as when the file was written."
        raise cells.fault(cells.names(sheet.column(titles[-1])[given]), lost, problem)
    by_window = pd.Series(values[found["row"]], found["window"].to_numpy())
    if (clash := by_window.groupby(level=0).transform("nunique").to_numpy() > 1).any():
        raise cells.fault(text.iloc[found["row"]], clash, "differs from another row's label of the same window.")
    return by_window[~by_window.index.duplicated()]
