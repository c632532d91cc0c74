"""A data set and its domains."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from seabench.datasets.scaling import Normalise, Scaler
from seabench.datasets.windows import Windows, hold_out

if TYPE_CHECKING:
    import pandas as pd

Task = Literal["classification", "regression"]
DEVELOPMENT = (("1", "3"), ("2", "1"), ("3", "4"), ("4", "2"))


class DataSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    normalise: Literal["minmax", "zscore", "minmax01", "none"] = Field("zscore", description="per sensor and domain")


class CutDataSettings(BaseModel):
    """For data that comes as separate windows."""

    model_config = DataSettings.model_config
    normalise: Normalise = Field("zscore", description="per sensor and domain, or per sensor and `window`")


class Scenario(NamedTuple):
    sources: tuple[str, ...]
    target: str


def natural(name: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key under which s2 comes before s10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if index % 2 else (0, p) for index, p in enumerate(parts)], name


def scenarios(pairs: Iterable[tuple[str, str]]) -> tuple[Scenario, ...]:
    return tuple(Scenario((source,), target) for source, target in pairs)


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    scaler: Scaler
    train: Windows
    test: Windows
    fit: Windows
    """What trains while `validation` is held out."""
    validation: Windows
    digest: str
    whole: Windows | None = None
    """Every window of a user's domain that lacks labels. They all get predictions."""
    positions: "pd.DataFrame | None" = None
    """Where each window of `whole` ends, in the user's terms."""

    @property
    def has_labels(self) -> bool:
        return len(self.fit.labelled()) > 0


def build_domain(
    name: str,
    train: Windows,
    test: Windows,
    normalise: Normalise,
    *,
    conditions: np.ndarray | None = None,
    holdout: tuple[Windows, Windows] | None = None,
) -> Domain:
    """Scale a domain by its training rows. All the windows must index one raw signal."""
    scaler = Scaler.fit(normalise, train.signal, train.covered(), conditions)
    signal = scaler.apply(train.signal, train.length, conditions)
    splits = [train, test, *(holdout or hold_out(train))]
    # Raw values, as scaled ones may round differently from one machine to the next.
    digest = hashlib.sha256(f"{normalise} {train.length} {train.signal.shape}".encode())
    arrays = [train.signal, *(array for split in splits for array in (split.starts, split.labels))]
    for array in arrays if conditions is None else [*arrays, conditions]:
        digest.update(np.ascontiguousarray(array).data)
    train, test, fit, validation = (replace(split, signal=signal) for split in splits)
    return Domain(name, scaler, train, test, fit, validation, digest.hexdigest())


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    task: Task
    sensors: tuple[str, ...]
    domains: dict[str, Domain]
    classes: tuple[str, ...] = ()
    pairs: tuple[Scenario, ...] = ()
    """The scenarios to run by default, if not all."""
    development: tuple[Scenario, ...] = scenarios(DEVELOPMENT)
    defaults: dict[str, Any] = field(default_factory=dict)
    """Backbone and training settings that suit this data, for all methods alike."""
    remaining_life: bool = False
    """Predictions are clipped to the training labels' range, and Score is reported."""
    from_user: bool = False
    """A user's data: methods are also ranked without target labels, so a validation part is always held out."""
    caveat: str = ""
    """Said beside every figure, such as "simulated"."""
    layout: dict[str, Any] = field(default_factory=dict)
    """How `predict` cuts a table into windows."""
    notes: tuple[str, ...] = ()
    """What the loader understood, and what it had to do."""

    @property
    def length(self) -> int:
        return next(iter(self.domains.values())).train.length

    @cached_property
    def fingerprint(self) -> str:
        parts = [self.task, self.sensors, self.classes, {name: domain.digest for name, domain in self.domains.items()}]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    def scalers_for(self, scenario: Scenario) -> dict[str, Scaler]:
        """How each domain is scaled in this scenario: the target, then the sources."""
        return {name: self.domains[name].scaler for name in (scenario.target, *scenario.sources)}

    def for_scenario(self, scenario: Scenario) -> "Dataset":
        """The scenario's domains alone, scaled as `scalers_for` says. A run trains and is scored on this."""
        return replace(self, domains={name: self.domains[name] for name in (scenario.target, *scenario.sources)})

    def notes_for(self, scenario: Scenario) -> list[str]:
        """What the user should know of this scenario before it trains."""
        if not (self.from_user and self.classes):
            return []
        seen = {label for name in scenario.sources for label in self.domains[name].fit.labelled().labels.tolist()}
        absent = [name for index, name in enumerate(self.classes) if index not in seen]
        if not absent:
            return []
        source = "+".join(scenario.sources)
        return [f"Classes absent from the source {source}, so never predicted: {', '.join(absent[:20])}"]

    def all_scenarios(self) -> tuple[Scenario, ...]:
        return self.pairs or scenarios(
            pair for pair in permutations(self.domains, 2) if self.domains[pair[0]].has_labels
        )

    def development_scenarios(self) -> tuple[Scenario, ...]:
        every = self.all_scenarios()
        return tuple(scenario for scenario in self.development if scenario in every) or every
