"""Auto and its members, against scikit-learn, closed forms and simulations whose truth is known."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge as ExactKernelRidge

from seabench.algorithms.auto import MEMBERS, quick_outputs
from seabench.algorithms.core import learners
from seabench.algorithms.core.committee import confidence, shares
from seabench.algorithms.core.committee.adapted import Parts, Target, held_out_errors, learned_residuals
from seabench.algorithms.core.committee.classifier import Classifier
from seabench.algorithms.core.features import WindowFeatures
from seabench.algorithms.core.shallow import Labelled


def tones(classes, length=32, spacing=0.5):
    """Each class has its own frequency, and all have the same level and spread."""
    phases = 6.3 * torch.rand(len(classes), 2, 1)
    waves = ((0.4 + spacing * classes[:, None, None]) * torch.arange(length) + phases).sin()
    return waves + 0.2 * torch.randn_like(waves)


def wearing(wear):
    return wear[:, None, None] * torch.tensor([[3.0], [-3.0]]) + 0.5 * torch.randn(len(wear), 2, 12)


@pytest.fixture(scope="module")
def classifier():
    torch.manual_seed(0)
    classes = torch.arange(120) % 4
    model = Classifier(2, 32, MEMBERS).fit_unrehearsed(Labelled(tones(classes), classes), 4)
    model.rehearsed_on = torch.tensor(1)
    return model


def test_the_kernel_is_exact_kernel_ridge_when_every_row_is_a_centre():
    rows, new = torch.randn(60, 4), torch.randn(9, 4)
    labels, kernel = rows[:, 0].sin(), learners.KernelRidge()
    kernel.fit(rows, labels, 1)
    exact = ExactKernelRidge(learners.RIDGE, kernel="rbf", gamma=1 / float(kernel.width))
    expected = exact.fit(rows.double(), (labels - labels.mean()).double()).predict(new.double()) + float(labels.mean())
    np.testing.assert_allclose(kernel(new)[:, 0], expected, atol=2e-3)


def test_the_trees_predict_as_scikit_learns_do(monkeypatch):
    monkeypatch.setattr(learners, "seed", lambda: 7)
    rows, new, trees = torch.randn(80, 6), torch.randn(20, 6), learners.ExtraTrees()
    trees.fit(rows, rows[:, 0] * rows[:, 1], 1)
    forest = ExtraTreesRegressor(learners.TREES, min_samples_leaf=5, max_features=3, random_state=7)
    np.testing.assert_allclose(trees(new)[:, 0], forest.fit(rows, rows[:, 0] * rows[:, 1]).predict(new), atol=1e-6)


def test_residuals_spread_as_a_gaussian_process_and_no_label_scores_itself():
    places, residuals = torch.randn(30, 2).double(), torch.randn(12, 1).double()
    kernel, known = (-(torch.cdist(places, places) ** 2) / 2).exp(), torch.arange(30) < 12
    process = GaussianProcessRegressor(RBF(), alpha=0.1, optimizer=None)
    expected = process.fit(places[:12], residuals[:, 0]).predict(places)
    np.testing.assert_allclose(learned_residuals(kernel, known, residuals, 0.1)[:, 0], expected, atol=1e-6)
    first_block = residuals[:4, 0].numpy() - process.fit(places[4:12], residuals[4:, 0]).predict(places[:4])
    np.testing.assert_allclose(held_out_errors(kernel, known, residuals, 0.1, 3)[:4, 0], first_block, atol=1e-6)


def test_balancing_reaches_the_shares_and_tempering_the_accuracy():
    logits, wanted = torch.randn(300, 3).double(), torch.tensor([0.6, 0.3, 0.1]).double()
    np.testing.assert_allclose(shares.balanced(logits, wanted).softmax(1).mean(0), wanted, atol=0.03)
    tempered = confidence.tempered(logits.softmax(1), confidence.power_for(logits.softmax(1), 0.7))
    assert tempered.amax(1).mean() == pytest.approx(0.7, abs=1e-3)
    assert torch.equal(tempered.argmax(1), logits.argmax(1))


@given(st.integers(1, 11), st.integers(1, 300), st.sampled_from([0, 1e-6, 1, 1e6]))
def test_features_are_finite_and_do_not_depend_on_the_batch(sensors, length, size):
    features, windows = WindowFeatures(sensors, length), size * torch.randn(3, sensors, length)
    assert features(windows).isfinite().all()
    torch.testing.assert_close(features(windows)[:1], features(windows[:1]))


def test_vibration_is_told_apart_by_close_frequencies():
    classes = torch.arange(60) % 3
    source, target = (tones(classes, 1024, spacing=0.08) for _ in range(2))
    assert torch.equal(quick_outputs(Labelled(source, classes), 2 * target).argmax(1), classes)


@pytest.mark.parametrize("present", [[0, 1, 2, 3], [0, 0, 0, 0, 0, 1, 2, 3], [1, 3], [2]])
def test_the_sources_class_shares_are_not_forced_on_the_target(classifier, present):
    truth = torch.tensor(present).repeat(80 // len(present))
    target = tones(truth)
    classifier.adapt(Target.unlabelled(target), Parts())
    assert (classifier(target).argmax(1) == truth).float().mean() > 0.95


def test_labels_of_one_class_neither_spread_to_the_others_nor_score_them(classifier):
    truth = torch.arange(240) % 4
    target = tones(truth)
    findings = classifier.adapt(Target(target, torch.where(truth == 1, 1.0, torch.nan)), Parts())
    assert torch.equal(classifier(target).argmax(1), truth)
    assert findings.basis == "few labels"
    assert classifier.adapt(Target(target, truth.double()), Parts()).basis == "many labels"


def test_random_labels_are_not_taken_for_skill(classifier):
    findings = classifier.adapt(Target(tones(torch.arange(200) % 4), torch.randint(4, (200,)).double()), Parts())
    assert findings.expected < 0.4


def test_dead_sensors_give_no_estimate(classifier):
    assert classifier.adapt(Target.unlabelled(torch.zeros(50, 2, 32)), Parts()).basis == "too far"


@pytest.mark.parametrize(("oldest", "gain", "offset"), [(0.4, 1, 0), (1, 5, 20)], ids=["young", "other units"])
def test_a_young_fleet_keeps_the_sources_scale_and_other_units_do_not(oldest, gain, offset):
    wear, truth = torch.rand(300), oldest * torch.rand(200)
    found = quick_outputs(Labelled(wearing(wear), wear), gain * wearing(truth) + offset)[:, 0]
    assert (found - truth).square().mean().sqrt() < 0.08


@settings(max_examples=12)
@given(st.integers(1, 9), st.integers(1, 4), st.integers(1, 5), st.integers(0, 3), st.sampled_from([0, 1]))
def test_tiny_or_constant_data_gives_finite_outputs(sources, targets, length, classes, size):
    labels = torch.arange(sources) % classes if classes else torch.linspace(0, 1, sources)
    source, target = (size * torch.randn(count, 2, length) for count in (sources, targets))
    assert quick_outputs(Labelled(source, labels), target).isfinite().all()
