"""The methods' pure functions against closed forms."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor

from seabench.algorithms.bnm import nuclear_loss, soft_bins
from seabench.algorithms.cluda import augment, momentum_contrast, neighbour_contrast
from seabench.algorithms.core import losses
from seabench.algorithms.core.networks import SpectralMixer, ramp, reverse
from seabench.algorithms.cotmix import group_contrast, mix
from seabench.algorithms.homm import third_moment_gap
from seabench.algorithms.lmmd import local_mmd
from seabench.algorithms.raincoat import sinkhorn, transport_cost
from seabench.algorithms.sasa import sparsemax
from seabench.algorithms.sdat import ascend
from seabench.algorithms.slarda import pseudo_label_loss


def near(value):
    return pytest.approx(value, abs=2e-5)


def test_ddc():
    assert losses.mean_gap(tensor([[0.0, 0], [2, 0]]), tensor([[1.0, 2], [1, 4]])) == 9
    assert losses.kernel_mmd(torch.randn(1, 3), torch.randn(1, 3)).item() == near(6.18628)


def test_coral():
    a, b = tensor([[1.0, 0], [-1, 0]]), tensor([[0.0, 1], [0, -1]])
    assert losses.coral(a, b, "printed") == losses.coral(a + 7, b, "printed") == 0.5
    assert losses.coral(2 * a, 2 * b, "printed") == 8
    assert losses.coral(a, b) == losses.coral(a / 64, b / 64) == 1
    assert losses.relative_mean_gap(a + 1, b).item() == near(2 / 4)


@given(st.integers(0, 999), st.integers(2, 9), st.integers(1, 5), st.floats(0.01, 100))
def test_relative_coral_is_bounded_symmetric_and_free_of_scale(seed, rows, width, scale):
    a, b = torch.randn(2, rows, width, generator=torch.Generator().manual_seed(seed)).double()
    np.testing.assert_allclose(losses.covariance(a), np.cov(a.T).reshape(width, width), atol=1e-12)
    assert 0 <= losses.coral(a, b) <= 1
    assert losses.coral(a, b).item() == near(losses.coral(scale * b, scale * a).item())


def test_ramp_and_reversal():
    assert ramp(tensor([0, 0.1, 0.5])).tolist() == near([0, 0.46212, 0.98661])
    values = torch.randn(5, requires_grad=True)
    assert reverse(values, 0.3).equal(values)
    assert torch.autograd.grad(reverse(values, 0.3).sum(), values)[0].tolist() == near([-0.3] * 5)


def test_bnm():
    assert nuclear_loss(torch.eye(4).repeat(2, 1)).item() == near(-1.41421)
    assert nuclear_loss(torch.eye(4)[[0] * 8]).item() == near(-0.70711)
    assert nuclear_loss(torch.full((8, 4), 0.25)).item() == near(-0.35355)
    assert nuclear_loss(soft_bins(torch.linspace(0, 1, 5)[:, None])).item() == near(-0.82426)
    assert nuclear_loss(soft_bins(torch.full((5, 1), 0.5))).item() == near(-0.35815)


@pytest.mark.parametrize("shape", [(50, 19), (50, 5), (4, 9)])
@pytest.mark.parametrize("confidence", [0.05, 1, 4])
def test_the_nuclear_loss_and_its_gradient_equal_the_svds(shape, confidence):
    probabilities = (confidence * torch.randn(shape)).softmax(1).requires_grad_()
    found, expected = nuclear_loss(probabilities), -torch.linalg.svdvals(probabilities.double()).mean()
    assert found.item() == near(expected.item())
    gradients = (torch.autograd.grad(loss, probabilities) for loss in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


def test_lmmd():
    features = tensor([[0.0], [1], [1], [0]])
    assert local_mmd(features, tensor([0, 1]), torch.eye(2)).item() == near(7.12990)
    assert losses.kernel_mmd(*features.chunk(2)).item() == near(0)
    assert local_mmd(features, tensor([0, 0]), torch.eye(2)[[1, 1]]) == 0


def test_sdat_ascends_with_one_norm_over_all_parameters():
    theta = [tensor([3.0]), tensor([4.0])]  # under |theta|² / 2, the gradient is theta itself
    assert torch.cat(ascend(theta, theta, 0.05)).tolist() == near([3.03, 4.04])


def test_pseudo_labels():
    student, unsure, sure = torch.zeros(2, 3), torch.zeros(2, 3), tensor([[9.0, 0, 0], [0, 0, 0]])
    assert pseudo_label_loss(student, unsure, 0.9) == 0
    assert pseudo_label_loss(student, sure, 0.9).item() == near(math.log(3))


def test_cluda_contrasts():
    key = losses.unit(torch.randn(4))
    queries = losses.unit(torch.randn(2, 5, 4))
    assert momentum_contrast(queries, key.expand(2, 5, 4), key.expand(2, 11, 4)).item() == near(2 * math.log(16))
    source, target = (torch.randn(5, 4, requires_grad=True) for _ in range(2))
    neighbour_contrast(source, target, target.detach()).backward()
    assert source.grad is None
    assert target.grad.any()


def test_cluda_augmentations():
    views = augment(torch.ones(2000, 4, 24))
    dropped = (views == 0).all(2)
    assert dropped.float().mean() == pytest.approx(0.1, abs=0.015)
    assert (views - views.round()).abs().max() <= 0.2 + 1e-6
    hidden = (views[~dropped].round() == 0).float().mean(0)
    assert hidden[0] == pytest.approx(0.51, abs=0.04)  # every prefix, and a few spans
    assert hidden[13:22].mean() == pytest.approx(0.5 * 2 / 23, abs=0.01)  # spans alone


def test_homm():
    source, target = tensor([[-1.0], [-1], [2]]), tensor([[1.0], [1], [-2]])
    assert third_moment_gap(source, target).item() == near(16)
    assert losses.coral(source, target, "printed") == 0
    a, b = torch.randn(2, 9, 4)
    moments = [torch.einsum("ni,nj,nk->ijk", *[side - side.mean(0)] * 3) / 9 for side in (a, b)]
    assert third_moment_gap(a, b).item() == near((moments[0] - moments[1]).square().mean().item())


def test_entropy_divergence_and_outer_product():
    assert losses.entropies(torch.zeros(1, 5)).item() == near(math.log(5))
    even, skewed = tensor([[0.5, 0.5]]).log(), tensor([[0.9, 0.1]]).log()
    assert losses.divergence(even, skewed).item() == near(0.51083)
    assert losses.divergence(skewed, even).item() == near(0.36806)
    assert losses.outer(tensor([[1.0, 0]]), tensor([[2.0, 3]])).tolist() == [[2, 3, 0, 0]]


@given(st.integers(0, 999), st.integers(1, 900), st.sampled_from([1e-3, 0.05, 1, 30]))
def test_sparsemax_equals_the_sorting_algorithm(seed, size, spread):
    assert sparsemax(tensor([1, 0.5, -1])).tolist() == [0.75, 0.25, 0]
    scores = np.random.default_rng(seed).normal(0, spread, size)
    thresholds = (np.sort(scores)[::-1].cumsum() - 1) / np.arange(1, size + 1)
    np.testing.assert_allclose(sparsemax(tensor(scores)), (scores - thresholds.max()).clip(0), atol=1e-9)


def test_cotmix():
    mixes = mix(torch.cat([torch.ones(2, 1, 20), torch.zeros(2, 1, 20)]), 0.9)
    assert mixes[:, 0, 3].tolist() == near([0.9, 0.9, 0.1, 0.1])
    windows = torch.randn(2, 1, 20)
    torch.testing.assert_close(mix(windows, 0)[0], sum(windows[1].roll(-offset, -1) for offset in range(-7, 7)) / 14)
    assert group_contrast(torch.eye(2).repeat(2, 1), torch.arange(2)).item() == near(0.013386)


def test_transport():
    assert transport_cost(tensor([[1.0, 0]]), tensor([[0.0, 2]])).item() == near(5)
    source, target = losses.unit(torch.randn(2, 7, 3))
    assert sinkhorn(losses.squared_distances(source, target)).sum().item() == near(1)
    assert transport_cost(source, target.flip(0)).item() == near(transport_cost(source, target).item())


def test_spectral_mixer_multiplies_by_a_complex_matrix_per_mode():
    mixer, signals = SpectralMixer(3, 4), torch.randn(2, 3, 10)
    spectrum = torch.fft.rfft(signals, norm="ortho")[..., :4]
    expected = torch.einsum("nim,mio->nom", spectrum, torch.complex(mixer.real, mixer.imaginary))
    torch.testing.assert_close(torch.complex(*mixer(signals)), expected)
