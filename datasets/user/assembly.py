"""What all readers of users' data share: checks on the domains, and the account of what was understood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seabench.datasets.domain import Dataset, Domain, build_domain
from seabench.datasets.errors import DataError
from seabench.datasets.public.catalogue import DATASETS
from seabench.datasets.scaling import Normalise
from seabench.datasets.splits import PARTS
from seabench.datasets.user.labels import Labelling
from seabench.datasets.windows import Windows

MAX_DOMAINS = 1000
LEAST_GROUPS = {"regression": PARTS, "classification": 20}
"""A group often holds one class, so holding out one of a few groups would lose that class."""


def check_domain_count(count: int) -> None:
    if not 2 <= count <= MAX_DOMAINS:
        raise DataError(f"Adaptation takes 2 to {MAX_DOMAINS:,} domains, and the data has {count:,}.")


def split_domain(
    name: str,
    train: Windows,
    test: Windows,
    holdout: tuple[Windows, Windows],
    normalise: Normalise,
    conditions: Any = None,
) -> Domain:
    if not all(map(len, holdout)):
        raise DataError(
            f"The domain {name!r} is too small to split into training, validation and test parts that share no "
            "time step. Use a shorter window, or more data."
        )
    return build_domain(name, train, test, normalise, conditions=conditions, holdout=holdout)


def with_whole(domain: Domain, windows: Windows, positions: pd.DataFrame) -> Domain:
    if not np.isnan(windows.labels).any():
        return domain
    return replace(domain, whole=replace(windows, signal=domain.train.signal), positions=positions)


def _listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def described(
    name: str,
    domains: dict[str, Domain],
    sensors: tuple[str, ...],
    labelling: Labelling,
    notes: list[str],
    layout: dict[str, Any],
) -> Dataset:
    length, values = next(iter(domains.values())).train.length, labelling.values
    labels = _listed(labelling.classes) or f"{np.nanmin(values):g} to {np.nanmax(values):g}"
    understood = [
        f"Task: {labelling.task}. Labels: {labels}",
        f"Sensors ({len(sensors)}): {_listed(sensors)}",
        f"Windows of {length} steps"
        + (f", stride {layout['stride']}" if layout else "")
        + " (training, validation, test):",
        *(
            f"  {key}: {len(domain.fit):,}, {len(domain.validation):,}, {len(domain.test):,}"
            + ("" if domain.has_labels else "; no labels")
            for key, domain in list(domains.items())[:50]
        ),
    ]
    # Its own name would give it a built-in data set's tuned defaults and place in the tables.
    name = f"{name} (own)" if name.casefold() in DATASETS else name
    patch = min(range(max(1, length // 8), max(1, length // 4) + 1), key=lambda size: length % size)
    return Dataset(
        name,
        labelling.task,
        sensors,
        domains,
        labelling.classes,
        development=(),
        defaults={"patch": patch},
        from_user=True,
        layout=layout,
        notes=(*understood, *notes),
    )
