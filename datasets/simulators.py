"""Two seeded simulators, for a first run and for tests. Their figures say nothing about real data.

In each domain, one sensor is mounted differently from all other domains' copies, and every sensor has its own gain.
Scaling removes the gains. It cannot remove the mounting, so a method must learn which sensors to distrust.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from seabench.datasets.arrays import sensor_names
from seabench.datasets.domain import Dataset, DataSettings, Domain, build_domain
from seabench.datasets.windows import cut

SENSORS, LENGTH, CAP = 6, 24, 125
ACTIVITIES = ("stand", "walk", "sit", "lie")
DEFAULTS = {"patch": 8, "hidden": 8, "features": 16, "learning_rate": 0.01}

Settings = DataSettings
Recording = tuple[np.ndarray, np.ndarray]


def _engine(random: np.random.Generator, index: int) -> Recording:
    life = np.arange(random.integers(130, 200))[::-1]
    wear = np.exp(-life / 70)[:, None] * np.array([1, -1, 1, 1, -1, 1])
    return wear + random.normal(0, 0.06, SENSORS) + random.normal(0, 0.08, wear.shape), life.clip(max=CAP)


def _activity(random: np.random.Generator, index: int) -> Recording:
    kind = index % len(ACTIVITIES)
    posture = np.cos(np.pi / 2 * kind + np.array([0, 1.6, 0.8, 2.4, 0, 1.6]))
    sway = np.sin(np.arange(96)[:, None] * (0.3 + 0.1 * kind) + random.uniform(0, 2 * np.pi, SENSORS))
    signal = posture + random.normal(0, 0.2, SENSORS) + 0.3 * sway + random.normal(0, 0.4, sway.shape)
    return signal, np.full(len(signal), kind)


def _domains(
    record: Callable[[np.random.Generator, int], Recording], count: int, stride: int, settings: Settings
) -> dict[str, Domain]:
    domains = {}
    for index, name in enumerate("1234"):
        random = np.random.default_rng([index, count])
        signals, labels = zip(*(record(random, unit) for unit in range(count)))
        gains = random.uniform(0.5, 2, SENSORS) * np.where(np.arange(SENSORS) == index, -1, 1)
        signal = (np.concatenate(signals) * gains + random.normal(0, 1, SENSORS)).round(4)
        windows = cut(signal, [len(part) for part in signals], LENGTH, stride, np.concatenate(labels))
        tested = windows.groups >= count * 3 // 4
        domains[name] = build_domain(name, windows[~tested], windows[tested].sample(100), settings.normalise)
    return domains


_NAMES = sensor_names(SENSORS)


def load_rul(folder: Path, settings: Settings) -> Dataset:
    domains = _domains(_engine, 40, 4, settings)
    return Dataset(
        "demo-rul", "regression", _NAMES, domains, defaults=DEFAULTS, remaining_life=True, caveat="simulated"
    )


def load_har(folder: Path, settings: Settings) -> Dataset:
    domains = _domains(_activity, 96, 12, settings)
    return Dataset("demo-har", "classification", _NAMES, domains, ACTIVITIES, defaults=DEFAULTS, caveat="simulated")
