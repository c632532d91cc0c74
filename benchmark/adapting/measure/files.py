"""A problem as the file that a user would have, in which the target has no labels. The truth is kept apart."""

import re
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seabench.adapting.measure.problems import Problem
from seabench.datasets.public import cmapss
from seabench.datasets.public.catalogue import DATASETS
from seabench.datasets.windows import pool
from seabench.errors import UsageError

OTHER_FILES = {
    "arm": "opportunity/arm-excerpt.npz",
    "bearings": "cwru/cwru-windows.npz",
    "batteries": "battery/xjtu-tju-cells.zip",
}
"""Within the data folder. These have no loader of their own."""
SKEW = 8
"""In a skewed target, the most thinned class keeps one window in this many."""
YOUTH = 2 / 3
"""A young fleet has lived this share of its lives."""
ENGINES = 100


class UsersFile(NamedTuple):
    path: Path
    options: dict[str, Any]
    """How to read it."""
    truth: pd.DataFrame
    """The columns that place a target's window, and its `label`."""

    def labels_at(self, rows: pd.DataFrame) -> np.ndarray:
        """The true labels of the windows that `rows` name."""
        places = list(self.truth.columns[:-1])
        return rows[places].astype(str).merge(self.truth.astype(dict.fromkeys(places, str)), "left")["label"].to_numpy()


def write(problem: Problem, data: Path, folder: Path) -> UsersFile:
    """Write the problem's file in `folder`, from the public data sets in `data`."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = folder / re.sub(r"\W+", "-", problem.name)
    if problem.kind in ("whole lives", "young"):
        return _write_table(problem, data, stem.with_suffix(".csv"))
    return _write_windows(problem, data, stem.with_suffix(".npz"))


def _other_file(name: str, data: Path) -> Path:
    if not (path := data / OTHER_FILES[name]).exists():
        raise UsageError(f"There is no {path}. docs/adapt.md says what it holds; --only leaves out data sets.")
    return path


@cache
def _windows(name: str, data: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each domain's raw windows and class names."""
    if name in OTHER_FILES:
        with np.load(_other_file(name, data)) as stored:
            values, labels, domains = stored["X"], stored["y"], np.char.lower(stored["domain"])
        return {domain: (values[domains == domain], labels[domains == domain]) for domain in set(domains.tolist())}
    dataset = DATASETS[name].load(data, DATASETS[name].settings(normalise="none"))
    every = {name: pool([domain.train, domain.test]) for name, domain in dataset.domains.items()}
    return {name: (each.values(), np.array(dataset.classes)[each.labels.astype(int)]) for name, each in every.items()}


def _kept(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Which of the target's windows stay. The problem's name seeds the draw."""
    random = np.random.default_rng(zlib.crc32(problem.name.encode()))
    classes = random.permutation(np.unique(labels))
    if problem.kind == "fewer classes":
        return np.isin(labels, classes[: max(2, len(classes) // 2)])
    if problem.kind == "skewed shares":
        chances = dict(zip(classes, np.geomspace(1, 1 / SKEW, len(classes))))
        return random.random(len(labels)) < [chances[label] for label in labels]
    return np.ones(len(labels), bool)


def _write_windows(problem: Problem, data: Path, path: Path) -> UsersFile:
    domains = _windows(problem.data, data)
    values, labels = domains[problem.target]
    kept = _kept(problem, labels)
    arrays: dict[str, Any] = {f"X_{problem.target}": values[kept]}
    for name in problem.sources:
        arrays[f"X_{name}"], arrays[f"y_{name}"] = domains[name]
    np.savez(path, **arrays)
    return UsersFile(path, {}, pd.DataFrame({"window": range(kept.sum()), "label": labels[kept]}))


@cache
def _turbofans(data: Path) -> pd.DataFrame:
    """The first engines of each training file, with their remaining life."""
    parts = []
    for name, domain in cmapss.load(data, cmapss.Settings(normalise="none", window=1, stride=1)).domains.items():
        rows = domain.train[domain.train.groups < ENGINES]
        assert domain.conditions is not None
        part = pd.DataFrame(rows.signal[rows.starts], columns=list(cmapss.SENSOR_NAMES))
        setting = domain.conditions[rows.starts]
        parts.append(part.assign(fleet=name, unit=rows.groups, setting=setting, label=rows.labels))
    return pd.concat(parts, ignore_index=True)


@cache
def _batteries(data: Path) -> pd.DataFrame:
    """Each cell's capacity in percent of the nominal one. A batch is a fleet."""
    parts = []
    with zipfile.ZipFile(_other_file("batteries", data)) as archive:
        for number, name in enumerate(sorted(archive.namelist())):
            if batch := re.search(r"XJTU data/(?P<xjtu>.+)_battery|Dataset_[12]_(?P<tju>\w+)_battery", name):
                cell = pd.read_csv(archive.open(name))
                label = 100 * cell.pop("capacity") / (2.0 if batch["xjtu"] else 3.5)
                parts.append(cell.assign(fleet=batch["xjtu"] or batch["tju"], unit=number, label=label))
    return pd.concat(parts, ignore_index=True)


def _write_table(problem: Problem, data: Path, path: Path) -> UsersFile:
    table = _batteries(data) if problem.data == "batteries" else _turbofans(data)
    table = table[table["fleet"].isin([*problem.sources, problem.target])]
    units = table.groupby(["fleet", "unit"])["label"]
    table = table.assign(cycle=units.cumcount() + 1)
    if problem.kind == "young":
        table = table[(table["fleet"] != problem.target) | (table["cycle"] <= YOUTH * units.transform("size"))]
    options = {
        **{"domain_column": "fleet", "group_column": "unit", "time_column": "cycle", "label_column": "label"},
        **{"task": "regression", "window": 10 if problem.data == "batteries" else 30, "stride": 3},
    }
    if "setting" in table and table["setting"].nunique() > 1:
        options["condition_column"] = "setting"
    else:
        table = table.drop(columns="setting", errors="ignore")
    hidden = table["fleet"] == problem.target
    table.assign(label=table["label"].mask(hidden)).to_csv(path, index=False)
    return UsersFile(path, options, table.loc[hidden, ["unit", "cycle", "label"]])
