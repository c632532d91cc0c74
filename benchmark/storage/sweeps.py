"""The stored description of a sensitivity study: which runs belong to which value of the setting."""

import json
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from seabench.datasets.domain import Task
from seabench.errors import UsageError
from seabench.storage.store import Store
from seabench.storage.text import slug

FORMAT = 1


@dataclass(frozen=True)
class SweepCell:
    value: str
    runs: list[str]
    """Their IDs."""


@dataclass(frozen=True)
class Sweep:
    dataset: str
    task: Task
    algorithm: str
    setting: str
    cells: list[SweepCell]

    @property
    def name(self) -> str:
        return slug("sweep", self.dataset, self.algorithm, self.setting)


def write_sweep(store: Store, sweep: Sweep) -> None:
    store.write(f"studies/{sweep.name}.json", json.dumps({"format": FORMAT, **asdict(sweep)}) + "\n")


def read_sweeps(store: Store) -> list[Sweep]:
    found = []
    for path in sorted(store.folder.glob("studies/sweep_*.json")):
        try:
            stored = json.loads(path.read_bytes())
            if readable := stored["format"] <= FORMAT:
                found.append(TypeAdapter(Sweep).validate_python(stored))
        except OSError, ValueError, KeyError, TypeError:
            raise UsageError(f"{path} is damaged. Delete it, and run its sweep again.") from None
        if not readable:
            raise UsageError(f"{path} was stored by a newer seabench. Upgrade to open it.")
    return found
