"""A profile is a protocol: a budget, a number of seeds, and settings that all methods share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Profile:
    seeds: int
    steps: int | None = None
    """The budget, unless the setting `epochs` gives one."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """These override a data set's defaults."""


PROFILES = {
    "demo": Profile(seeds=2, steps=100),
    "quick": Profile(seeds=3, steps=1500),
    "paper": Profile(seeds=10, settings={"epochs": 20}),
}
