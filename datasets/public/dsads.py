"""Daily and Sports Activities (Barshan and Altun, 2010; CC BY 4.0). Domains are the subjects that are found."""

from itertools import product
from pathlib import Path

import numpy as np

from seabench.datasets.domain import CutDataSettings, Dataset, Domain, build_domain
from seabench.datasets.errors import DataError
from seabench.datasets.public import files
from seabench.datasets.windows import from_array

ORIGIN = files.Origin(
    "dsads",
    members=r"a\d\d/p\d/s\d\d\.txt",
    archives="dsads|sports",
    downloads=(("https://archive.ics.uci.edu/static/public/256/daily+and+sports+activities.zip", None),),
)
ACTIVITIES, SEGMENTS, LENGTH = 19, 60, 125
LAST_FIT, LAST_TRAIN = 38, 48
UNITS = ("torso", "right_arm", "left_arm", "right_leg", "left_leg")
SENSORS = tuple(f"{unit}_{kind}_{axis}" for unit in UNITS for kind in ("acc", "gyro", "mag") for axis in "xyz")

Settings = CutDataSettings


def _segment(readers: files.Readers, name: str) -> np.ndarray:
    values = files.numbers(files.require(readers, name), name, len(SENSORS), ",")
    if len(values) != LENGTH or not np.isfinite(values).all():
        raise DataError(f"{name} is truncated or corrupt: it must hold {LENGTH} rows of finite numbers.")
    return values.astype(np.float32)


def _parse(readers: files.Readers) -> files.Arrays:
    order = list(product(range(1, ACTIVITIES + 1), range(1, SEGMENTS + 1)))
    return {
        subject: np.stack([_segment(readers, f"a{activity:02}/p{subject}/s{part:02}.txt") for activity, part in order])
        for subject in sorted({name.split("/")[1][1:] for name in readers})
    }


def _domain(name: str, segments: np.ndarray, settings: Settings) -> Domain:
    activities, numbers = np.divmod(np.arange(len(segments)), SEGMENTS)
    windows = from_array(segments.transpose(0, 2, 1), activities)
    fit, train = numbers < LAST_FIT, numbers < LAST_TRAIN
    holdout = windows[fit], windows[train & ~fit]
    return build_domain(name, windows[train], windows[~train], settings.normalise, holdout=holdout)


def load(folder: Path, settings: Settings) -> Dataset:
    subjects = files.parsed(ORIGIN, folder, _parse)
    return Dataset(
        "dsads",
        "classification",
        SENSORS,
        {name: _domain(name, segments, settings) for name, segments in subjects.items()},
        classes=tuple(f"a{activity:02}" for activity in range(1, ACTIVITIES + 1)),
        defaults={"patch": 25},
    )
