"""`Adapter` among scikit-learn's tools: it gives the right result, or refuses."""

import pickle

import numpy as np
import pytest
import sklearn
import torch
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import seabench
from seabench.datasets.recognition import DomainRecogniser

KINDS = np.arange(150) // 50
SOURCE, TARGET = (
    np.random.default_rng(gain).normal(KINDS[:, None, None], 0.3, (150, 2, 8)) * gain + gain for gain in (1, 40)
)


def adapter(**options):
    return seabench.Adapter("coral", **{"steps": 80, "settings": {"learning_rate": 0.01}} | options)


@pytest.mark.parametrize("names", [np.array(["up", "down", "flat"]), np.array([10, 9, -1]), None])
def test_it_learns_the_callers_labels_and_its_file_agrees(names, tmp_path):
    labels = 100.5 + 50 * KINDS if names is None else names[KINDS]
    fitted = clone(adapter())
    with pytest.raises(NotFittedError):
        fitted.predict(TARGET)
    assert fitted.fit(SOURCE, labels, TARGET).score(TARGET, labels) > 0.9
    predicted = fitted.predict(TARGET)
    assert predicted.dtype == labels.dtype
    assert (is_classifier(fitted), is_regressor(fitted)) == (names is not None, names is None)
    assert hasattr(fitted, "predict_proba") == (names is not None)
    if names is not None:
        assert fitted.classes_.tolist() == sorted(names)
        assert fitted.classes_[fitted.predict_proba(TARGET).argmax(1)].tolist() == predicted.tolist()
    assert pickle.loads(pickle.dumps(fitted)).predict(TARGET).tolist() == predicted.tolist()
    fitted.save(tmp_path / "model.safetensors")
    assert (
        seabench.load_model(tmp_path / "model.safetensors").predict(TARGET).astype(str).tolist()
        == predicted.astype(str).tolist()
    )
    with pytest.raises(ValueError, match="2 sensors and 8 steps"):
        fitted.predict(TARGET[..., :5])


@pytest.mark.parametrize("scoring", [None, "roc_auc_ovr"])
def test_cross_validation_scores_the_sources_folds_as_the_source(scoring):
    assert cross_val_score(adapter(), SOURCE, KINDS, cv=3, scoring=scoring, params={"X_target": TARGET}).min() > 0.95


def test_the_domain_can_be_named_and_a_target_is_required():
    fitted = adapter().fit(SOURCE, KINDS, TARGET)
    assert (fitted.predict(SOURCE[:1]), fitted.predict(SOURCE[-1:]), fitted.predict(TARGET[-1:])) == (0, 2, 2)
    with pytest.warns(UserWarning, match="far from all that the model saw"):
        assert (fitted.predict(SOURCE, domain="target") == KINDS).mean() < 0.5
    with pytest.raises(ValueError, match="needs X_target"):
        fitted.fit(SOURCE, KINDS)


@pytest.mark.parametrize("shift", [0.3, 1, 5])
def test_a_part_of_the_target_is_never_taken_for_the_source(shift):
    random = np.random.default_rng(0)
    source, target, later, held = (
        random.normal(KINDS[:, None, None] + by, 0.3, (150, 6, 8)) + by * np.arange(6)[:, None]
        for by in (0, shift, shift, 0)
    )
    recogniser = DomainRecogniser(source, target)
    assert not any(recogniser.is_source(part) for part in (later, later[:50], later[-10:], *later[:, None]))
    assert all(recogniser.is_source(part) for part in (held, held[:50], held[-10:]))


def test_a_pipeline_transforms_the_target_too_or_is_refused():
    steps = [("flip", FunctionTransformer(np.negative)), ("adapter", adapter())]
    with pytest.raises(ValueError, match="transform_input"):
        Pipeline(steps).fit(SOURCE, KINDS, adapter__X_target=TARGET)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = Pipeline(steps, transform_input=["X_target"]).fit(SOURCE, KINDS, X_target=TARGET)
        assert pipeline.score(TARGET, KINDS) > 0.9


def test_a_grid_search_may_give_numpy_numbers():
    grid = {
        "steps": np.array([1, 80]),
        "seed": np.arange(1, 2),
        "settings": [{"learning_rate": np.float32(0.01), "heads": np.int64(2)}],
    }
    search = GridSearchCV(adapter(), grid, cv=2, error_score="raise").fit(SOURCE, KINDS, X_target=TARGET)
    assert search.best_params_["steps"] == 80


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_pytorch_mode_changes_nothing(mode):
    expected = adapter(steps=5).fit(SOURCE, KINDS, TARGET).predict_proba(TARGET)
    with mode():
        np.testing.assert_array_equal(adapter(steps=5).fit(SOURCE, KINDS, TARGET).predict_proba(TARGET), expected)
