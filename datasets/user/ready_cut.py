"""A user's ready-cut windows: `.npz` files, a folder in AdaTime's format, or arrays in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets import arrays
from seabench.datasets.domain import Dataset, build_domain, natural
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Normalise
from seabench.datasets.splits import hold_out_cut
from seabench.datasets.user import cells
from seabench.datasets.user.assembly import LEAST_GROUPS, check_domain_count, described, split_domain, with_whole
from seabench.datasets.user.labels import Labelling, interpret_arrays
from seabench.datasets.windows import Windows, fill_gaps, from_array


class Cut(NamedTuple):
    """One domain's ready-cut windows."""

    values: np.ndarray
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    trained: int | None = None
    """How many of the first windows are the training split, if the files say."""


def read_adatime(files: Sequence[Path]) -> dict[str, Cut]:
    found = {file.stem: file for file in files}
    names = {stem.partition("_")[2] for stem in found if stem.startswith(("train_", "test_"))}
    if not names:
        raise DataError("For .pt files, give the folder that holds train_N.pt and test_N.pt for each domain N.")
    domains = {}
    for name in names:
        if missing := [stem for stem in (f"train_{name}", f"test_{name}") if stem not in found]:
            raise DataError(f"{missing[0]}.pt is missing from {files[0].parent}.")
        pair = found[f"train_{name}"], found[f"test_{name}"]
        stored = [arrays.read_pt(file, file.name) for file in pair]
        values = [arrays.checked(samples, file.name) for (samples, _), file in zip(stored, pair)]
        if values[0].shape[1:] != values[1].shape[1:]:
            raise DataError(f"{pair[0].name} and {pair[1].name} hold windows of different shapes.")
        labels = [
            np.full(len(own), np.nan) if given is None else given.ravel() for own, (_, given) in zip(values, stored)
        ]
        domains[name] = Cut(np.concatenate(values), np.concatenate(labels), trained=len(values[0]))
    return domains


def read_npz(files: Sequence[Path]) -> tuple[dict[str, Cut], tuple[str, ...] | None]:
    domains: dict[str, Cut] = {}
    names: set[tuple[str, ...]] = set()
    for file in files:
        stored = arrays.read_npz(file)
        names |= {tuple(stored["sensors"].astype(str).ravel().tolist())} if "sensors" in stored else set()
        found = {}
        if "x" in stored:
            whole = [arrays.checked(stored["x"], f"X in {file.name}"), stored.get("y"), stored.get("group")]
            owners = stored.get("domain", np.full(len(stored["x"]), file.stem))
            if any(array is not None and array.shape[:1] != (len(stored["x"]),) for array in (*whole, owners)):
                raise DataError(f"In {file.name}, y, domain and group must have one entry for each window of X.")
            codes, distinct = cells.ranked(
                cells.names(pd.Series(owners.astype(str) if owners.dtype.kind == "S" else owners.ravel()))
            )
            check_domain_count(max(2, len(distinct)))
            for index, name in enumerate(distinct):
                values, labels, groups = (None if array is None else array[codes == index] for array in whole)
                found[name] = Cut(np.asarray(values), labels, groups)
        for name in (key[2:] for key in stored if key.startswith("x_")):
            found[name] = Cut(
                arrays.checked(stored[f"x_{name}"], f"X_{name}"), stored.get(f"y_{name}"), stored.get(f"group_{name}")
            )
        if not found:
            raise DataError(
                f"{file.name} needs X, y and domain, or X_NAME and y_NAME per domain. It has: {', '.join(stored)}."
            )
        if twice := found.keys() & domains.keys():
            raise DataError(f"The domain {min(twice)!r} is in {file.name} and in another file.")
        domains |= found
    if len(names) > 1:
        raise DataError("The files name different sensors, or name them in a different order.")
    return domains, min(names, default=None)


def _labelled_windows(cuts: dict[str, Cut], task: str | None) -> tuple[dict[str, Windows], Labelling, list[str]]:
    if len(shapes := {own.values.shape[1:] for own in cuts.values()}) > 1:
        raise DataError(
            f"All domains need windows of one shape (sensors, length). Found: {', '.join(map(str, shapes))}."
        )
    counts = [len(own.values) for own in cuts.values()]
    labelling = interpret_arrays([own.labels for own in cuts.values()], counts, task)
    windows, gaps = {}, 0
    for (name, own), labels in zip(cuts.items(), np.split(labelling.values, np.cumsum(counts)[:-1])):
        windows[name] = from_array(own.values, labels)
        gaps += fill_gaps(windows[name].signal, [windows[name].length] * len(labels))
    return windows, labelling, [f"Gaps interpolated (missing or infinite values): {gaps:,}"] if gaps else []


def from_cut(
    name: str, cuts: dict[str, Cut], sensors: tuple[str, ...] | None, task: str | None, normalise: Normalise
) -> Dataset:
    check_domain_count(len(cuts))
    cuts = {key: cuts[key] for key in sorted(cuts, key=natural)}
    windows, labelling, notes = _labelled_windows(cuts, task)
    count = next(iter(cuts.values())).values.shape[1]
    if sensors and len(set(sensors)) != count:
        raise DataError(
            f"`sensors` has {len(set(sensors))} distinct names, but X has {count} sensors on its second axis."
        )
    domains, least = {}, LEAST_GROUPS[labelling.task]
    for key, own in cuts.items():
        every = windows[key]
        if own.groups is not None:
            if own.groups.shape != (len(every),):
                raise DataError(f"The groups of {key!r} must have one entry per window.")
            every = replace(every, groups=np.unique(own.groups, return_inverse=True)[1])
        train, test = (
            hold_out_cut(every, least) if own.trained is None else (every[: own.trained], every[own.trained :])
        )
        built = split_domain(key, train, test, hold_out_cut(train, least), normalise)
        domains[key] = with_whole(built, every, pd.DataFrame({"window": range(len(every))}))
    return described(name, domains, sensors or arrays.sensor_names(count), labelling, notes, {})


def from_arrays(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray, task: str | None, normalise: Normalise
) -> Dataset:
    """The domains `source` and `target`, all of which trains."""
    cuts = {
        "source": Cut(arrays.checked(source, "X_source"), labels),
        "target": Cut(arrays.checked(target, "X_target")),
    }
    windows, labelling, notes = _labelled_windows(cuts, task)
    domains = {
        name: build_domain(name, own, own[:0], normalise, holdout=(own, own[:0])) for name, own in windows.items()
    }
    sensors = arrays.sensor_names(cuts["source"].values.shape[1])
    return replace(described("arrays", domains, sensors, labelling, notes, {}), from_user=False)
