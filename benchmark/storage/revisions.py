"""The revisions of the built-in methods, the backbones and the training loop.

A revision goes up only when results change. Beside it stands a digest of the code, by which an edit is noticed.
"""

import functools
import json
from importlib import resources
from typing import NamedTuple

from seabench.storage.run import Run

LOOP = "training loop"


class Revision(NamedTuple):
    number: int
    digest: str


@functools.cache
def revisions() -> dict[str, Revision]:
    stored = json.loads(resources.files("seabench.storage").joinpath("revisions.json").read_bytes())
    return {name: Revision(*entry) for name, entry in stored.items()}


def parts(algorithm: str, backbone: str, has_network: bool) -> tuple[str, ...]:
    """The names under which the code behind a run is recorded."""
    return (f"method {algorithm}", f"backbone {backbone}", LOOP) if has_network else (f"method {algorithm}", LOOP)


def shipped_code(names: tuple[str, ...]) -> str | None:
    """`Run.code` for these parts as they are shipped, or None if one is not built in."""
    if not all(name in revisions() for name in names):
        return None
    numbers = [revisions()[name].number for name in names]
    return "r" + ".".join(map(str, numbers)) if any(numbers) else ""


def shipped_code_of(run: Run) -> str | None:
    return shipped_code(parts(run.algorithm, run.backbone, run.has_network))


def uses_shipped_code(run: Run) -> bool:
    """Not so for plug-ins, for edited code and for older revisions."""
    return run.code == shipped_code_of(run)
