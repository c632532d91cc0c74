"""One update of a stack of runs, and how hard each of its terms pulls."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from seabench.algorithms import Batch, Stage, Terms, Update
from seabench.backbones.runtime.compiling import compiling
from seabench.errors import UsageError
from seabench.training.optimisers import Optimiser
from seabench.training.stack import Stack


def parameters_of(modules: Iterable[nn.Module]) -> list[Tensor]:
    return list(nn.ModuleList(modules).parameters())


def _check_terms(terms: object) -> None:
    if not (isinstance(terms, dict) and terms):
        raise UsageError('`losses` must return a dict of terms by name, such as {"task": loss}.')
    for name, term in terms.items():
        if not (isinstance(term, Tensor) and term.ndim == 0):
            found = f"has the shape {tuple(term.shape)}" if isinstance(term, Tensor) else f"is a {type(term).__name__}"
            raise UsageError(f"The {name} term must be a tensor of one number, with no axis, and {found}.")


class Step:
    """One update of a stack: loss terms, their weighted sum, and its gradient."""

    def __init__(self, stack: Stack, stage: Stage, update: Update) -> None:
        self.stack, self.update = stack, update
        self.moved = stack.leaves(
            parameters_of(update.only or [module for part in stage.parts for module in part.modules])
        )
        self.names: list[str] = []
        self.weights: Tensor | None = None

    def _losses(self, batch: Batch) -> Tensor:
        terms = self.update.losses(batch)
        if not self.names:
            _check_terms(terms)
            self.names = list(terms)
        if len(terms) != len(self.names) or not all(name in terms for name in self.names):
            raise UsageError(f"Every step must give the same terms: first {self.names}, and now {list(terms)}.")
        return self.gathered(terms)

    def gathered(self, terms: Terms) -> Tensor:
        return torch.stack([terms[name] for name in self.names])

    def terms(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The terms and their weights, each (runs, terms)."""
        if probe := self.update.probe:
            loss = self.stack.call(probe.loss, batch).sum()
            # A weight may be unused, as the LSTM's recurrent ones are where a window holds one patch.
            probed = torch.autograd.grad(loss, self.stack.leaves(probe.parameters), materialize_grads=True)
            batch = batch._replace(probed=probed)
        values = self.stack.call(self._losses, batch)
        if self.weights is None:
            members = self.stack.members
            self.weights = values.new_tensor(
                [[getattr(member.settings, f"lambda_{name}", 1.0) for name in self.names] for member in members]
            )
        return values, self.weights

    def gradients_of(self, loss: Tensor) -> Sequence[Tensor | None]:
        return torch.autograd.grad(loss, self.moved, allow_unused=True)

    def gradients(self, values: Tensor, weights: Tensor, batch: Batch) -> Sequence[Tensor | None]:
        # Passed as `grad_outputs`, the weights would make PyTorch import SymPy, which takes half a second.
        return self.gradients_of((values * weights).sum())

    def __call__(self, batch: Batch, optimiser: Optimiser) -> Tensor:
        values, weights = self.terms(batch)
        optimiser.apply(self.moved, self.gradients(values, weights, batch))
        return values.detach()


def gradient_norms(steps: Sequence[Step], batch: Batch) -> dict[str, list[float]]:
    """How hard each weighted term pulls on each run's encoder."""
    stack, norms = steps[0].stack, {}
    encoder = stack.leaves(stack.members[0].encoder.parameters())
    with stack.undisturbed(), compiling(False):
        for step in steps:
            values, weights = step.terms(batch)
            for name, term in zip(step.names, (values * weights).sum(0)):
                gradients = torch.autograd.grad(term, encoder, retain_graph=True, materialize_grads=True)
                pulls = torch.cat([gradient.reshape(len(values), -1) for gradient in gradients], 1).double().norm(dim=1)
                if pulls.any():
                    norms[name] = pulls.tolist()
    return norms
