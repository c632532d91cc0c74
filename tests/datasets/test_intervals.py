"""The intervals, against the textbook's and against how often they hold the truth."""

import numpy as np
import pytest
from scipy import stats

from seabench.datasets.intervals import intervals
from seabench.datasets.windows import cut


def scored(labels, sizes, length, stride):
    return cut(np.zeros((len(labels), 1), np.float32), sizes, length, stride, labels)


@pytest.mark.parametrize("count", [1, 5, 300])
def test_separate_windows_that_are_all_right_get_the_exact_binomial_interval(count):
    windows = scored(np.zeros(4 * count), [4 * count], 4, 4)
    exact = stats.binomtest(count, count).proportion_ci()
    assert intervals("classification", windows, windows.labels)["accuracy"] == pytest.approx((100 * exact.low, 100))


def test_equal_errors_get_the_chi_squared_interval():
    windows = scored(np.zeros(12), [12], 1, 1)
    expected = 3 * np.sqrt(12 / stats.chi2.ppf([0.975, 0.025], 12))
    assert intervals("regression", windows, np.full(12, 3.0))["rmse"] == pytest.approx(expected)


def test_overlapping_windows_count_as_those_that_fit_side_by_side():
    dense, apart = (scored(np.zeros(200), [200], 20, stride) for stride in (1, 20))
    assert intervals("classification", dense, dense.labels) == intervals("classification", apart, apart.labels)


def test_a_rare_class_widens_macro_f1_alone():
    windows = scored(np.arange(1000) < 2, [1000], 1, 1)
    found = intervals("classification", windows, windows.labels)
    assert found["accuracy"][0] > 99
    assert found["macro_f1"][0] < 70


@pytest.mark.parametrize("machines", [10, 40])
def test_the_truth_lies_inside_though_each_machine_errs_in_its_own_way(machines):
    random, inside, widths = np.random.default_rng(0), [], []
    for _ in range(100):
        windows = scored(random.integers(2, size=60 * machines), [60] * machines, 2, 1)
        wrong = random.random(len(windows)) < random.uniform(0, 0.4, machines)[windows.groups]
        errors = random.normal(0, 0.8, machines)[windows.groups] + random.normal(0, 0.6, len(windows))
        found = intervals("classification", windows, np.abs(windows.labels - wrong))
        found |= intervals("regression", windows, windows.labels + errors)
        truths = {"accuracy": 80, "macro_f1": 80, "rmse": 1}
        inside.append([found[metric][0] <= truth <= found[metric][1] for metric, truth in truths.items()])
        widths.append(np.ptp(found["accuracy"]))
    assert np.mean(inside, axis=0).min() >= 0.9
    assert np.mean(widths) < 70 / np.sqrt(machines)
