"""The layers' fast forms, against PyTorch's own layers."""

import copy

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from support import gradient, weights
from torch import nn

from seabench.backbones import BACKBONES, gnn_lstm
from seabench.backbones.core import layers
from seabench.backbones.core.batch_norm import DomainBatchNorm, separate_domains
from seabench.backbones.core.recurrent import Lstm
from seabench.backbones.runtime import compiling
from seabench.backbones.runtime.spectra import convolved
from seabench.execution import scheduling
from seabench.training.machine import repeatable


def laid_out_by_time(*shape):
    return layers.time_last(layers.time_first(torch.randn(shape, dtype=torch.float64)).contiguous()).requires_grad_()


def assert_same_with_gradients(found, expected, inputs):
    torch.testing.assert_close(found, expected)
    pull = torch.randn_like(expected)
    torch.testing.assert_close(torch.autograd.grad(found, inputs, pull), torch.autograd.grad(expected, inputs, pull))


@given(st.integers(2, 33), st.integers(0, 150), st.integers(0, 8), st.integers(1, 4), st.integers(1, 3))
def test_both_forms_of_convolution(kernel, extra, padding, dilation, stride):
    signal = laid_out_by_time(2, 3, dilation * (kernel - 1) + 1 + extra)
    layer = layers.Convolution(3, 4, kernel, (0, 0), stride, dilation).double()
    by_spectra = layers.time_last(convolved(layers.time_first(signal), layer.weight, (padding, 2), dilation))
    expected = F.conv1d(F.pad(signal, (padding, 2)), layer.weight, dilation=dilation)
    assert_same_with_gradients(by_spectra, expected, (signal, layer.weight))

    as_product = layers.time_last(layer._as_one_product(layers.time_first(signal)))
    expected = F.conv1d(signal, layer.weight, stride=stride, dilation=dilation)
    assert_same_with_gradients(as_product, expected, (signal, layer.weight))


@given(st.integers(1, 12))
def test_pooling(length):
    values = laid_out_by_time(2, 3, length)
    for padding, plain in ((0, nn.MaxPool1d(2, ceil_mode=True)), (1, nn.MaxPool1d(2, padding=1))):
        assert_same_with_gradients(layers.PairMaximum(padding)(values), plain(values), values)
        assert layers.PairMaximum(padding).eval()(values).equal(plain(values))


@pytest.mark.parametrize("per_domain", [None, 4])
def test_batch_norm(per_domain):
    values, ours, plain = laid_out_by_time(8, 3, 5), DomainBatchNorm(3).double(), nn.BatchNorm1d(3).double()
    ours.windows_per_domain = per_domain
    for parameter, other in zip(ours.parameters(), plain.parameters()):
        other.data = parameter.data.normal_()
    assert layers.takes_fast_form(ours, values)
    assert_same_with_gradients(ours(values), torch.cat([plain(part) for part in values.split(per_domain or 8)]), values)
    torch.testing.assert_close(weights(ours), weights(plain))


def test_the_lstm_in_one_call_also_when_its_gradient_is_taken_twice():
    lstm, sequence = Lstm(3, 5), torch.randn(20, 4, 3)
    fast, plain = lstm._in_one_call(sequence), lstm._step_by_step(sequence)
    torch.testing.assert_close(fast, plain)
    for power in (1, 2):
        found, expected = (gradient(states.pow(power).mean(), lstm) for states in (fast, plain))
        torch.testing.assert_close(found, expected)


def test_messages_without_edges_and_many_patches(monkeypatch):
    encoder = gnn_lstm.GnnLstm(70, 40, gnn_lstm.GnnLstm.Settings(patch=2, hidden=4)).double()
    windows = torch.randn(2, 70, 40, dtype=torch.float64)
    found = encoder(windows).raw
    monkeypatch.setattr(gnn_lstm, "MOST_UNROLLED", 99)
    assert_same_with_gradients(found, encoder(windows, {"edges"}).raw, list(encoder.parameters()))


@pytest.mark.skipif(not scheduling.has_compiler(), reason="needs a C++ compiler")
def test_adatimes_compiled_network_equals_plain_float64(monkeypatch):
    backbone = BACKBONES["adatime-cnn"]
    fast = backbone(3, 40, backbone.Settings(channels=32, features=32, first_dropout=0))
    separate_domains(fast, 4)
    plain, windows = copy.deepcopy(fast).double(), torch.randn(8, 3, 40)
    with repeatable(), compiling.compiling(True):
        found = fast(windows).raw
        found.square().sum().backward()
    assert compiling.compiler_works()

    monkeypatch.setattr(layers, "spectra_pay", lambda *_: False)
    expected = plain(windows.double()).raw
    torch.testing.assert_close(found.double(), expected, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(weights(fast), weights(plain), rtol=1e-4, atol=1e-5)
    pull, reference = torch.cat([p.grad.flatten() for p in fast.parameters()]), gradient(expected.square().sum(), plain)
    assert (pull - reference).norm() < 1e-4 * reference.norm()
