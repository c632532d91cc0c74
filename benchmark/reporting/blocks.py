"""Stored runs, sorted into blocks that may be compared: the same data, backbone, training and budget."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seabench.datasets.domain import natural
from seabench.datasets.metrics import METRICS
from seabench.storage.store import Record, pairs

Pair = tuple[str, str]
FIRST = (
    "Target",
    "Source",
    "Boosting",
    "DDC",
    "Coral",
    "DANN",
    "BNM",
    "LMMD",
    "SDAT",
    "AdvSKM",
    "CoDATS",
    "CtsADA",
    "SLARDA",
    "CLUDA",
)
ABLATIONS = (
    "w/ Exo (w/o endo)",
    *(f"w/ Exo + {row}" for term in ("SCA", "SFA") for row in (term, f"{term} + MGA", f"{term} + 2-order", f"i{term}")),
)
LAST = (*ABLATIONS, "SEA", "SEA++", "SEA-T")
EXTENDED = "†"


@dataclass(frozen=True)
class Row:
    """One method with one set of settings."""

    algorithm: str
    label: str
    runs: dict[tuple[Pair, int], Record]

    @cached_property
    def seeds(self) -> list[int]:
        return sorted({seed for _, seed in self.runs})

    def cell(self, pair: Pair) -> list[Record | None]:
        return [self.runs.get((pair, seed)) for seed in self.seeds]

    def values(self, metric: str, scenarios: Iterable[Pair]) -> np.ndarray:
        """(scenarios, seeds), with NaN for a run that is missing or failed. So no mean can pass over one."""
        cells = [
            [(run.metrics | run.risks).get(metric, np.nan) if run else np.nan for run in self.cell(pair)]
            for pair in scenarios
        ]
        return np.array(cells).reshape(-1, len(self.seeds))


@dataclass(frozen=True)
class Block:
    rows: list[Row]
    records: list[Record]

    @property
    def dataset(self) -> str:
        return self.records[0].run.dataset

    @property
    def task(self) -> str:
        return self.records[0].summary["task"]

    @property
    def own(self) -> bool:
        return self.records[0].run.holdout

    @property
    def caveat(self) -> str:
        return self.records[0].summary["caveat"]

    @property
    def metrics(self) -> list[str]:
        return [name for name in METRICS[self.task] if not (self.own and name == "score")]  # Score is for cycles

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
        return self.dataset + (f" ({self.caveat})" if self.caveat else "")

    @cached_property
    def setup(self) -> str:
        run = self.records[0].run
        profiles = "/".join(sorted({record.summary["profile"] for record in self.records}))
        budget = f"{run.training['epochs']} epochs" if run.training["epochs"] else f"{run.steps:,} steps"
        counts = sorted({len(row.seeds) for row in self.rows})
        seeds = f"{counts[0]} to {counts[-1]} seeds" if counts[1:] else f"{counts[0]} seed{'s' * (counts[0] > 1)}"
        return f"{self.name}; profile {profiles}, {budget}, {seeds}; {run.backbone}"

    @property
    def caption(self) -> str:
        run = self.records[0].run
        settings = pairs(run.data_settings | run.backbone_settings | run.training | {"epochs": None})
        return f"{self.setup}; {settings}; data {run.fingerprint[:8]}"


def scenario(record: Record) -> Pair:
    return record.run.source, record.run.target


def _position(name: str) -> tuple[int, str]:
    return FIRST.index(name) if name in FIRST else len(FIRST) + (1 + LAST.index(name) if name in LAST else 0), name


def _rows(records: list[Record]) -> list[Row]:
    methods: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        methods[record.run.algorithm][json.dumps([record.run.settings, record.run.code], sort_keys=True)].append(record)
    rows = []
    for name in sorted(methods, key=_position):
        groups = sorted(
            methods[name].values(), key=lambda own: (len(own[0].summary["changed"]), str(own[0].run.settings))
        )
        settings = [own[0].run.settings | {"code": own[0].run.code[:6]} for own in groups]
        changes = [own[0].summary["changed"] for own in groups]
        # Rows of one method can also differ because its code or its defaults were edited.
        explained = (
            {key for changed in changes for key in changed} if len(set(map(pairs, changes))) == len(groups) else set()
        )
        differing = {key for key in settings[0] if len({str(other.get(key)) for other in settings}) > 1} - explained
        for own, values, changed in zip(groups, settings, changes):
            shown = pairs({key: value for key, value in values.items() if key in changed or key in differing})
            label = name + EXTENDED * own[0].summary["extended"] + (f" [{shown}]" if shown else "")
            rows.append(Row(name, label, {(scenario(record), record.run.seed): record for record in own}))
    return rows


def blocks(records: Iterable[Record]) -> list[Block]:
    groups = defaultdict(list)
    for record in records:
        run = record.run
        if run.split == "test":
            shared = [
                run.fingerprint,
                run.data_settings,
                run.backbone,
                run.backbone_settings,
                run.training,
                run.numerics,
            ]
            groups[run.dataset, repr(shared), 0 if run.training["epochs"] else run.steps].append(record)
    return [Block(_rows(groups[key]), groups[key]) for key in sorted(groups)]
