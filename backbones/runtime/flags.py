"""PyTorch's global flags, changed for a while."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def temporarily(backend: Any, **flags: Any) -> Iterator[None]:
    """Unlike a backend's own `flags()`, this reads no other flag. Some raise once `fp32_precision` has been set."""
    before = {name: getattr(backend, name) for name in flags}
    try:
        for name, value in flags.items():
            setattr(backend, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(backend, name, value)
