"""What a user asks for. The command line's options and the API's keywords are these fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seabench.datasets.user.columns import Columns


@dataclass(frozen=True)
class Request:
    """Everything that decides the results."""

    algos: Sequence[str] = ("all",)
    dataset: str | Path | None = None
    data_dir: str | Path | None = None
    scenarios: Sequence[str] = ()
    seeds: int | None = None
    profile: str = "paper"
    steps: int | None = None
    backbone: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    settings_file: str | Path | None = None
    plugins: Sequence[str | Path] = ()
    columns: Columns = field(default_factory=Columns)


@dataclass(frozen=True)
class Execution:
    """Where and how the runs are made."""

    out: str | Path = "out"
    device: str = "cpu"
    workers: int | None = None
    stack: int | None = None
    compile: str = "auto"
    scheduler: str | None = None
    shard: str | None = None
    shipped: bool = False
    save_models: bool = False
    mlflow: bool = True
    experiment: str | None = None
    dry_run: bool = False
    quiet: bool = False
