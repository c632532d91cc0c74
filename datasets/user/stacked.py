"""Tables with a row for each time and sensor, as historians export them -> a column for each sensor."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, numerals
from seabench.datasets.user.columns import PLACE_ROLES, Columns
from seabench.datasets.user.sheets import Sheet
from seabench.datasets.windows import check_shape

_NAME_TITLE = re.compile(
    r"_?(?:sensor|tag|channel|variable|signal|metric|parameter|measure|measurement|quantity|field|feature|name)"
    r"(?:[ _-]?(?:name|id|type|key))?"
)
_VALUE_TITLE = re.compile(r"_?(?:(?:sensor|tag|raw)[ _-]?)?(?:value|val|reading|measurement|result)")
LEAST_FILLED = 0.4
"""Below this share of cells, the sensors' times do not match."""


def _value_columns(free: Sequence[pd.Series], names: pd.Series) -> list[pd.Series]:
    """Those of the `free` columns that could hold the values of the sensors in `names`."""
    numeric = [each for each in free if each is not names and numerals.are_numbers(each.head(200)).mean() > 0.3]
    return [column for column in numeric if _VALUE_TITLE.fullmatch(cells.key(column.name))] or numeric


def are_bare_values(titles: Sequence[str]) -> bool:
    """Whether these sensors are a single column with a title such as `value`, which names no sensor."""
    return len(titles) == 1 and bool(_VALUE_TITLE.fullmatch(cells.key(titles[0])))


def name_column(sheet: Sheet, columns: Columns) -> str | None:
    """The column that names each row's sensor: one with such a title, beside a single column of values."""
    free = sheet.free_columns(columns)
    for column in free:
        is_candidate = _NAME_TITLE.fullmatch(cells.key(column.name)) and 1 < column.nunique() <= len(column) / 2
        if is_candidate and len(_value_columns(free, column)) == 1:
            return str(column.name)
    return None


def pivoted(sheet: Sheet, columns: Columns, title: str) -> Sheet:
    """`sheet` with a row for each time, and a column for each name in the column `title`."""
    names = cells.one_spelling(cells.names(sheet.column(title)))[0]
    values = _value_columns(sheet.free_columns(columns), sheet.column(title))
    what = f"{sheet.name} has a row for each sensor, named in {title!r}"
    if len(values) != 1:
        found = cells.listed([str(column.name) for column in values]) or "none"
        raise DataError(f"{what}, so it needs one column of values, and has: {found}. See --ignore-columns.")
    if not columns.time_columns:
        raise DataError(f"{what}. Give --time-column, to say which rows belong together.")
    if (names == "").any():
        raise cells.fault(names, names == "", "is empty, but every row needs its sensor.")

    roles = {role: name for role, name in columns.roles().items() if sheet.has(name)}
    places = [cells.names(sheet.column(name)).to_numpy() for role, name in roles.items() if role in PLACE_ROLES]
    row_of = pd.DataFrame(dict(enumerate(places))).groupby(list(range(len(places))), sort=False).ngroup().to_numpy()
    sensor_of, sensors = pd.factorize(names)
    check_shape(len(sensors), 1)
    rows = row_of.max() + 1
    if len(names) < LEAST_FILLED * rows * len(sensors) or len(names) < 1.2 * rows:
        raise DataError(
            f"{what}, and the sensors were logged at different times. Round the times to a common step. "
            f"If {title!r} names machines, give it as --group-column."
        )
    [value_column] = values
    entries = pd.DataFrame({"row": row_of, "sensor": sensor_of, "value": value_column.to_numpy()}).drop_duplicates()
    if entries.duplicated(["row", "sensor"]).mean() > 0.01:
        raise DataError(
            f"{what}, and several values for one sensor and time. Name the machine's column with --group-column."
        )

    first_rows = np.unique(row_of, return_index=True)[1]
    index = sheet.index[first_rows]
    wide = {cells.key(name): _first_given(sheet.column(name), row_of).set_axis(index) for name in roles.values()}
    source_row = np.full((len(sensors), rows), -1)
    source_row[sensor_of, row_of] = np.arange(len(names))
    for sensor, taken in zip(sensors, source_row):
        if cells.key(sensor) in wide:
            raise DataError(f"{what}, and one of them, {sensor!r}, has the name of a column.")
        wide[cells.key(sensor)] = value_column.iloc[taken].set_axis(index).where(taken >= 0).rename(sensor)
    return replace(sheet, columns=wide)


def _first_given(column: pd.Series, row_of: np.ndarray) -> pd.Series:
    """For each wide row, the first of its cells that is not empty. A label may stand beside only one sensor."""
    order = np.lexsort(((cells.names(column) == "").to_numpy(bool), row_of))
    return column.iloc[order[np.unique(row_of[order], return_index=True)[1]]]
