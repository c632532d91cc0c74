"""A user's ready-cut windows: `.npz` files, a folder in AdaTime's format, or arrays in memory."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets import arrays
from seabench.datasets.domain import Dataset, natural
from seabench.datasets.errors import DataError
from seabench.datasets.outliers import blank_sentinels
from seabench.datasets.scaling import Normalise, Scaling
from seabench.datasets.user import axes, cells
from seabench.datasets.user.assembly import Assembly, check_domain_count
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.folders import Contents
from seabench.datasets.user.labels import interpret_arrays
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.recordings import mending_notes
from seabench.datasets.windows import Windows, fill_gaps, from_array


class Cut(NamedTuple):
    """One domain's ready-cut windows, as they are stored."""

    values: np.ndarray
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    trained: int | None = None
    """How many of the first windows are the training split, if the files say."""


def read_adatime(files: Sequence[Path], skipped: list[str]) -> dict[str, Cut]:
    """The domains of `train_N.pt` and `test_N.pt`. Other files are added to `skipped`."""
    found = {
        file.stem: file for file in files if file.suffix.lower() == ".pt" and file.stem.startswith(("train_", "test_"))
    }
    if not found:
        raise DataError("For .pt files, give the folder that holds train_N.pt and test_N.pt for each domain N.")
    if len(places := sorted({file.parent.name for file in files if file.stem in found})) > 1:
        raise DataError(f"Several folders hold train_N.pt and test_N.pt. Give one of them: {cells.listed(places)}.")
    skipped += [f"{file.name} (not train_N.pt or test_N.pt)" for file in files if file not in found.values()]
    domains = {}
    for name in {stem.partition("_")[2] for stem in found}:
        if missing := [stem for stem in (f"train_{name}", f"test_{name}") if stem not in found]:
            raise DataError(f"{missing[0]}.pt is missing from {places[0]}.")
        values, labels = [], []
        for file in (found[f"train_{name}"], found[f"test_{name}"]):
            samples, given = arrays.read_pt(file, file.name)
            values.append(arrays.numeric_windows(samples, file.name))
            labels.append(np.full(len(samples), np.nan) if given is None else given.ravel())
            if len(labels[-1]) != len(samples):
                raise DataError(f"{file.name} must have one label for each of its {len(samples):,} windows.")
        if values[0].shape[1:] != values[1].shape[1:]:
            raise DataError(f"train_{name}.pt and test_{name}.pt hold windows of different shapes.")
        domains[name] = Cut(np.concatenate(values), np.concatenate(labels), trained=len(values[0]))
    return domains


def domain_names(stored: np.ndarray) -> pd.Series:
    return cells.names(pd.Series((stored.astype(str) if stored.dtype.kind == "S" else stored).ravel()))


def _domains_in(stored: dict[str, np.ndarray], file: Path) -> dict[str, Cut]:
    found = {}
    if "x" in stored:
        values, labels, groups = (
            arrays.numeric_windows(stored["x"], f"X in {file.name}"),
            stored.get("y"),
            stored.get("group"),
        )
        owners = stored.get("domain", np.full(len(values), file.stem))
        if owners.size != len(values) or any(
            array is not None and array.shape[:1] != (len(values),) for array in (labels, groups)
        ):
            raise DataError(f"In {file.name}, y, domain and group must have one entry for each window of X.")
        codes, names = cells.ranked(cells.one_spelling(domain_names(owners))[0])
        check_domain_count(max(2, len(names)))
        for index, name in enumerate(names):
            members = codes == index
            found[name] = Cut(
                values[members],
                None if labels is None else labels[members],
                None if groups is None else groups[members],
            )
    for name in (key[2:] for key in stored if key.startswith("x_")):
        values = arrays.numeric_windows(stored[f"x_{name}"], f"X_{name}")
        found[name] = Cut(values, stored.get(f"y_{name}"), stored.get(f"group_{name}"))
    if not found:
        raise DataError(
            f"{file.name} needs X, y and domain, or X_NAME and y_NAME per domain. It has: {', '.join(stored)}."
        )
    return found


def read_npz(files: Sequence[Path]) -> tuple[dict[str, Cut], tuple[str, ...] | None]:
    """The domains, and the sensors' names if the files give them."""
    domains: dict[str, Cut] = {}
    names: set[tuple[str, ...]] = set()
    for file in files:
        stored = arrays.read_npz(file)
        if "sensors" in stored:
            names.add(tuple(stored["sensors"].astype(str).ravel().tolist()))
        found = _domains_in(stored, file)
        if twice := found.keys() & domains.keys():
            raise DataError(f"The domain {min(twice)!r} is in {file.name} and in another file.")
        domains |= found
    if len(names) > 1:
        raise DataError("The files name different sensors, or name them in a different order.")
    return domains, min(names, default=None)


def read_cuts(contents: Contents) -> tuple[dict[str, Cut], tuple[str, ...] | None]:
    """The domains in either kind of file, and the sensors' names if the files give them."""
    if any(file.suffix.lower() == ".pt" for file in contents.arrays):
        return read_adatime(contents.arrays, contents.skipped), None
    return read_npz(contents.arrays)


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
