"""seabench: unsupervised domain adaptation on multivariate time series."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `seabench --help` does not wait for PyTorch.
_HOMES = {"run": "api", "sweep": "api", "tables": "api", "Adapter": "estimator", "load_model": "training.model"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seabench' has no attribute {name!r}")
    return getattr(import_module(f"seabench.{_HOMES[name]}"), name)
