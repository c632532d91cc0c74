"""NASA's C-MAPSS turbofan data (Saxena, Goebel, Simon and Eklund, PHM 2008). Domains 1-4 are FD001-FD004."""

import hashlib
import math
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from seabench.datasets.domain import Dataset, DataSettings, Domain, build_domain
from seabench.datasets.errors import DataError
from seabench.datasets.public import files
from seabench.datasets.windows import cut

_NASA = "74bef434a34db25c7bf72e668ea4cd52afe5f2cf8e44367c55a82bfd91a5a34f"
ORIGIN = files.Origin(
    "cmapss",
    members=r"(?:train|test|RUL)_FD00[1-4]\.txt",
    archives="c-?mapss|turbofan",
    downloads=(
        ("https://data.nasa.gov/docs/legacy/CMAPSSData.zip", _NASA),
        ("https://zenodo.org/records/15346912/files/CMAPSSData.zip?download=1", _NASA),
        (
            "https://phm-datasets.s3.amazonaws.com/NASA/6.+Turbofan+Engine+Degradation+Simulation+Data+Set.zip",
            "c9c5dec12a945a82e8bb4446589d7fb3cc057b5e5d81fa1a12e25ee9912ad3b2",
        ),
    ),
)
# SHA-256 prefixes of each file's numbers joined by single spaces, so that other line endings still match.
DIGESTS = {
    "train": ("c19e7610a5093df0", "89408a38fcca4206", "808aa62285957fa5", "c598970401812b81"),
    "test": ("f528b70ba20cbc7f", "e03f4c7045911f81", "4911be013302b818", "06cca5036143c5ea"),
    "RUL": ("dfaec02a5dde7bea", "f47f9617759f9b6c", "58ff414b27733e5e", "8a5f06e2203ff5d9"),
}
SENSORS = (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)
SENSOR_NAMES = tuple(f"s{number}" for number in SENSORS)
SENSOR_COLUMNS = [4 + number for number in SENSORS]
COLUMNS = 26
CAP = 125


class Settings(DataSettings):
    normalise: Literal["minmax", "zscore", "minmax01", "none"] = Field(
        "minmax", description="per sensor, domain and condition"
    )
    window: int = Field(60, ge=1, le=128, description="cycles per window; the shortest training engine has 128")
    stride: int = Field(1, ge=1, description="cycles between training windows")
    padding: int = Field(
        default=0,
        ge=0,
        description="copies of its first row before each training engine, as a short test engine gets",
        exclude_if=lambda padding: padding == 0,  # a run without padding does not name it in its ID
    )

    @field_validator("padding")
    @classmethod
    def _shorter_than_a_window(cls, padding: int, info: ValidationInfo) -> int:
        if padding >= info.data.get("window", math.inf):  # a window that was refused is not there
            raise ValueError(f"it must be less than the window, {info.data['window']}")
        return padding


def conditions(rows: np.ndarray) -> np.ndarray:
    """The first operating setting, rounded, tells the six conditions apart."""
    return rows[:, 2].round().astype(int).astype("U2")


def padded(rows: np.ndarray, length: int, least: int = 0) -> np.ndarray:
    """The engines, each with its first row repeated: at `least` so many times, and until it has `length` rows."""
    _, first, sizes = np.unique(rows[:, 0], return_index=True, return_counts=True)
    repeats = np.ones(len(rows), int)
    repeats[first] += np.maximum(length - sizes, least)
    return rows.repeat(repeats, 0)


def _parse(readers: files.Readers) -> files.Arrays:
    arrays = {}
    for kind, digests in DIGESTS.items():
        for number, digest in enumerate(digests, 1):
            name = f"{kind}_FD00{number}.txt"
            content = files.require(readers, name)
            if not hashlib.sha256(b" ".join(content.split())).hexdigest().startswith(digest):
                raise DataError(f"{name} is truncated or corrupt: its checksum differs from that of NASA's file.")
            arrays[f"{kind}{number}"] = files.numbers(content, name, 1 if kind == "RUL" else COLUMNS)
    return arrays


def _domain(name: str, arrays: files.Arrays, settings: Settings) -> Domain:
    train = padded(arrays[f"train{name}"], settings.window, settings.padding)
    test = padded(arrays[f"test{name}"], settings.window)
    rows = np.concatenate([train, test])
    train_sizes, test_sizes = (np.unique(part[:, 0], return_counts=True)[1] for part in (train, test))
    sizes = np.concatenate([train_sizes, test_sizes])
    life_at_end = np.concatenate([np.zeros(len(train_sizes)), arrays[f"RUL{name}"][:, 0]])
    life = np.repeat(sizes.cumsum() - 1 + life_at_end, sizes) - np.arange(len(rows))

    windows = cut(rows[:, SENSOR_COLUMNS], sizes, settings.window, 1, life.clip(max=CAP))
    steps_to_end = sizes.cumsum()[windows.groups] - windows.starts - settings.window
    is_train = windows.groups < len(train_sizes)
    trains = is_train & (steps_to_end % settings.stride == 0)
    steps_from_start = sizes[windows.groups] - settings.window - steps_to_end
    return build_domain(
        name,
        windows[trains],
        windows[~is_train & (steps_to_end == 0)],
        settings.normalise,
        conditions=conditions(rows),
        scaled_by=windows[trains & (steps_from_start >= settings.padding)],
    )


def load(folder: Path, settings: Settings) -> Dataset:
    arrays = files.parsed(ORIGIN, folder, _parse)
    return Dataset(
        "cmapss",
        "regression",
        SENSOR_NAMES,
        {name: _domain(name, arrays, settings) for name in "1234"},
        defaults={"patch": min(10, settings.window)},
        remaining_life=True,
        layout={"group_column": "engine", "time_column": "cycle", "condition_column": "condition", "stride": 1},
    )
