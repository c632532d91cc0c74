"""A profile is a protocol: a budget, a number of seeds, a backbone, and the settings that all methods share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Profile:
    seeds: int
    method_defaults: Literal["quick", "paper", "adatime"]
    """Whose settings of the methods it takes: a section of `defaults.json`, or `adatime.json`."""
    steps: int | None = None
    """The budget, unless the setting `epochs` gives one."""
    dataset: str = "cmapss"
    backbone: str = "gnn-lstm"
    """These two apply unless the user names others."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    by_dataset: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Further settings for a built-in data set. Both kinds override the data set's defaults."""
    drops_last_batch: tuple[str, ...] = ()
    """The data sets on which an epoch counts only whole batches."""
    scores_epochs: bool = False
    """Whether the test metrics are recorded after each epoch."""

    def settings_for(self, dataset: str) -> dict[str, Any]:
        return {**self.settings, **self.by_dataset.get(dataset, {})}


_QUICK = Profile(
    seeds=3,
    steps=1500,
    method_defaults="quick",
    # Regularisers that validation data favours, and that the SEA++ paper lacks.
    by_dataset={"cmapss": {"jitter": 1.0}, "dsads": {"jitter": 0.5, "dropout": 0.3}, "opportunity": {"dropout": 0.3}},
)
_PAPER = Profile(
    seeds=10,
    method_defaults="paper",
    settings={"epochs": 20},
    # The paper leaves these open. Validation data chose them: see results/validation.
    by_dataset={"cmapss": {"normalise": "minmax01", "stride": 3, "dropout": 0.2}},
    scores_epochs=True,
)
# The values are those of Ragab et al., in `configs/` of https://github.com/emadeldeen24/AdaTime.
_PER_FILE = {"normalise": "zscore-per-file"}
_ADATIME = Profile(
    seeds=3,
    method_defaults="adatime",
    dataset="ucihar",
    backbone="adatime-cnn",
    settings={"epochs": 40, "batch_size": 32, "weight_decay": 1e-4},
    by_dataset={
        "ucihar": _PER_FILE,
        "wisdm": _PER_FILE,
        "hhar": _PER_FILE,
        "sleep-edf": {
            **_PER_FILE,
            "batch_size": 128,
            "kernel": 25,
            "kernel_stride": 6,
            "channels": 32,
            "first_dropout": 0.2,
        },
        "mfd": {**_PER_FILE, "kernel": 32, "kernel_stride": 6},
    },
    drops_last_batch=("ucihar", "hhar", "sleep-edf", "mfd"),
    scores_epochs=True,
)
PROFILES = {
    "demo": replace(_QUICK, seeds=2, steps=100, dataset="demo-rul"),
    "quick": _QUICK,
    "paper": _PAPER,
    "adatime": _ADATIME,
}
