"""Every SEA term against a literal loop over the paper's equations."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from support import N, batch_for, build

from seabench.algorithms import ALGORITHMS
from seabench.algorithms.core import sensor_alignment as align
from seabench.algorithms.sea import alignment_terms
from seabench.backbones import Features

FAMILY = [
    algorithm.name for algorithm in ALGORITHMS if algorithm.name in ("SEA", "SEA++") or algorithm.variant_of == "SEA++"
]


def covariance(h):
    ones = np.ones((1, len(h)))
    return (h.T @ h - (ones @ h).T @ (ones @ h) / len(h)) / (len(h) - 1)


def relative(a, b):
    return ((a - b) ** 2).sum() / ((a**2).sum() + (b**2).sum())


def m_c(source, target, printed):
    a, b = covariance(source), covariance(target)
    return ((a - b) ** 2).sum() / (4 * source.shape[1] ** 2) if printed else relative(a, b)


def nce(score, sensors):
    rows = [[math.exp(score(m, j)) for j in range(sensors)] for m in range(sensors)]
    return -np.mean([math.log(row[m] / sum(row)) for m, row in enumerate(rows)])


def sca(source, target, second_order, printed):
    """Of one graph's edges, (samples, sensors, sensors)."""
    edges = list(product(range(source.shape[1]), repeat=2))
    if not second_order:
        return np.mean([abs(source[:, m, j].mean() - target[:, m, j].mean()) for m, j in edges]) * (
            1 if printed else source.shape[1]
        )
    if printed:
        return np.mean([m_c(source[:, m, j, None], target[:, m, j, None], True) for m, j in edges])
    return relative(*(np.array([covariance(side[:, m, j, None]) for m, j in edges]) for side in (source, target)))


def sfa(source, target, second_order, printed):
    """Of one graph's nodes, (samples, sensors, features)."""

    def score(m, j):
        if second_order:
            return -(1 if printed else 5) * m_c(source[:, m], target[:, j], printed)
        p, q = source[:, m].mean(0), target[:, j].mean(0)
        return p @ q if printed else -5 * relative(p, q)

    return nce(score, source.shape[1])


@pytest.mark.parametrize("scaling", ["printed", "relative"])
@pytest.mark.parametrize("name", FAMILY)
def test_terms_equal_a_loop_over_the_equations(name, scaling):
    method, printed = build(name, scaling=scaling).double(), scaling == "printed"
    for parameter in method.encoder.parameters():
        parameter.data *= 4  # so that the printed terms are not lost in rounding
    batch = batch_for(method)
    batch = batch._replace(windows=batch.windows.double())
    features = method.encoder(batch.windows, {"sensors", "edges"})
    pooled, nodes, edges = (value.detach().numpy() for value in (features.pooled, features.sensors, features.edges))
    chosen = method.settings

    expected = {"exo": m_c(pooled[:N], pooled[N:], printed)}
    weights = np.array(
        [m_c(np.hstack(list(z[:N].swapaxes(0, 1))), np.hstack(list(z[N:].swapaxes(0, 1))), printed) for z in nodes]
    )
    weights = weights if printed else weights / weights.sum()
    for term, formula, graphs in (("sca", sca, edges), ("sfa", sfa, nodes)):
        if getattr(chosen, f"lambda_{term}"):
            graphs = graphs if chosen.second_order or chosen.multi_graph else [graphs.mean(0)]
            each = [formula(graph[:N], graph[N:], chosen.second_order, printed) for graph in graphs]
            expected[term] = weights @ each if chosen.multi_graph else np.mean(each)
    got = {key: value.item() for key, value in method.losses(batch).items() if key != "task"}
    assert got == pytest.approx(expected, rel=1e-7, abs=0)


def test_the_ablations_are_the_papers_rows():
    found = {}
    for name in FAMILY:
        chosen = build(name).settings
        found[name] = (chosen.lambda_sca > 0, chosen.lambda_sfa > 0, chosen.second_order, chosen.multi_graph)
    assert len(set(found.values())) == 11
    assert found["SEA"] == (True, True, False, False)
    assert found["w/ Exo + SCA + MGA"] == (True, False, False, True)
    assert found["w/ Exo + SFA + 2-order"] == (False, True, True, False)
    assert found["w/ Exo + iSFA"] == (False, True, True, True)


def test_isfa_pulls_matching_sensors_together():
    domain = torch.tensor([[0.0, 1.0], [0.0, -1.0]])  # two samples; variances 0 and 2
    assert align.isfa(torch.cat([domain, domain])[None, :, :, None], "printed").item() == pytest.approx(
        0.31326, abs=1e-5
    )


def random_features():
    return Features(
        torch.randn(20, 4), torch.randn(3, 20, 5, 2).double(), torch.randn(3, 20, 5, 5).double().softmax(-1)
    )


def terms(features, second_order, multi_graph):
    found = alignment_terms(features, ("sca", "sfa"), second_order, multi_graph, "relative")
    return torch.stack([found["sca"], found["sfa"]])


def test_with_equal_patch_weights_each_improved_term_is_its_second_order_term(monkeypatch):
    features = random_features()
    monkeypatch.setattr(align, "patch_weights", lambda *_: torch.full((3,), 1 / 3))
    torch.testing.assert_close(terms(features, True, True), terms(features, True, False))


@pytest.mark.parametrize(("second_order", "multi_graph"), list(product([False, True], repeat=2)))
def test_only_the_plain_terms_ignore_the_order_of_patches(second_order, multi_graph):
    features = random_features()
    sensors, edges = (torch.cat([local[:, :10], local[:, 10:].roll(1, 0)], 1) for local in features[1:])
    before, after = (
        terms(own, second_order, multi_graph) for own in (features, Features(features.raw, sensors, edges))
    )
    assert before.isclose(after).tolist() == [not (second_order or multi_graph)] * 2


def test_patch_weights_take_no_gradient():
    assert not align.patch_weights(torch.randn(3, 8, 2, 2, requires_grad=True), "relative").requires_grad
