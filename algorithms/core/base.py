"""What a method is: settings, extra networks and named loss terms. The trainer does the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seabench.backbones import Backbone
from seabench.backbones.core.batch_norm import separate_domains
from seabench.backbones.core.settings import BaseSettings, Registry

Terms = dict[str, Tensor]
"""Scalar loss terms by name, unweighted."""


class Problem(NamedTuple):
    sensors: int
    length: int
    classes: int | None
    """None on regression, whose labels are scaled to [0, 1]."""
    batch_size: int
    steps: int


class Batch(NamedTuple):
    windows: Tensor
    """(2n, sensors, length): n source windows, then n target windows. Without `uses_target`, the source's alone."""
    labels: Tensor
    """(n,): the source's labels. The target has none."""
    step: Tensor
    progress: Tensor
    """Steps done / all steps."""
    probed: tuple[Tensor, ...] = ()
    """The gradients that the update's `Probe` found."""

    @property
    def source(self) -> Tensor:
        return self.windows[: len(self.labels)]

    @property
    def target(self) -> Tensor:
        return self.windows[len(self.labels) :]


class TrainingData(NamedTuple):
    """All training windows, for what is computed once. Each call goes through them in order, in chunks."""

    source: Callable[[], Iterator[Tensor]]
    labels: Tensor
    target: Callable[[], Iterator[Tensor]]
    domains: Tensor | None = None
    """Where sources are pooled, the number of the one that each source window is from."""


class Part(NamedTuple):
    """Networks that are optimised alike. `rate` is a multiple of the run's learning rate.

    `betas` are Adam's. SGD takes the first as its momentum.
    """

    modules: Sequence[nn.Module]
    rate: float = 1.0
    betas: tuple[float, float] = (0.9, 0.999)


class Probe(NamedTuple):
    """A gradient that is not applied, but handed to the update as `batch.probed`."""

    loss: Callable[[Batch], Tensor]
    parameters: Sequence[Tensor]


class Update(NamedTuple):
    losses: Callable[[Batch], Terms]
    only: Sequence[nn.Module] = ()
    """The networks that move; by default, all of the stage's."""
    probe: Probe | None = None


@dataclass(frozen=True)
class Stage:
    """A share of the step budget, with its own optimiser. Each step draws one batch and makes all `updates`."""

    updates: Sequence[Update]
    parts: Sequence[Part]
    share: float = 1.0
    begin: Callable[[], object] | None = None
    after_step: Callable[[Batch], None] | None = None


class Algorithm(nn.Module):
    """The base of all methods. Most override only `losses`, and `build` if they have networks of their own."""

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    paper: ClassVar[str] = ""
    tasks: ClassVar[tuple[Literal["classification", "regression"], ...]] = ("classification", "regression")
    needs: ClassVar[frozenset[str]] = frozenset()
    """What the backbone must provide."""
    can_use: ClassVar[frozenset[str]] = frozenset()
    """What else it reads of a backbone that provides it."""
    uses_target: ClassVar[bool] = True
    batch_norm_by_domain: ClassVar[bool] = True
    """Whether each `DomainBatchNorm` sees the domains apart. False where the authors pass them as one batch."""
    trains_on_target: ClassVar[bool] = False
    """Only for the upper bound, which is given the target's labels in place of the source's."""
    variant_of: ClassVar[str | None] = None
    """Set on ablations, which `--algos all` leaves out and which take that method's tuned settings."""
    fixed: ClassVar[frozenset[str]] = frozenset()
    """Settings that make a variant what it is, and so cannot be changed."""
    extended_to_regression: ClassVar[bool] = False
    """Whether the form used on regression is seabench's own. Tables then mark it."""
    passes: ClassVar[float] = 1.0
    """A step's cost, in forward and backward passes over both batches. Used for estimates only.

    Without a network, it is the seconds that fitting takes for every 1,500 windows.
    """
    has_network: ClassVar[bool] = True
    """False for a method that uses no backbone and makes no steps, so that no training setting matters to it."""
    cpu_only: ClassVar[bool] = False
    as_buffers: ClassVar[tuple[str, ...]] = ()
    """Settings that the method reads as `self.NAME`, a tensor. Runs that differ in them can share a stack."""
    Settings: ClassVar[type[BaseSettings]] = BaseSettings

    def __init__(self, problem: Problem, encoder: Backbone, settings: Any) -> None:
        super().__init__()
        self.problem, self.encoder, self.settings = problem, encoder, settings
        self.width, self.outputs = encoder.width, problem.classes or 1
        self.head: nn.Module = nn.Linear(self.width, self.outputs)
        for name in self.as_buffers:
            self.register_buffer(name, torch.tensor(float(getattr(settings, name))), persistent=False)
        self.build()
        if self.batch_norm_by_domain or encoder.batch_norm_by_domain:
            separate_domains(self, problem.batch_size)

    @classmethod
    def reads(cls) -> frozenset[str]:
        """All that it asks of a backbone that provides it."""
        return cls.needs | cls.can_use

    def build(self) -> None:
        """Create further networks and buffers. All state that changes must live in those."""

    def prepare(self, data: TrainingData) -> None:
        """Called once, before the first step."""

    def losses(self, batch: Batch) -> Terms:
        raise NotImplementedError

    def stages(self) -> list[Stage]:
        return [Stage([Update(self.losses)], [Part([self])])]

    def finish(self, data: TrainingData) -> None:
        """Called once, after the last step."""

    def embed(self, windows: Tensor) -> Tensor:
        """The features that the head reads."""
        return self.encoder(windows).pooled

    def forward(self, windows: Tensor) -> Tensor:
        """(n, classes) logits, or (n, 1) values."""
        return self.head(self.embed(windows))

    def task_loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(outputs, labels) if self.problem.classes else F.mse_loss(outputs[:, 0], labels)

    def source_loss(self, features: Tensor, batch: Batch) -> Tensor:
        """The task loss on features whose first rows are the source's."""
        return self.task_loss(self.head(features[: len(batch.labels)]), batch.labels)


ALGORITHMS: Registry[type[Algorithm]] = Registry("method")


def register[A: type[Algorithm]](algorithm: A) -> A:
    ALGORITHMS.add(algorithm, algorithm.name, vars(algorithm).get("aliases", ()))
    return algorithm
