"""Opportunity's locomotion task (Roggen et al., INSS 2010; Chavarriaga et al., 2013). Domains 1-4 are subjects."""

from pathlib import Path

import numpy as np
from pydantic import Field

from seabench.datasets.domain import Dataset, DataSettings, Domain, build_domain
from seabench.datasets.errors import DataError
from seabench.datasets.public import files
from seabench.datasets.windows import MAX_WINDOW, cut, fill_gaps

ORIGIN = files.Origin(
    "opportunity",
    members=r"S[1-4]-(?:ADL[1-5]|Drill)\.dat",
    archives="opportunity",
    downloads=(
        (
            "https://archive.ics.uci.edu/static/public/226/opportunity+activity+recognition.zip",
            "3df913b5e5a987d309596350385087737784c9d4b811389536eb3a9bcaf6f1d0",
        ),
    ),
)
# The 113 body-worn channels, less 34-36.
CHANNELS = np.r_[1:34, 37:46, 50:59, 63:72, 76:85, 89:98, 102:134]
LOCOMOTION = 243
CLASSES = {1: "stand", 2: "walk", 4: "sit", 5: "lie"}
RECORDINGS = ("Drill", "ADL1", "ADL2", "ADL3", "ADL4", "ADL5")
VALIDATION, TEST = RECORDINGS.index("ADL4"), RECORDINGS.index("ADL5")
PUBLISHED_ROWS = {
    "1": [54966, 51116, 32224, 33273, 32955, 30127],
    "2": [53398, 42797, 30182, 34232, 32748, 31826],
    "3": [70928, 37223, 27825, 26717, 27681, 26495],
    "4": [45460, 41588, 27737, 25132, 22230, 30527],
}


class Settings(DataSettings):
    window: int = Field(128, ge=1, le=MAX_WINDOW, description="time steps per window")
    stride: int = Field(64, ge=1, description="time steps between windows")


def read_recording(content: bytes, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The channels with their gaps filled, and each step's class index (NaN for the null class)."""
    rows = files.numbers(content, name, 250)
    codes = rows[:, LOCOMOTION]
    if not np.isin(codes, [0, *CLASSES]).all():
        raise DataError(f"{name} is corrupt: column {LOCOMOTION + 1} holds other values than the locomotion codes.")
    signal = rows[:, CHANNELS].astype(np.float32, order="C")
    fill_gaps(signal, [len(signal)])
    return np.nan_to_num(signal), np.where(codes == 0, np.nan, np.searchsorted(list(CLASSES), codes))


def _parse(readers: files.Readers) -> files.Arrays:
    arrays = {}
    for subject in PUBLISHED_ROWS:
        names = [f"S{subject}-{recording}.dat" for recording in RECORDINGS]
        signals, labels = zip(*(read_recording(files.require(readers, name), name) for name in names))
        arrays[f"signal{subject}"], arrays[f"labels{subject}"] = np.concatenate(signals), np.concatenate(labels)
        arrays[f"sizes{subject}"] = np.array([len(signal) for signal in signals])
    return arrays


def _domain(name: str, arrays: files.Arrays, settings: Settings) -> Domain:
    signal = arrays.pop(f"signal{name}")  # frees the raw copy before the next subject is scaled
    windows = cut(signal, arrays[f"sizes{name}"], settings.window, settings.stride, arrays[f"labels{name}"]).labelled()
    train, validation, test = (
        windows[chosen]
        for chosen in (windows.groups < VALIDATION, windows.groups == VALIDATION, windows.groups == TEST)
    )
    if not (len(train) and len(test)):
        raise DataError(f"Subject {name} has no labelled training or test window of {settings.window} steps.")
    return build_domain(name, train, test, settings.normalise, holdout=(train, validation))


def load(folder: Path, settings: Settings) -> Dataset:
    arrays = files.parsed(ORIGIN, folder, _parse)
    published = all(arrays[f"sizes{subject}"].tolist() == rows for subject, rows in PUBLISHED_ROWS.items())
    return Dataset(
        "opportunity",
        "classification",
        tuple(f"column{channel + 1}" for channel in CHANNELS),
        {subject: _domain(subject, arrays, settings) for subject in PUBLISHED_ROWS},
        classes=tuple(CLASSES.values()),
        defaults={"patch": min(16, settings.window)},
        caveat="" if published else "not the published recordings: the files' lengths differ",
        layout={"stride": settings.stride},
    )
