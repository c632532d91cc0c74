"""Stored runs, sorted into blocks that may be compared: the same data, backbone, training and budget."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from seabench.datasets.domain import natural
from seabench.datasets.metrics import METRICS
from seabench.reporting.rows import Row, rows_of, scenario, seed_count
from seabench.reporting.wording import DATASET_TITLES, Pair
from seabench.storage.record import Record
from seabench.storage.run import NUMERICS, Run, digest
from seabench.storage.text import pairs, slug


@dataclass(frozen=True, eq=False)
class Block:
    records: list[Record]
    """The first one speaks for all of them."""
    rows: list[Row]
    all_scenarios: list[Pair]
    metrics: list[str]
    """The main one first."""
    contrast: dict[str, Any] = field(default_factory=dict)
    """What tells it from its data set's main block, which has none."""
    against: str = ""
    """The name of the row that the user wants the others tested against."""

    @classmethod
    def of(cls, records: list[Record]) -> Block:
        scenarios = sorted({scenario(record) for record in records}, key=lambda pair: tuple(map(natural, pair)))
        metrics = list(METRICS[records[0].context.task])
        if records[0].run.holdout and "score" in metrics:
            metrics.remove("score")  # it is for cycles, and a user's labels have other units
        if records[0].run.holdout and not any("macro_f1" in record.metrics for record in records):
            metrics = [metric for metric in metrics if metric != "macro_f1"]  # no target's labels support it
        return cls(records, rows_of(records), scenarios, metrics)

    @property
    def run(self) -> Run:
        return self.records[0].run

    @property
    def dataset(self) -> str:
        return self.run.dataset

    @property
    def task(self) -> str:
        return self.records[0].context.task

    @property
    def from_user(self) -> bool:
        return self.run.holdout

    @property
    def caveat(self) -> str:
        return self.records[0].context.caveat

    @cached_property
    def scenarios(self) -> list[Pair]:
        """Those whose target has labels."""
        unlabelled = {scenario(record) for record in self.records if record.ok and not record.metrics}
        return [pair for pair in self.all_scenarios if pair not in unlabelled]

    def with_rows(self, rows: list[Row]) -> Block:
        return replace(self, rows=rows)

    def complete_rows(self, metric: str) -> list[Row]:
        return [row for row in self.rows if row.is_complete(metric, self.scenarios)]

    def reference(self, rows: Sequence[Row]) -> Row:
        """The one of `rows` that the others are tested against."""
        by_name = {row.name: row for row in rows}
        return next((by_name[name] for name in (self.against, "SEA++", "Source") if name in by_name), rows[0])

    @property
    def title(self) -> str:
        """The data set as a sentence names it."""
        name = self.dataset if self.from_user else DATASET_TITLES.get(self.dataset, self.dataset)
        return f"{name} ({self.caveat})" if self.caveat else name

    @property
    def subject(self) -> str:
        """The title, with what tells this block from others."""
        return f"{self.title} with {pairs(self.contrast)}" if self.contrast else self.title

    @property
    def key(self) -> str:
        """For file names and LaTeX labels."""
        if not self.contrast:
            return slug(self.dataset)
        return slug(self.dataset, pairs(self.contrast), digest(self.contrast)[:4])

    @property
    def conditions(self) -> dict[str, Any]:
        """All that its runs share, and that another block of the data set may not."""
        run = self.run
        network = {"backbone": run.backbone, "steps": None if run.training.epochs else run.steps}
        network |= run.training.model_dump()
        data = {"data": self.records[0].context.fingerprint[:8], "numerics": run.numerics}
        return (network if run.has_network else {"backbone": "none"}) | run.shared_settings | data

    @cached_property
    def protocol(self) -> str:
        name, run = f"{self.dataset} ({self.caveat})" if self.caveat else self.dataset, self.run
        trained = [record for record in self.records if record.run.has_network] or self.records
        profiles = "/".join(sorted({record.context.profile for record in trained}))
        if not run.has_network:
            return f"{name}; profile {profiles}, {seed_count(self.rows)}"
        budget = f"{run.training.epochs} epochs" if run.training.epochs else f"{run.steps:,} steps"
        return f"{name}; profile {profiles}, {budget}, {seed_count(self.rows)}; {run.backbone}"

    @property
    def description(self) -> str:
        """The protocol, and what tells this block from others."""
        return f"{self.protocol}; {pairs(self.contrast)}" if self.contrast else self.protocol

    @property
    def setup(self) -> str:
        """The protocol and the full settings."""
        setup = f"{self.protocol}; {pairs(self.run.shared_settings | {'epochs': None})}; data {self.conditions['data']}"
        if self.run.numerics != NUMERICS:
            setup += f"; made by another version (numerics {self.run.numerics}, now {NUMERICS})"
        return setup


def _contrast(block: Block, main: Block) -> dict[str, Any]:
    differing = {key: value for key, value in block.conditions.items() if main.conditions.get(key) != value}
    if "backbone" in differing:  # its sizes go without saying, unless they differ too
        differing = {key: value for key, value in differing.items() if key not in block.run.backbone_settings}
    if differing.keys() & block.run.data_settings.keys():  # other preparation, so of course other data
        differing.pop("data", None)
    return {key: value for key, value in differing.items() if value is not None}


def with_contrasts(found: Sequence[Block]) -> list[Block]:
    """Each data set's blocks, largest first. That one is the main block, and the others say how they differ from it."""
    told: list[Block] = []
    for block in sorted(found, key=lambda block: (block.dataset, -len(block.records))):
        earlier = [other for other in told if other.dataset == block.dataset]
        contrast = _contrast(block, earlier[0]) if earlier else {}
        if any(other.contrast == contrast for other in earlier):
            contrast = {key: value for key, value in block.conditions.items() if value is not None}
        told.append(replace(block, contrast=contrast))
    return told


class _Origin(NamedTuple):
    """What the runs of one request have in common."""

    dataset: str
    fingerprint: str
    preparation: str
    network: str
    """The backbone and how it trains; empty for a method that has none."""
    steps: int

    @classmethod
    def of(cls, record: Record) -> _Origin:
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
    members = _without_repeats([_with_guests(origin, groups) for origin in sorted(groups)])
    return with_contrasts([Block.of(records) for records in members])
