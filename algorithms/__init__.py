"""The methods, one a file. A new file in this folder is found without being listed anywhere."""

import importlib
import pkgutil

from seabench.algorithms.core.base import (
    ALGORITHMS,
    Algorithm,
    Batch,
    Part,
    Probe,
    Problem,
    Stage,
    Terms,
    TrainingData,
    Update,
    register,
)
from seabench.algorithms.core.networks import Follower
from seabench.algorithms.core.settings import BaseSettings, setting, weight

__all__ = [
    "ALGORITHMS",
    "Algorithm",
    "BaseSettings",
    "Batch",
    "Follower",
    "Part",
    "Probe",
    "Problem",
    "Stage",
    "Terms",
    "TrainingData",
    "Update",
    "register",
    "setting",
    "weight",
]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
