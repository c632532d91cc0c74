"""A method on a problem so small that it trains in a moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seabench.algorithms import Batch, Stage, Update
from seabench.datasets.domain import Dataset, Task, build_domain
from seabench.datasets.windows import Windows, cut
from seabench.planning.plan import make_plan
from seabench.planning.request import Request
from seabench.storage.run import Run
from seabench.training import fitting
from seabench.training.divergence import CheckedStep
from seabench.training.model import Model
from seabench.training.stack import Stack
from seabench.training.trainer import Log, Trainer

SENSORS, LENGTH, CLASSES = 3, 16, 4
SMALL = {"patch": 4, "hidden": 6, "features": 20, "channels": 4, "batch_size": 10, "learning_rate": 0.01}
"""The sizes all differ, so that a mistaken axis shows."""
RECORDINGS, ROWS = 16, 28


def _dataset(task: Task) -> Dataset:
    """Each recording lies at the level of its label. The target's sensors have another gain and offset."""
    random, domains = np.random.default_rng(0), {}
    labels = np.repeat(np.arange(RECORDINGS) % CLASSES, ROWS)
    for shift, name in enumerate(("source", "target")):
        signal = (labels[:, None] - 1.5 + random.normal(0, 0.3, (len(labels), SENSORS))) * (1 + shift / 4) + shift / 2
        windows = cut(signal.astype("float32"), [ROWS] * RECORDINGS, LENGTH, 3, labels)
        tested = windows.groups >= RECORDINGS - CLASSES
        domains[name] = build_domain(name, windows[~tested], windows[tested], "none")
    classes = tuple("abcd") if task == "classification" else ()
    return Dataset("specimen", task, tuple("xyz"), domains, classes, defaults=SMALL)


class _WatchedStep(CheckedStep):
    """Notes in `moves` which of the method's networks each term has a gradient on."""

    def __init__(self, moves: dict[str, set[str]], stack: Stack, stage: Stage, update: Update) -> None:
        super().__init__(stack, stage, update)
        owners = {id(weights): name.partition(".")[0] for name, weights in stack.members[0].named_parameters()}
        self.moves, self.networks = moves, [owners[id(weights)] for weights in self.moved]

    def gradients(self, values: Tensor, weights: Tensor, batch: Batch) -> Sequence[Tensor | None]:
        for name, term in self.terms_apart.items():
            moved = self.moves.setdefault(name, set())
            if term.requires_grad and "encoder" not in moved:
                pulls = zip(self.networks, self.gradients_of(term))
                moved.update(network for network, pull in pulls if pull is not None and pull.any())
        return super().gradients(values, weights, batch)


@dataclass(frozen=True)
class Trained:
    model: Model
    log: Log
    moves: dict[str, set[str]]
    """For each term, the networks that it moved."""

    def equals(self, other: Trained) -> bool:
        ours, theirs = self.model.algorithm.state_dict(), other.model.algorithm.state_dict()
        return all(torch.equal(ours[name].nan_to_num(), theirs[name].nan_to_num()) for name in ours)

    @property
    def idle_terms(self) -> list[str]:
        return [term for term, networks in self.moves.items() if not networks]


@dataclass(frozen=True)
class Specimen:
    method: str
    task: Task
    backbone: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    steps: int = 12

    @cached_property
    def dataset(self) -> Dataset:
        return _dataset(self.task)

    @cached_property
    def run(self) -> Run:
        options: dict[str, Any] = {"scenarios": ["source:target"], "seeds": 1, "profile": "quick"}
        request = Request([self.method], backbone=self.backbone, steps=self.steps, settings=self.settings, **options)
        return make_plan(request, self.dataset).runs()[0]

    @property
    def target(self) -> Windows:
        """The target's training windows."""
        return self.dataset.domains["target"].train

    @cached_property
    def trained(self) -> Trained:
        return self.trained_with()

    def trained_with(self, **windows: Windows) -> Trained:
        """Train afresh. `source` and `target` replace those domains' training windows."""
        changed = {name: replace(self.dataset.domains[name], train=train) for name, train in windows.items()}
        model, examples = fitting.untrained(self.run, replace(self.dataset, domains=self.dataset.domains | changed))
        moves: dict[str, set[str]] = {}
        make_step, training = partial(_WatchedStep, moves), self.run.effective_training
        [log] = Trainer([model.algorithm], [examples], [self.run.seed], training, make_step=make_step).train()
        return Trained(model, log, moves)
