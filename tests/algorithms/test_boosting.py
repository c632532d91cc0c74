import numpy as np
import pytest
import torch
from support import LENGTH, SENSORS, build

from seabench.algorithms import TrainingData
from seabench.algorithms.core.boosted import estimator, window_features


@pytest.mark.parametrize("classes", [None, 2, 3])
def test_boostings_tensors_predict_as_scikit_learn_does(classes):
    template = build("Boosting", rounds=8)
    method = type(template)(template.problem._replace(classes=classes), template.encoder, template.settings)
    windows = torch.randn(400, SENSORS, LENGTH)
    signal = windows[:, 0, -10:].mean(1)
    labels = signal if classes is None else signal.argsort().argsort() * classes // 400
    method.finish(TrainingData(lambda: iter([windows[:300]]), labels[:300], None))
    features = window_features(windows).numpy()
    reference = estimator(method.settings, bool(method.problem.classes)).fit(features[:300], labels[:300])
    if classes:
        np.testing.assert_allclose(method(windows).softmax(1), reference.predict_proba(features), atol=1e-5)
    else:
        np.testing.assert_allclose(method(windows)[:, 0], reference.predict(features), atol=1e-5)


def test_boostings_features_recover_a_quadratic():
    time = torch.linspace(-1, 1, 30)
    assert window_features((2 + 3 * time + 2 * (3 * time**2 - 1))[None, None])[0, :3].tolist() == pytest.approx(
        [2, 3, 4], abs=1e-5
    )
