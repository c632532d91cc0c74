"""Stored runs, sorted into blocks that may be compared: the same data, backbone, training and budget."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from seabench.datasets.domain import natural
from seabench.datasets.metrics import METRICS
from seabench.reporting.rows import Pair, Row, rows_of, scenario
from seabench.storage.record import Record
from seabench.storage.run import NUMERICS
from seabench.storage.text import counted, pairs


@dataclass(frozen=True)
class Block:
    records: list[Record]
    """The first one speaks for all of them."""

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.records)

    @property
    def dataset(self) -> str:
        return self.records[0].run.dataset

    @property
    def task(self) -> str:
        return self.records[0].context.task

    @property
    def from_user(self) -> bool:
        return self.records[0].run.holdout

    @property
    def caveat(self) -> str:
        return self.records[0].context.caveat

    @property
    def metrics(self) -> list[str]:
        return [name for name in METRICS[self.task] if not (self.from_user and name == "score")]  # Score is for cycles

    @cached_property
    def all_scenarios(self) -> list[Pair]:
        return sorted({scenario(record) for record in self.records}, key=lambda pair: tuple(map(natural, pair)))

    @cached_property
    def scenarios(self) -> list[Pair]:
        """Those whose target has labels."""
        unlabelled = {scenario(record) for record in self.records if record.ok and not record.metrics}
        return [pair for pair in self.all_scenarios if pair not in unlabelled]

    @cached_property
    def name(self) -> str:
        return f"{self.dataset} ({self.caveat})" if self.caveat else self.dataset

    @cached_property
    def setup(self) -> str:
        run = self.records[0].run
        trained = [record for record in self.records if record.run.has_network] or self.records
        profiles = "/".join(sorted({record.context.profile for record in trained}))
        counts = sorted({len(row.seeds) for row in self.rows})
        seeds = f"{counts[0]} to {counts[-1]} seeds" if counts[1:] else counted(counts[0], "seed")
        if not run.has_network:
            return f"{self.name}; profile {profiles}, {seeds}"
        budget = f"{run.training.epochs} epochs" if run.training.epochs else f"{run.steps:,} steps"
        return f"{self.name}; profile {profiles}, {budget}, {seeds}; {run.backbone}"

    @property
    def caption(self) -> str:
        first = self.records[0]
        settings = pairs(first.run.shared_settings | {"epochs": None})
        caption = f"{self.setup}; {settings}; data {first.context.fingerprint[:8]}"
        if first.run.numerics != NUMERICS:
            caption += f"; made by another version (numerics {first.run.numerics}, now {NUMERICS})"
        return caption


class _Origin(NamedTuple):
    """What the runs of one request have in common."""

    dataset: str
    fingerprint: str
    preparation: str
    network: str
    """The backbone and how it trains; empty for a method that has none."""
    steps: int

    @classmethod
    def of(cls, record: Record) -> "_Origin":
        run = record.run
        preparation = repr([run.data_settings, run.numerics, record.context.task])
        if not run.has_network:
            return cls(run.dataset, record.context.fingerprint, preparation, "", 0)
        network = repr([run.backbone, run.backbone_settings, run.training])
        steps = 0 if run.training.epochs else run.steps
        return cls(run.dataset, record.context.fingerprint, preparation, network, steps)


def _with_guests(origin: _Origin, groups: dict[_Origin, list[Record]]) -> list[Record]:
    """One origin's records, and those of other origins that its request would have reused.

    Those are runs from before or after a change to domains that they do not use, and runs that have no network.
    """
    members = list(groups[origin])
    digests = {name: value for record in members for name, value in record.run.domains.items()}
    pairs_run = {scenario(record) for record in members}
    for other, records in groups.items():
        if other == origin or (other.dataset, other.preparation) != (origin.dataset, origin.preparation):
            continue
        same_network = (other.network, other.steps) == (origin.network, origin.steps)
        for record in records:
            if not (same_network or (not other.network and scenario(record) in pairs_run)):
                continue
            domains = record.run.domains
            agrees = bool(domains and digests) and all(
                digests.get(name, value) == value for name, value in domains.items()
            )
            if agrees or other.fingerprint == origin.fingerprint:
                members.append(record)
                digests |= domains
    return members


def _without_repeats(candidates: Sequence[list[Record]]) -> list[list[Record]]:
    """Drop each group whose runs the larger ones show already."""
    shown: set[str] = set()
    kept = []
    for index in sorted(range(len(candidates)), key=lambda index: -len(candidates[index])):
        if new := {record.id for record in candidates[index]} - shown:
            shown |= new
            kept.append(index)
    return [candidates[index] for index in sorted(kept)]


def blocks(records: Iterable[Record]) -> list[Block]:
    """The blocks of those `records` that were scored on test data."""
    groups: dict[_Origin, list[Record]] = defaultdict(list)
    for record in records:
        if record.run.split == "test":
            groups[_Origin.of(record)].append(record)
    return [Block(members) for members in _without_repeats([_with_guests(origin, groups) for origin in sorted(groups)])]
