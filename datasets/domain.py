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

from seabench.datasets.coverage import Coverage
from seabench.datasets.scaling import Normalise, Scaler, Scaling
from seabench.datasets.scenario_scaling import ScenarioScaler
from seabench.datasets.splits import hold_out
from seabench.datasets.windows import Windows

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


class UserDataSettings(BaseModel):
    model_config = DataSettings.model_config
    normalise: Scaling | Normalise = Field("auto", description="`shared` or `separate`, whichever the data supports")


class Scenario(NamedTuple):
    sources: tuple[str, ...]
    target: str


def natural(name: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key under which s2 comes before s10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if index % 2 else (0, p) for index, p in enumerate(parts)], name


def scenarios(pairs: Iterable[tuple[str, str]]) -> tuple[Scenario, ...]:
    return tuple(Scenario((source,), target) for source, target in pairs)


class Parts(NamedTuple):
    fit: Windows
    validation: Windows
    test: Windows


@dataclass(frozen=True, eq=False)
class Domain:
    """A machine, site or person. All its windows index one scaled signal."""

    name: str
    scaler: Scaler
    train: Windows
    test: Windows
    """What scores the domain as a target. In a user's data that is all of it, as a target's labels never train."""
    fit: Windows
    """What trains while `validation` is held out."""
    validation: Windows
    digest: str
    whole: Windows | None = None
    """Every window of a user's domain. They all get predictions."""
    positions: "pd.DataFrame | None" = None
    """Where each window of `whole` ends, in the user's terms."""
    supervised: Parts | None = None
    """A user's domain, split for a method that trains on the target's labels."""
    raw: np.ndarray | None = None
    """A user's signal before scaling. A built-in data set's is restored when needed, to save memory."""
    conditions: np.ndarray | None = None
    """The operating condition at each step of the signal."""

    @property
    def has_labels(self) -> bool:
        return len(self.fit.labelled()) > 0

    def parts(self, *, holdout: bool, trains_as_target: bool) -> Parts:
        """What trains, what validates and what tests, for a run that holds out validation data or does not.

        `trains_as_target` is for a method that learns from the target's labels.
        """
        if trains_as_target and self.supervised:
            return self.supervised
        return Parts(self.fit if holdout else self.train, self.validation, self.test)

    def raw_signal(self) -> np.ndarray:
        return self.scaler.restore(self.train.signal, self.conditions) if self.raw is None else self.raw

    def scaled_by(self, scaler: Scaler) -> "Domain":
        """The same windows, under another scaler."""
        if scaler == self.scaler:
            return self
        raw = self.raw_signal()
        signal = scaler.apply(raw, self.train.length, self.conditions)

        def scaled(windows: Windows) -> Windows:
            return replace(windows, signal=signal)

        return replace(
            self,
            scaler=scaler,
            raw=raw,
            train=scaled(self.train),
            test=scaled(self.test),
            fit=scaled(self.fit),
            validation=scaled(self.validation),
            whole=None if self.whole is None else scaled(self.whole),
            supervised=self.supervised and Parts(*map(scaled, self.supervised)),
        )


def build_domain(
    name: str,
    train: Windows,
    test: Windows,
    normalise: Normalise,
    *,
    conditions: np.ndarray | None = None,
    holdout: tuple[Windows, Windows] | None = None,
    scaled_by: Windows | None = None,
) -> Domain:
    """Scale a domain by its training rows, or by those of `scaled_by`. All the windows must index one raw signal."""
    scaler = Scaler.fit(normalise, train.signal, (train if scaled_by is None else scaled_by).covered(), conditions)
    signal = scaler.apply(train.signal, train.length, conditions)
    splits = [train, test, *(holdout or hold_out(train))]
    # Raw values, as scaled ones may round differently from one machine to the next.
    digest = hashlib.sha256(f"{normalise} {train.length} {train.signal.shape}".encode())
    arrays = [train.signal, *(array for split in splits for array in (split.starts, split.labels))]
    for array in arrays if conditions is None else [*arrays, conditions]:
        digest.update(np.ascontiguousarray(array).data)
    train, test, fit, validation = (replace(split, signal=signal) for split in splits)
    return Domain(name, scaler, train, test, fit, validation, digest.hexdigest(), conditions=conditions)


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
    scaling: Scaling | None = None
    """How each scenario is scaled. None: every domain keeps the scaling that it has."""

    @property
    def length(self) -> int:
        return next(iter(self.domains.values())).train.length

    @cached_property
    def fingerprint(self) -> str:
        parts = [self.task, self.sensors, self.classes, {name: domain.digest for name, domain in self.domains.items()}]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @cached_property
    def _scenario_scaler(self) -> ScenarioScaler:
        return ScenarioScaler(self.domains, self.sensors, self.classes)

    def scalers_for(self, scenario: Scenario, scaling: Scaling | None = None) -> dict[str, Scaler]:
        """How each domain is scaled in this scenario: the target, then the sources.

        `scaling` overrides the data set's. No choice depends on the target's labels.
        """
        scaling = scaling or self.scaling
        if scaling is None or self.domains[scenario.target].scaler.method == "window":
            return {name: self.domains[name].scaler for name in (scenario.target, *scenario.sources)}
        return self._scenario_scaler.choose(scenario, scaling).scalers

    def for_scenario(self, scenario: Scenario, scaling: Scaling | None = None) -> "Dataset":
        """The scenario's domains alone, scaled as `scalers_for` says. A run trains and is scored on this."""
        scalers = self.scalers_for(scenario, scaling)
        domains = {name: self._scenario_scaler.scaled(name, scaler) for name, scaler in scalers.items()}
        target = domains[scenario.target]
        if target.supervised:
            # Labels chose a user's `fit`, and a target's labels must steer nothing.
            domains[target.name] = replace(target, fit=target.train, validation=target.supervised.validation)
        return replace(self, domains=domains, scaling=None)

    def notes_for(self, scenario: Scenario) -> list[str]:
        """What the user should know of this scenario before it trains."""
        if not self.from_user:
            return []
        notes = self._scenario_scaler.notes(scenario, self.scaling) if self.scaling else []
        return notes + self.class_coverage(scenario).notes(scenario.sources, scenario.target)

    def class_coverage(self, scenario: Scenario, scored: Windows | None = None) -> Coverage:
        """Which classes the scenario trains on, and which it scores: in all of the target, or in `scored` alone."""
        target = self.domains[scenario.target].test
        sources = [self.domains[name].fit for name in scenario.sources]
        return Coverage.of(self.classes, sources, target, target if scored is None else scored)

    def all_scenarios(self) -> tuple[Scenario, ...]:
        return self.pairs or scenarios(
            pair for pair in permutations(self.domains, 2) if self.domains[pair[0]].has_labels
        )

    def development_scenarios(self) -> tuple[Scenario, ...]:
        every = self.all_scenarios()
        return tuple(scenario for scenario in self.development if scenario in every) or every
