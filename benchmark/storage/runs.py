"""A run is a value: everything that can change its result, and an identity that is the hash of that."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

NUMERICS = 2
"""Part of every identity. Raise it when a change to the code changes results, so that old runs are not reused."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Run:
    dataset: str
    fingerprint: str
    data_settings: dict[str, Any]
    algorithm: str
    settings: dict[str, Any]
    backbone: str
    backbone_settings: dict[str, Any]
    training: dict[str, Any]
    sources: tuple[str, ...]
    target: str
    seed: int
    steps: int
    holdout: bool = False
    """Train without the validation parts, and score the label-free selection rules."""
    split: Literal["test", "validation"] = "test"
    """Where the target's metrics are measured."""
    code: str = ""
    """The digest of the plug-in files that define the method or the backbone."""
    numerics: int = NUMERICS

    def values(self, *without: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name not in without}

    @cached_property
    def id(self) -> str:
        return digest(self.values())

    @property
    def source(self) -> str:
        return "+".join(self.sources)
