"""Whether a target has the source's class shares. If so, they settle many doubtful windows. If not, they mislead."""

import torch
from torch import Tensor

from seabench.algorithms.core.committee.neighbours import Graph

PULL = 0.95
ITERATIONS = 100
CUT, CUT_DOUBT = 0.03, 0.02
COST, COST_DOUBT = 0.35, 0.15


def balanced(logits: Tensor, shares: Tensor) -> Tensor:
    """The logits plus one bias per class, which brings the classes close to these `shares` (Sinkhorn's method)."""
    bias = torch.zeros_like(shares)
    for _ in range(ITERATIONS):
        found = (logits + bias).softmax(1).mean(0)
        bias = PULL * (bias + (shares + 1e-12).log() - (found + 1e-12).log())
    return logits + bias


def belief(graph: Graph, votes: Tensor, forced: Tensor, free: Tensor) -> float:
    """How likely it is, from 0 to 1, that the shares hold.

    `forced` are the class probabilities if they do, from these `votes`; `free` are those without that assumption.
    Forcing wrong shares parts windows that are alike, and gives windows classes that the members did not vote for.
    """
    cut = graph.cut(forced) - graph.cut(free)
    cost = (votes.amax(1) - (forced * votes).sum(1)).mean()
    return float(((CUT - cut) / CUT_DOUBT + (COST - cost) / COST_DOUBT).sigmoid())
