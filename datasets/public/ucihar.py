"""UCI HAR (Anguita et al., 2013; no commercial use), as Ragab et al. split it for AdaTime. Domains are subjects."""

from pathlib import Path

import numpy as np

from seabench.datasets.arrays import read_pt, sensor_names
from seabench.datasets.domain import CutDataSettings, Dataset, Domain, build_domain, scenarios
from seabench.datasets.errors import DataError
from seabench.datasets.overlap import hold_out_cut
from seabench.datasets.public import files
from seabench.datasets.windows import from_array

ORIGIN = files.Origin(
    "ucihar",
    members=r"(?:train|test)_\d+\.pt",
    archives="har",
    page="the UCIHAR link at https://github.com/emadeldeen24/AdaTime",
)
PAIRS = ((2, 11), (6, 23), (7, 13), (9, 18), (12, 16), (18, 27), (20, 5), (24, 8), (28, 27), (30, 20))
CLASSES = ("walk", "upstairs", "downstairs", "sit", "stand", "lie")
SHAPE = (9, 128)

Settings = CutDataSettings


def _parse(readers: files.Readers) -> files.Arrays:
    arrays = {}
    for subject in sorted({int(Path(name).stem.split("_")[1]) for name in readers}):
        parts = []
        for name in (f"train_{subject}.pt", f"test_{subject}.pt"):
            values, labels = read_pt(files.require(readers, name), name)
            if values.shape[1:] != SHAPE or labels is None or not np.isin(labels, range(len(CLASSES))).all():
                raise DataError(f"{name} is not UCI HAR: that has windows of shape {SHAPE}, with labels 0 to 5.")
            parts.append((values.astype(np.float32), labels))
        arrays[f"values{subject}"], arrays[f"labels{subject}"] = (np.concatenate(both) for both in zip(*parts))
        arrays[f"trained{subject}"] = np.array(len(parts[0][0]))
    return arrays


def _domain(name: str, arrays: files.Arrays, settings: Settings) -> Domain:
    windows, trained = from_array(arrays[f"values{name}"], arrays[f"labels{name}"]), int(arrays[f"trained{name}"])
    train = windows[:trained]
    return build_domain(name, train, windows[trained:], settings.normalise, holdout=hold_out_cut(train))


def load(folder: Path, settings: Settings) -> Dataset:
    arrays = files.parsed(ORIGIN, folder, _parse)
    names = [key.removeprefix("values") for key in arrays if key.startswith("values")]
    return Dataset(
        "ucihar",
        "classification",
        sensor_names(SHAPE[0]),
        {name: _domain(name, arrays, settings) for name in names},
        classes=CLASSES,
        pairs=scenarios((str(a), str(b)) for a, b in PAIRS if str(a) in names and str(b) in names),
        development=scenarios([("2", "11"), ("9", "18")]),
        defaults={"patch": 16},
    )
