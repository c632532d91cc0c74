"""A user's ready-cut windows, from files or from memory -> a data set."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seabench.datasets import arrays
from seabench.datasets.domain import Dataset, natural
from seabench.datasets.errors import DataError
from seabench.datasets.outliers import blank_sentinels
from seabench.datasets.scaling import Normalise, Scaling
from seabench.datasets.user import axes
from seabench.datasets.user.array_files import Cut
from seabench.datasets.user.assembly import Assembly, check_domain_count
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.labels import interpret_arrays
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.recordings import mending_notes
from seabench.datasets.windows import Windows, fill_gaps, from_array


def mended(values: np.ndarray, labels: np.ndarray | None = None) -> tuple[Windows, np.ndarray]:
    """(windows, sensors, length) without sentinels and gaps; and how many sentinels, gaps and unfilled gaps it had."""
    with np.errstate(over="ignore"):  # what float32 cannot hold is a gap
        windows = from_array(values, labels)
    sentinels = blank_sentinels(windows.signal)
    gaps = fill_gaps(windows.signal, [windows.length] * len(windows))
    return windows, np.array([sentinels, gaps, np.isnan(windows.signal).sum()])


def from_cut(
    name: str,
    cuts: dict[str, Cut],
    sensors: tuple[str, ...] | None,
    normalise: Scaling | Normalise,
    columns: Columns,
    sources: Collection[str] = (),
    notes: Sequence[str] = (),
    *,
    split: bool = True,
) -> Dataset:
    """A data set of the domains in `cuts`. Without `split`, all of each trains."""
    check_domain_count(len(cuts), " ".join(notes))
    cuts = {key: cuts[key] for key in sorted(cuts, key=natural)}
    channels = axes.decide_channels(
        next(iter(cuts.values())).values, columns.channels, len(sensors) if sensors else None
    )
    values = [arrays.checked(axes.sensors_first(cut.values, channels), "X") for cut in cuts.values()]
    if len(shapes := {array.shape[1:] for array in values}) > 1:
        raise DataError(
            f"All domains need windows of one shape (sensors, length). Found: {', '.join(map(str, shapes))}."
        )
    count = values[0].shape[1]
    if sensors and len(set(sensors)) != count:
        raise DataError(f"`sensors` has {len(set(sensors))} distinct names, but X has {count} sensors.")

    sizes, named = [len(array) for array in values], np.flatnonzero([key in sources for key in cuts])
    labelling = interpret_arrays([cut.labels for cut in cuts.values()], sizes, columns.task, named)
    layout = Layout(channels="last") if channels == "last" else Layout()
    assembly = Assembly(sensors or arrays.sensor_names(count), labelling, normalise, layout, ready_cut=True)
    domains, mendings = {}, np.zeros(3, int)
    for (key, cut), array, labels in zip(cuts.items(), values, np.split(labelling.values, np.cumsum(sizes)[:-1])):
        windows, counts = mended(array, labels)
        mendings += counts
        if cut.groups is not None:
            if cut.groups.shape != (len(windows),):
                raise DataError(f"The groups of {key!r} must have one entry per window.")
            windows = replace(windows, groups=np.unique(cut.groups, return_inverse=True)[1])
        positions = pd.DataFrame({"window": range(len(windows))})
        domains[key] = assembly.domain(key, windows, positions, trained=cut.trained, split=split)
    if channels == "last" and not columns.channels:
        notes = [*notes, "The arrays are read as (windows, steps, sensors). If they are not, give --channels first"]
    return assembly.dataset(name, domains, [*notes, *mending_notes(*mendings)])


def from_arrays(
    source: Any, labels: np.ndarray, target: Any, task: str | None, normalise: Scaling | Normalise
) -> Dataset:
    """The domains `source` and `target`, all of which trains."""
    cuts = {
        "source": Cut(arrays.numeric_windows(source, "X_source"), labels),
        "target": Cut(arrays.numeric_windows(target, "X_target")),
    }
    values = cuts["source"].values
    channels = (axes.guess_channels(values) if values.ndim == 3 else None) or "first"
    columns = Columns(task=task, channels=channels)
    return replace(from_cut("arrays", cuts, None, normalise, columns, ["source"], split=False), from_user=False)
