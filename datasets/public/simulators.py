"""Two seeded simulators, for a first run and for tests. Their figures say nothing about real data.

Every sensor has its own gain and offset in each domain, which scaling removes. Each domain also has sensors that are
faulty in it alone, which scaling cannot repair: a method must learn to distrust them.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from seabench.datasets.arrays import sensor_names
from seabench.datasets.domain import Dataset, DataSettings, Domain, build_domain
from seabench.datasets.windows import cut

SENSORS, LENGTH, CAP = 6, 24, 125
ACTIVITIES = ("stand", "walk", "sit", "lie")
TRENDS = np.array([1, -1, 1, 1, -1, 1])
POSTURES = np.tile([[1, 1], [1, -1], [-1, 1], [-1, -1]], 3)
DEFAULTS = {"patch": 8, "hidden": 8, "features": 16, "learning_rate": 0.005}

Settings = DataSettings
Recording = tuple[np.ndarray, np.ndarray]


def _engine(random: np.random.Generator, domain: int, unit: int) -> Recording:
    """The domain's faulty sensor responds to wear in the opposite direction."""
    life = np.arange(random.integers(130, 200))[::-1]
    wear = np.exp(-life / 70)[:, None] * TRENDS * np.where(np.arange(SENSORS) == domain, -1, 1)
    return wear + random.normal(0, 0.06, SENSORS) + random.normal(0, 0.08, wear.shape), life.clip(max=CAP)


def _activity(random: np.random.Generator, domain: int, unit: int) -> Recording:
    """The domain's faulty sensor is loose: it reads a random posture."""
    kind, loose = unit % len(ACTIVITIES), np.arange(SENSORS) == domain
    posture = np.where(loose, POSTURES[random.integers(len(ACTIVITIES))], POSTURES[kind])
    sway = np.sin(np.arange(96)[:, None] * (0.3 + 0.1 * kind) + random.uniform(0, 2 * np.pi, SENSORS))
    signal = posture + random.normal(0, 0.15, SENSORS) + 0.3 * sway + random.normal(0, 0.4, sway.shape)
    return signal, np.full(len(signal), kind)


def _domains(
    record: Callable[[np.random.Generator, int, int], Recording], count: int, stride: int, settings: Settings
) -> dict[str, Domain]:
    domains = {}
    for index, name in enumerate("1234"):
        random = np.random.default_rng([index, count])
        signals, labels = zip(*(record(random, index, unit) for unit in range(count)))
        gains = random.uniform(0.5, 2, SENSORS)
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
