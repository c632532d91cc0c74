"""A run is a value: everything that can change its result, and an ID that is the hash of that."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

from seabench.datasets.domain import Scenario
from seabench.training.settings import TrainingSettings

NUMERICS = 2
"""Part of every ID. Raise it when a change outside the methods, the backbones and the loop changes results."""
_OF_THE_NETWORK = ("backbone", "backbone_settings", "training", "method_training", "steps")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Run:
    """One method with one set of settings, in one scenario, with one seed."""

    dataset: str
    domains: dict[str, str]
    """A digest of the data of each domain that the run uses."""
    data_settings: dict[str, Any]
    algorithm: str
    settings: dict[str, Any]
    backbone: str
    backbone_settings: dict[str, Any]
    training: TrainingSettings
    sources: tuple[str, ...]
    target: str
    seed: int
    steps: int
    holdout: bool = False
    """Train without the validation parts, and score the label-free selection rules."""
    split: Literal["test", "validation"] = "test"
    """Where the target's metrics are measured."""
    code: str = ""
    """The revision of built-in code, or else a digest of the code. See `planning.identity`."""
    numerics: int = NUMERICS
    has_network: bool = True
    """Without one, the backbone, the training settings and the steps only say where the run was asked for."""
    method_training: dict[str, Any] = field(default_factory=dict)
    """Where this method trains otherwise than the others in its table, as with a learning rate of its own."""
    scored_every: int = 0
    """If not 0, the metrics are recorded after this many steps, time and again. That changes no result."""

    def identity(self, *without: str) -> dict[str, Any]:
        """The fields that can change the result, less those named in `without`."""
        ignored = without if self.has_network else (*without, *_OF_THE_NETWORK)
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "scored_every"}
        if not self.method_training:
            del values["method_training"]
        values["training"] = self.training.model_dump(exclude_defaults=True)
        return {name: value for name, value in values.items() if name not in ignored}

    @cached_property
    def id(self) -> str:
        return digest(self.identity())

    @property
    def scenario(self) -> Scenario:
        return Scenario(self.sources, self.target)

    @property
    def source(self) -> str:
        return "+".join(self.sources)

    @property
    def shared_settings(self) -> dict[str, Any]:
        """Those of the data, the backbone and the training that act on this run."""
        if not self.has_network:
            return self.data_settings
        return self.data_settings | self.backbone_settings | self.training.stated()

    @property
    def method_settings(self) -> dict[str, Any]:
        """Those that belong to the method, and so to its row of a table."""
        return self.settings | self.method_training

    @property
    def effective_training(self) -> TrainingSettings:
        return self.training.model_copy(update=self.method_training)

    def __str__(self) -> str:
        return f"{self.algorithm} {self.source}:{self.target} seed {self.seed}"
