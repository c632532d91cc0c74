"""The five data sets of AdaTime (Ragab et al., ACM TKDD 2023), as it splits them: `train_N.pt` and `test_N.pt`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from seabench.datasets.arrays import read_pt, sensor_names
from seabench.datasets.domain import Dataset, DataSettings, Domain, build_domain, scenarios
from seabench.datasets.errors import DataError
from seabench.datasets.public import files
from seabench.datasets.scaling import Normalise
from seabench.datasets.splits import hold_out_cut
from seabench.datasets.windows import from_array

HHAR_DOMAINS = frozenset(range(9))
DEVELOPMENT_PAIRS = (0, 3)
"""Which of a set's ten pairs defaults are chosen on."""


class Settings(BaseModel):
    model_config = DataSettings.model_config
    normalise: Normalise | Literal["zscore-per-file"] = Field(
        "zscore", description="per sensor and domain; or per `window`; or per file, the test file too, as AdaTime does"
    )


@dataclass(frozen=True)
class AdaTimeSet:
    name: str
    folder: str
    """AdaTime's name for its folder."""
    words: str
    """A regular expression for the words that name it, in a folder's or an archive's name."""
    sensors: int
    length: int
    classes: tuple[str, ...]
    pairs: str
    defaults: dict[str, Any]

    @property
    def origin(self) -> files.Origin:
        return files.Origin(
            self.name,
            members=r"(?:train|test)_\d+\.pt",
            archives=rf"(?<![a-z])(?:{self.words})(?![a-z])",
            page="its link in the README at https://github.com/emadeldeen24/AdaTime",
            select=self._select,
        )

    def load(self, folder: Path, settings: Settings) -> Dataset:
        """Read the domains that are found under `folder`. The scenarios are those of the ten pairs that they allow."""
        arrays = files.parsed(self.origin, folder, self._parse)
        names = [key.removeprefix("train_values") for key in arrays if key.startswith("train_values")]
        ten = scenarios(re.findall(r"(\d+):(\d+)", self.pairs))
        found = tuple(pair for pair in ten if {*pair.sources, pair.target} <= set(names))
        incomplete = f"Only {len(found)} of AdaTime's ten pairs can be run: the other domains' files were not found."
        return Dataset(
            self.name,
            "classification",
            sensor_names(self.sensors),
            {name: _domain(name, arrays, settings) for name in names},
            classes=self.classes,
            pairs=found,
            development=tuple(ten[index] for index in DEVELOPMENT_PAIRS),
            defaults=self.defaults,
            notes=() if found == ten else (incomplete,),
        )

    def _select(self, found: Sequence[files.Found]) -> Sequence[files.Found]:
        """All five sets use the same file names, so a file belongs to the set that its folder or archive names."""
        if named := [file for file in found if _set_named_in(file.place) is self]:
            return named
        unnamed = [file for file in found if _set_named_in(file.place) is None]
        if unnamed and self in (WISDM, HHAR):  # of one shape; `_parse` tells the others apart by theirs
            numbers = {_domain_number(file.name) for file in unnamed}
            certain = numbers == HHAR_DOMAINS if self is HHAR else not numbers <= HHAR_DOMAINS
            if not certain:
                raise DataError(
                    f"Nothing says that {unnamed[0].place} is {self.name}'s: AdaTime's sets share their file names. "
                    f"If it is, put the files in a folder named {self.folder}."
                )
        return unnamed

    def _parse(self, readers: files.Readers) -> files.Arrays:
        arrays = {}
        for number in sorted(set(map(_domain_number, readers))):
            for split in ("train", "test"):
                values, labels = self._read(readers, f"{split}_{number}.pt")
                arrays[f"{split}_values{number}"], arrays[f"{split}_labels{number}"] = values, labels
        return arrays

    def _read(self, readers: files.Readers, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A file's windows, as (windows, sensors, length) however it stores them, and their labels."""
        stored, labels = read_pt(files.require(readers, name), name)
        values = stored[:, None] if stored.ndim == 2 else stored
        if values.shape[1:] == (self.length, self.sensors):
            values = values.transpose(0, 2, 1)
        if values.shape[1:] != (self.sensors, self.length) or not len(values):
            raise DataError(
                f"{name} is not {self.name}'s: its samples have the shape {stored.shape}, "
                f"where {self.name} has windows of {self.sensors} x {self.length}."
            )
        if labels is None or labels.size != len(values) or not np.isin(labels, range(len(self.classes))).all():
            raise DataError(
                f"{name} is not {self.name}'s: each window needs a label from 0 to {len(self.classes) - 1}."
            )
        return values.astype(np.float32), labels.ravel()


def _domain_number(file_name: str) -> int:
    return int(Path(file_name).stem.split("_")[1])


def _set_named_in(place: str) -> AdaTimeSet | None:
    """The set that the innermost folder or archive on the way to a file names."""
    for part in reversed(place.split("/")):
        for candidate in SETS:
            if re.search(candidate.origin.archives, part, re.IGNORECASE):
                return candidate
    return None


def _with_moments_of(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`values`, moved and stretched until each sensor has the mean and the deviation that it has in `other`."""
    axes: dict[str, Any] = {"axis": (0, 2), "keepdims": True, "dtype": float}
    spread = values.std(**axes)
    scores = (values - values.mean(**axes)) / np.where(spread > 0, spread, 1)
    return (scores * other.std(**axes) + other.mean(**axes)).astype(np.float32)


def _domain(name: str, arrays: files.Arrays, settings: Settings) -> Domain:
    # Popped, to free the raw copy before the next domain is scaled.
    train_values, test_values = arrays.pop(f"train_values{name}"), arrays.pop(f"test_values{name}")
    normalise = settings.normalise
    if normalise == "zscore-per-file":
        # The training file's z-scores then give the test file its own.
        normalise, test_values = "zscore", _with_moments_of(test_values, train_values)
    labels = np.concatenate([arrays[f"train_labels{name}"], arrays[f"test_labels{name}"]])
    windows = from_array(np.concatenate([train_values, test_values]), labels)
    train, test = windows[: len(train_values)], windows[len(train_values) :]
    return build_domain(name, train, test, normalise, holdout=hold_out_cut(train))


UCIHAR = AdaTimeSet(
    "ucihar",
    folder="HAR",
    words="har|ucihar",
    sensors=9,
    length=128,
    classes=("walk", "upstairs", "downstairs", "sit", "stand", "lie"),
    pairs="2:11 6:23 7:13 9:18 12:16 18:27 20:5 24:8 28:27 30:20",
    defaults={"patch": 16},
)
# WISDM's and HHAR's classes are numbered in alphabetical order, not in that of AdaTime's `class_names`.
WISDM = AdaTimeSet(
    "wisdm",
    folder="WISDM",
    words="wisdm",
    sensors=3,
    length=128,
    classes=("downstairs", "jogging", "sitting", "standing", "upstairs", "walking"),
    pairs="7:18 20:30 35:31 17:23 6:19 2:11 33:12 5:26 28:4 23:32",
    defaults={"patch": 16},
)
HHAR = AdaTimeSet(
    "hhar",
    folder="HHAR_SA",
    words="hhar",
    sensors=3,
    length=128,
    classes=("bike", "sit", "stairs down", "stairs up", "stand", "walk"),
    pairs="0:6 1:6 2:7 3:8 4:5 5:0 6:1 7:4 8:3 0:2",
    defaults={"patch": 16},
)
SLEEP_EDF = AdaTimeSet(
    "sleep-edf",
    folder="EEG",
    words="eeg|sleep|sleepedf|ssc",
    sensors=1,
    length=3000,
    classes=("W", "N1", "N2", "N3", "REM"),
    pairs="0:11 7:18 9:14 12:5 16:1 3:19 18:12 13:17 5:15 6:2",
    defaults={"patch": 200},
)
MFD = AdaTimeSet(
    "mfd",
    folder="FD",
    words="fd|mfd",
    sensors=1,
    length=5120,
    classes=("healthy", "D1", "D2"),
    pairs="0:1 0:3 1:0 1:2 1:3 2:1 2:3 3:0 3:1 3:2",
    defaults={"patch": 320},
)
SETS = (WISDM, HHAR, SLEEP_EDF, MFD, UCIHAR)
"""UCI HAR comes last, as a name such as `wisdm-har` holds its word too."""
