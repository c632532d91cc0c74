"""A table -> recordings: rows sorted by domain, group and time, with their sensors as clean numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.outliers import blank_sentinels, in_outage
from seabench.datasets.user import cells
from seabench.datasets.user.columns import PLACE_ROLES
from seabench.datasets.user.tables import Table
from seabench.datasets.user.timeline import Rows, Timeline
from seabench.datasets.windows import Windows, cut, fill_gaps


@dataclass(frozen=True)
class Recordings:
    signal: np.ndarray
    text: pd.DataFrame
    """Per row: `domain`, `file`, `line`, and each other role's cells."""
    starts: np.ndarray
    """Which rows start a recording."""
    groups: np.ndarray
    """Each row's machine, which has several recordings if holes interrupt it."""
    roles: Mapping[str, str]

    def __getitem__(self, rows: slice | np.ndarray) -> Recordings:
        return Recordings(self.signal[rows], self.text.iloc[rows], self.starts[rows], self.groups[rows], self.roles)

    @property
    def sizes(self) -> np.ndarray:
        """Rows per recording."""
        return np.diff(np.flatnonzero(self.starts), append=len(self.starts))

    @property
    def conditions(self) -> np.ndarray | None:
        return self.text["condition"].to_numpy(str) if "condition" in self.roles else None

    @property
    def domain_numbers(self) -> np.ndarray:
        """Each row's domain, by its place in `rows_by_domain`."""
        return pd.factorize(self.text["domain"])[0]

    def rows_by_domain(self) -> dict[str, slice]:
        codes, names = pd.factorize(self.text["domain"])
        edges = np.searchsorted(codes, np.arange(len(names) + 1))
        return {name: slice(start, stop) for name, start, stop in zip(names, edges, edges[1:])}

    def windows(self, length: int, stride: int, labels: np.ndarray | None = None) -> Windows:
        labels = np.full(len(self.signal), np.nan) if labels is None else labels
        windows = cut(self.signal, self.sizes, length, stride, labels)
        return replace(windows, groups=self.groups[windows.starts] - self.groups[0])

    def positions(self, windows: Windows) -> pd.DataFrame:
        """Where each window ends, under the user's column names."""
        shown = {role: self.roles[role] for role in PLACE_ROLES if role in self.roles}
        ends = self.text.iloc[windows.starts + windows.length - 1]
        if ends["file"].nunique() > 1:
            shown["file"] = "file"
        if "time" not in shown:
            shown["line"] = "line"
        return ends[list(shown)].set_axis(list(shown.values()), axis=1).reset_index(drop=True)

    def mended(self) -> tuple[Recordings, np.ndarray, list[str]]:
        """The recordings without sentinels, outages and gaps; a mask of the rows that remain; and notes on all that.

        This object's signal is changed.
        """
        sentinels = sum(blank_sentinels(self.signal[rows]) for rows in self.rows_by_domain().values())
        kept, data = ~in_outage(self.signal), self
        if not kept.all():
            data = replace(self, starts=self.starts | np.append(False, ~kept[:-1]))[kept]
        notes = counted({"Rows left out, as no sensor has a reading for a while": int((~kept).sum())})
        gaps = fill_gaps(data.signal, data.sizes)
        return data, kept, [*notes, *mending_notes(sentinels, gaps, int(np.isnan(data.signal).sum()))]


def mending_notes(sentinels: int, gaps: int, unfilled: int) -> list[str]:
    """`gaps` include the `sentinels`, and the values that stay `unfilled`."""
    counts = {
        "Sentinels interpolated (codes such as -999 or 9999)": sentinels,
        "Gaps interpolated (missing or infinite values)": max(0, gaps - unfilled - sentinels),
        "Values set to the centre, as a sensor is empty in a whole recording": unfilled,
    }
    return counted(counts)


def counted(counts: Mapping[str, int]) -> list[str]:
    return [f"{what}: {count:,}" for what, count in counts.items() if count]


def arrange(
    table: Table, model_step: float | None = None, model_unit: str | None = None
) -> tuple[Recordings, Timeline]:
    """The table's recordings, and how its rows were sorted into them.

    `model_step` and `model_unit` give the time between rows that a trained model expects.
    """
    time_step = table.columns.time_step
    if time_step is not None and not (time_step > 0 and "time" in table.roles):
        raise DataError("--time-step must be above 0, and needs --time-column.")
    files = table.text.index.codes[0].astype(int)
    domains = cells.ranked(table.text["domain"])[0]
    in_files = pd.Series(table.text.index.levels[0])
    machines = cells.ranked(table.text["group"])[0] if "group" in table.roles else cells.ranked(in_files)[0][files]
    groups = np.unique(domains * (machines.max() + 1) + machines, return_inverse=True)[1]

    rows = Rows(table.signal, domains, groups, files, table.text["domain"], None)
    if "time" in table.roles:
        times, unit = table.times(groups)
        rows = replace(rows, times=times, time_title=table.roles["time"], time_unit=unit)
    timeline = Timeline(rows, time_step, model_step if rows.time_unit == (model_unit or "") else None)
    text = table.text.iloc[timeline.order].rename_axis(["file", "line"]).reset_index()
    recordings = Recordings(table.signal[timeline.order], text, timeline.starts, groups[timeline.order], table.roles)
    return recordings, timeline
