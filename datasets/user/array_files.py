"""A user's `.npz` files, or a folder in AdaTime's format -> each domain's ready-cut windows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets import arrays
from seabench.datasets.errors import DataError
from seabench.datasets.user import cells
from seabench.datasets.user.assembly import check_domain_count
from seabench.datasets.user.folders import Contents


class Cut(NamedTuple):
    """One domain's ready-cut windows, as they are stored."""

    values: np.ndarray
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    trained: int | None = None
    """How many of the first windows are the training split, if the files say."""


def _read_adatime(files: Sequence[Path], skipped: list[str]) -> dict[str, Cut]:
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


def _split_by_domain(stored: dict[str, np.ndarray], file: Path) -> dict[str, Cut]:
    """The domains in `X`, as `domain` names them. Without that, the file is one."""
    values = arrays.numeric_windows(stored["x"], f"X in {file.name}")
    labels, groups = stored.get("y"), stored.get("group")
    owners = stored.get("domain", np.full(len(values), file.stem))
    given = [array for array in (labels, groups, owners.ravel()) if array is not None]
    if any(array.shape[:1] != (len(values),) for array in given):
        raise DataError(f"In {file.name}, y, domain and group must have one entry for each window of X.")
    numbers, names = cells.ranked(cells.one_spelling(domain_names(owners))[0])
    check_domain_count(max(2, len(names)))  # other files may bring more

    def part(members: np.ndarray) -> Cut:
        return Cut(
            values[members], None if labels is None else labels[members], None if groups is None else groups[members]
        )

    return {name: part(numbers == number) for number, name in enumerate(names)}


def _domains_in(stored: dict[str, np.ndarray], file: Path) -> dict[str, Cut]:
    found = _split_by_domain(stored, file) if "x" in stored else {}
    for name in (key[2:] for key in stored if key.startswith("x_")):
        values = arrays.numeric_windows(stored[f"x_{name}"], f"X_{name}")
        found[name] = Cut(values, stored.get(f"y_{name}"), stored.get(f"group_{name}"))
    if not found:
        raise DataError(
            f"{file.name} needs X, y and domain, or X_NAME and y_NAME per domain. It has: {', '.join(stored)}."
        )
    return found


def _read_npz(files: Sequence[Path]) -> tuple[dict[str, Cut], tuple[str, ...] | None]:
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
        return _read_adatime(contents.arrays, contents.skipped), None
    return _read_npz(contents.arrays)
