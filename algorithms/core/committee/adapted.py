"""What Auto's classifier and regressor have in common."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import torch
from pydantic import ValidationInfo, field_validator
from torch import Tensor

from seabench.algorithms.core.committee.members import Committee, Members
from seabench.algorithms.core.committee.neighbours import Landmarks
from seabench.algorithms.core.committee.scalings import Scalings
from seabench.algorithms.core.fitted import Fitted
from seabench.algorithms.core.settings import BaseSettings, setting
from seabench.algorithms.core.shallow import Labelled


class Parts(BaseSettings):
    """Auto has nothing to tune. These switch its parts off, to measure what each adds."""

    with_kernel: bool = setting(True, "the member Kernel")
    with_trees: bool = setting(True, "the member Trees")
    rescale: bool = setting(True, "also try the target in scalings of its own")
    smooth: bool = setting(True, "windows that are alike share their votes; classification only")
    balance: bool = setting(True, "use the source's class shares if they seem to hold; classification only")

    @field_validator("with_trees")
    @classmethod
    def _has_a_member(cls, trees: bool, others: ValidationInfo) -> bool:
        if not (trees or others.data.get("with_kernel")):
            raise ValueError("Auto needs one of with_kernel and with_trees")
        return trees


class Target(NamedTuple):
    windows: Tensor
    labels: Tensor
    """A class index or a value for each window, as floats; NaN where there is none."""
    possible: Tensor | None = None
    """A mask of the classes that can occur. It is longer than the source's where the labels bring new classes."""

    @classmethod
    def unlabelled(cls, windows: Tensor) -> Target:
        return cls(windows, torch.full((len(windows),), torch.nan))

    @property
    def known(self) -> Tensor:
        return ~self.labels.isnan()


class HeldOut(NamedTuple):
    """How a model that was fitted without them did on some of the source's windows."""

    labels: Tensor
    outputs: Tensor
    opinions: Tensor
    """(windows, members, outputs)"""
    distances: Tensor
    """From the windows that it was fitted on."""


Basis = Literal["blocks", "domains", "few labels", "many labels", "too little", "too far"]
"""What an estimate rests on. With the last two there is none."""


@dataclass(frozen=True)
class Findings:
    """What fitting to a target showed."""

    expected: float
    """The accuracy, from 0 to 1, or the RMSE, on the windows without labels."""
    basis: Basis
    as_given: float
    """The weight of the source's scaling, from 0 to 1. The rest is on scalings of the target's own."""
    taught: float = 0.0
    """How far the target's labels go, from 0 for none to 1 for three per class."""


class Adapted(Fitted):
    """A committee, and how it is fitted to one target."""

    rehearsed_on: Tensor
    """How many of the source's domains were held out in turn: 1 for blocks of a single one, and 0 for nothing."""

    def __init__(self, sensors: int, length: int, members: Members, *buffers: str) -> None:
        super().__init__("rehearsed_on", *buffers)
        self.committee = Committee(sensors, length, members)
        self.scalings = Scalings()
        self.landmarks = Landmarks()

    def fit_unrehearsed(self, sample: Labelled, outputs: int) -> Self:
        """Fit to a `sample` of the source, and hold nothing out."""
        self.committee.fit(sample, [sample.windows], sample.labels, outputs)
        self.rehearsed_on = torch.tensor(0)
        self.remember(None)
        return self

    def remember(self, held_out: HeldOut | None) -> None:
        """Keep what is needed of the source's `held_out` results, which a tiny source lacks."""
        raise NotImplementedError

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Each window's loss, for weighing the members."""
        raise NotImplementedError

    def with_certainty(self, windows: Tensor) -> Tensor:
        """As `Auto.with_certainty`."""
        raise NotImplementedError

    def adapt(self, target: Target, parts: Parts) -> Findings:
        """Fit to `target`, in place of any earlier one."""
        raise NotImplementedError

    def source_basis(self) -> Basis:
        domains = int(self.rehearsed_on)
        return "domains" if domains > 1 else "blocks" if domains else "too little"


def learned_residuals(kernel: Tensor, known: Tensor, residuals: Tensor, noise: float) -> Tensor:
    """Spread the `residuals` of the `known` windows over all windows: a Gaussian process's mean."""
    among_known = kernel[known][:, known] + noise * torch.eye(len(residuals))
    return kernel[:, known] @ torch.linalg.solve(among_known, residuals)


def held_out_errors(kernel: Tensor, known: Tensor, residuals: Tensor, noise: float, blocks: int) -> Tensor:
    """What `learned_residuals` leaves of each known window's residual if that window's block does not teach.

    Blocks are runs of known windows, since neighbours in time give each other away.
    """
    inverse = torch.linalg.inv(kernel[known][:, known] + noise * torch.eye(len(residuals)))
    coefficients, parts = inverse @ residuals, torch.arange(len(residuals)).tensor_split(min(blocks, len(residuals)))
    return torch.cat([torch.linalg.solve(inverse[part][:, part], coefficients[part]) for part in parts])
