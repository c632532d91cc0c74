import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from support import known
from torch import nn

from seabench.backbones import BACKBONES, noise
from seabench.backbones.core.recurrent import Gru, Lstm
from seabench.backbones.gnn_lstm import GnnLstm


def test_encoder_equals_a_loop_over_the_equations():
    sensors, length, patch, hidden, heads = 5, 14, 4, 3, 2
    encoder = GnnLstm(sensors, length, GnnLstm.Settings(patch=patch, hidden=hidden, heads=heads)).double()
    windows = torch.randn(2, sensors, length).double()
    got = encoder(windows, {"sensors", "edges"})

    cell = nn.LSTMCell(hidden, hidden).double()
    cell.weight_ih, cell.weight_hh = encoder.lstm.from_input.weight, encoder.lstm.from_state.weight
    cell.bias_ih, cell.bias_hh = encoder.lstm.from_input.bias, nn.Parameter(torch.zeros(4 * hidden).double())
    for i, window in enumerate(windows):
        memory, stacked = [None] * sensors, []
        for t, start in enumerate(range(2, length, patch)):  # the two oldest steps fill no patch
            z = [encoder.embed(window[m, start : start + patch]).relu() for m in range(sensors)]
            for m in range(sensors):
                edges = 0
                for w_q, w_k in zip(encoder.query.weight.chunk(heads), encoder.key.weight.chunk(heads)):
                    powers = torch.stack(
                        [((w_q @ z[m]) @ (w_k @ z[n]) / math.sqrt(hidden)).exp() for n in range(sensors)]
                    )
                    edges = edges + powers / powers.sum() / heads
                message = sum(edges[n] * z[n] for n in range(sensors))
                memory[m] = cell(encoder.update(z[m] + message).relu(), memory[m])
                stacked.append(memory[m][0])
                torch.testing.assert_close(got.edges[t, i, m], edges)
                torch.testing.assert_close(got.sensors[t, i, m], memory[m][0])
        torch.testing.assert_close(got.pooled[i], encoder.project(torch.cat(stacked)).relu())


@pytest.mark.parametrize(("ours", "theirs"), [(Lstm, nn.LSTM), (Gru, nn.GRU)])
def test_recurrent_layers_equal_pytorchs(ours, theirs):
    layer, reference, sequence = ours(3, 5), theirs(3, 5), torch.randn(7, 2, 3)
    reference.weight_ih_l0.data, reference.weight_hh_l0.data = layer.from_input.weight, layer.from_state.weight
    reference.bias_ih_l0.data, reference.bias_hh_l0.data = (
        layer.from_input.bias,
        torch.zeros_like(layer.from_input.bias),
    )
    torch.testing.assert_close(layer(sequence), reference(sequence)[0])


@given(st.sampled_from(list(BACKBONES)), st.integers(1, 19), st.integers(1, 37), st.data())
def test_any_shape_works_and_a_window_is_encoded_alone(backbone, sensors, length, data):
    chosen = {"patch": data.draw(st.integers(1, length)), "channels": 2, "hidden": 3}
    encoder = backbone(sensors, length, backbone.Settings(**known(backbone.Settings, chosen)))
    windows = torch.randn(4, sensors, length)
    encoder(windows).raw.sum().backward()
    assert all(p.grad is None or p.grad.isfinite().all() for p in encoder.parameters())
    together = encoder.eval()(windows).raw
    assert together.shape == (4, encoder.width)
    torch.testing.assert_close(together[:1], encoder(windows[:1]).raw)


def test_dropout_keeps_the_mean_and_is_off_when_it_should_be():
    dropout, ones = noise.Dropout(0.3), torch.ones(100_000)
    assert (dropout(ones) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropout(ones).mean() == pytest.approx(1, abs=0.01)
    with noise.without_dropout():
        assert dropout(ones).equal(ones)
    assert dropout.eval()(ones).equal(ones)


@pytest.mark.parametrize(("length", "kernel", "stride"), [(128, 5, 1), (3000, 25, 6), (5120, 32, 6), (3, 5, 1)])
def test_adatimes_cnn_has_its_published_layers(length, kernel, stride):
    backbone = BACKBONES["adatime-cnn"]
    encoder = backbone(2, length, backbone.Settings(kernel=kernel, kernel_stride=stride)).eval()
    filters = [layer.weight for layer in encoder.modules() if isinstance(layer, nn.Conv1d)]
    assert [tuple(weight.shape) for weight in filters] == [(64, 2, kernel), (128, 64, 8), (128, 128, 8)]

    windows = expected = torch.randn(2, 2, length)
    for weight, step in zip(filters, (stride, 1, 1)):
        convolved = F.conv1d(expected, weight, stride=step, padding=weight.shape[2] // 2) / math.sqrt(1 + 1e-5)
        expected = F.max_pool1d(convolved.relu(), 2, 2, padding=1)
    features = encoder(windows, {"sensors"})
    torch.testing.assert_close(features.pooled, expected.mean(2))
    assert features.sensors.shape == (encoder.patches, 2, encoder.nodes, encoder.hidden)
