"""The runs that come with seabench: the packed files of `results/`, which is installed as `seabench.results`."""

import re
from collections.abc import Set
from importlib import resources
from pathlib import Path

from seabench.storage.record import Record
from seabench.storage.store import read_records


def _files() -> list[Path]:
    return sorted(Path(str(resources.files("seabench.results"))).glob("*/packed/*.jsonl"))


def all_shipped() -> list[Record]:
    return [record for path in _files() for record in read_records(path)]


def shipped_among(ids: Set[str]) -> dict[str, Record]:
    """By ID. Only the files that hold one are parsed, as every command asks."""
    holding = [path for path in _files() if ids & set(re.findall(r'"id":"(\w+)"', path.read_text()))]
    return {record.id: record for path in holding for record in read_records(path) if record.id in ids}
