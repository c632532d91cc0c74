import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from seabench.datasets import metrics
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Scaler
from seabench.datasets.splits import hold_out, hold_out_cut
from seabench.datasets.windows import cut, fill_gaps, from_array, pool

sizes = st.lists(st.integers(1, 400), min_size=1, max_size=9)
seeds = st.integers(0, 999)


def numbered(sizes, length, stride):
    """Windows over a signal whose value is its own time step."""
    time = np.arange(sum(sizes), dtype=np.float32)
    return cut(time[:, None], sizes, length, stride, time)


@given(sizes, st.integers(1, 30), st.integers(1, 40))
def test_cutting_equals_a_loop(sizes, length, stride):
    windows, expected, first = numbered(sizes, length, stride), [], 0
    for group, size in enumerate(sizes):
        expected += [(start, group, start + length - 1) for start in range(first, first + size - length + 1, stride)]
        first += size
    assert list(zip(windows.starts, windows.groups, windows.labels)) == expected
    if expected:
        assert windows.values()[:, 0].tolist() == [list(range(start, start + length)) for start, _, _ in expected]


@given(sizes, st.integers(1, 30), st.integers(1, 40))
def test_a_held_out_part_shares_no_step_and_with_enough_groups_no_group(sizes, length, stride):
    windows = numbered(sizes, length, stride)
    rest, held = hold_out(windows)
    assert not (rest.covered() & held.covered()).any()
    assert {*rest.starts, *held.starts} <= set(windows.starts)
    if len(set(windows.groups)) >= 5:
        assert len(held)
        assert len(rest) + len(held) == len(windows)
        assert not set(rest.groups) & set(held.groups)


@given(st.lists(st.integers(160, 2000), min_size=1, max_size=4), st.integers(1, 8))
def test_a_second_split_still_finds_a_part_to_hold_out(sizes, stride):
    train, test = hold_out(numbered(sizes, 8, stride))
    fit, validation = hold_out(train)
    assert len(fit) > len(validation) > len(test) / 3


def test_one_long_recording_is_split_in_blocks():
    windows = numbered([20_000], 20, 1)
    rest, held = hold_out(windows)
    assert len(held) / len(windows) == pytest.approx(0.2, abs=0.01)
    assert len(rest) / len(windows) > 0.75
    assert (np.diff(held.starts) > 1).sum() > 10


@given(seeds, st.sampled_from([1, 3, 8, 12, 16]), st.integers(1, 8), st.booleans())
def test_ready_cut_windows_that_overlap_stay_on_one_side(seed, stride, recordings, shuffled):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(recordings * 600, 2)).astype(np.float32)
    source = cut(signal, [600] * recordings, 16, stride, np.zeros(len(signal)))
    source = source[random.permutation(len(source))] if shuffled and recordings >= 5 else source
    rest, held = hold_out_cut(from_array(source.values(), source.starts))
    assert len(held) > len(source) / 10
    assert len(rest) > len(source) / 2
    assert np.abs(rest.labels[:, None] - held.labels).min() >= 16


def test_pooling_keeps_every_window_and_separates_the_groups():
    parts = [numbered([9, 7], 4, 2), numbered([8], 4, 1)]
    pooled = pool(parts)
    assert pooled.values().tolist() == [window for part in parts for window in part.values().tolist()]
    assert len(set(pooled.groups)) == 3


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), seeds)
def test_gaps_are_filled_within_a_recording_as_pandas_does(sizes, seed):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(sum(sizes), 3))
    gaps = random.random(signal.shape) < 0.4
    groups = pd.DataFrame(np.where(gaps, np.nan, signal)).groupby(np.repeat(range(len(sizes)), sizes))
    expected = groups.transform(lambda column: column.interpolate(limit_direction="both"))
    signal[gaps] = random.choice([np.nan, np.inf, -np.inf], gaps.sum())
    assert fill_gaps(signal, sizes) == gaps.sum()
    np.testing.assert_allclose(signal, expected)


@pytest.mark.parametrize(
    ("method", "theirs"),
    [("zscore", StandardScaler()), ("minmax", MinMaxScaler((-1, 1))), ("minmax01", MinMaxScaler())],
)
def test_scaling_is_fitted_per_condition_on_the_training_rows(method, theirs):
    signal = np.random.default_rng(0).normal(5, 3, (60, 3))
    training, conditions = np.arange(60) < 40, np.array(["low", "high"] * 30)
    scaler = Scaler.fit(method, signal, training, conditions)
    for name in ("low", "high"):
        expected = theirs.fit(signal[training & (conditions == name)]).transform(signal[conditions == name])
        np.testing.assert_allclose(scaler.apply(signal, 1, conditions)[conditions == name], expected, atol=1e-5)
    with pytest.raises(DataError, match="'other' is not in the training data"):
        scaler.apply(signal[:1], 1, np.array(["other"]))


@pytest.mark.parametrize("method", ["zscore", "minmax", "minmax01", "window"])
def test_constant_and_empty_sensors_scale_to_zero(method):
    signal = np.tile([0.1, np.nan], (30, 1))
    scaled = Scaler.fit(method, signal, np.ones(30, bool), None).apply(signal, 10)
    np.testing.assert_allclose(scaled, 0, atol=1e-7)


@given(seeds, st.integers(1, 50))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_metrics_equal_scikit_learns(seed, count):
    true, predicted = np.random.default_rng(seed).integers(5, size=(2, count)).astype(float)
    assert metrics.rmse(true, predicted) == pytest.approx(reference.root_mean_squared_error(true, predicted))
    assert metrics.accuracy(true, predicted) == pytest.approx(100 * reference.accuracy_score(true, predicted))
    assert metrics.macro_f1(true, predicted) == pytest.approx(
        100 * reference.f1_score(true, predicted, average="macro")
    )


def test_score_punishes_late_predictions_more():
    true = np.array([50.0])
    assert metrics.score(true, true + 10) == metrics.score(true, true - 13) == pytest.approx(np.e - 1)
    assert metrics.score(np.zeros(3), np.array([0, 20, -39.0])) == pytest.approx(np.e**2 + np.e**3 - 2)
