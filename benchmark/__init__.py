"""seabench: unsupervised domain adaptation on multivariate time series."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `seabench --help` does not wait for PyTorch.
_HOMES = {
    "adapt": "adapting.command",
    "run": "api",
    "sweep": "api",
    "tables": "api",
    "prune": "api",
    "check": "checking.command",
    "Adapter": "estimator",
    "export": "adapting.exporting",
    "load_model": "training.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seabench' has no attribute {name!r}")
    return getattr(import_module(f"seabench.{_HOMES[name]}"), name)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the script run.py, as documentation tools do, must not put it in the place of the function `run`.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
