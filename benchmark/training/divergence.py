"""Finds the term behind a divergence.

A gradient that is not finite ruins the weights, and shows only a step later, in every term. Checking each gradient
would slow all runs, so a run that has diverged is trained once more, with the checks.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from seabench.algorithms import Batch, Terms
from seabench.training.step import Step


class GradientNotFinite(ArithmeticError):
    pass


def _all_finite(gradients: Sequence[Tensor | None]) -> bool:
    return all(gradient.isfinite().all() for gradient in gradients if gradient is not None)


class CheckedStep(Step):
    """A step of one run, which raises `GradientNotFinite` before such a gradient is applied."""

    def gathered(self, terms: Terms) -> Tensor:
        # Once gathered, a term's gradient passes through all the others, where 0 times NaN is NaN.
        self.terms_apart = terms
        return super().gathered(terms)

    def gradients_of(self, loss: Tensor) -> Sequence[Tensor | None]:
        return torch.autograd.grad(loss, self.moved, allow_unused=True, retain_graph=True)

    def gradients(self, values: Tensor, weights: Tensor, batch: Batch) -> Sequence[Tensor | None]:
        gradients = super().gradients(values, weights, batch)
        if values.isfinite().all() and not _all_finite(gradients):  # the trainer names a term that is itself not finite
            weighted = {name: self.terms_apart[name] * weight for name, weight in zip(self.names, weights[0])}
            moving = {name: term for name, term in weighted.items() if term.requires_grad}
            broken = [name for name, term in moving.items() if not _all_finite(self.gradients_of(term))]
            culprit = f"the {' and the '.join(broken)} term" if broken else "the terms' sum"
            raise GradientNotFinite(f"diverged at step {int(batch.step) + 1}: the gradient of {culprit} is not finite")
        return gradients
