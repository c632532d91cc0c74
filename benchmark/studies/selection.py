"""Rules that score a trained model, so that settings or methods can be chosen. The lowest score wins."""

import warnings

import numpy as np

DEFAULT = "committee"
"""It measures best: see docs/adapt.md."""
LABEL_FREE = (DEFAULT, "dev", "iwcv", "source-risk")
USES_TARGET_LABELS = ("few-shot", "target-validation")
RULES = LABEL_FREE + USES_TARGET_LABELS
SHOTS = BANDS = 5


def describe(rule: str) -> str:
    return f"{rule} ({'no target labels' if rule in LABEL_FREE else 'ORACLE: uses labelled target validation data'})"


def errors(task: str, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (true != predicted).astype(float) if task == "classification" else (true - predicted) ** 2


def iwcv(losses: np.ndarray, weights: np.ndarray) -> float:
    """Importance-weighted validation (Sugiyama et al., JMLR 2007)."""
    return float(np.mean(weights * losses))


def deep_embedded_validation(losses: np.ndarray, weights: np.ndarray) -> float:
    """DEV (You et al., ICML 2019): IWCV with the weights as a control variate."""
    if weights.var() < 1e-12:
        return iwcv(losses, weights)
    (_, covariance), (_, variance) = np.cov(weights * losses, weights)
    return iwcv(losses, weights) - float(covariance / variance * (weights.mean() - 1))


def importance(source: np.ndarray, target: np.ndarray, validation: np.ndarray) -> np.ndarray:
    """How much likelier each validation feature is under the target, by a fresh domain classifier."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    width = min(source.shape[1], 64)
    classifier = make_pipeline(StandardScaler(), MLPClassifier((width, width), alpha=1.0, max_iter=30, random_state=0))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(np.concatenate([source, target]), np.repeat([0, 1], [len(source), len(target)]))
        is_target = classifier.predict_proba(validation)[:, 1].astype(float).clip(0.001, 0.999)
    return len(source) / len(target) * is_target / (1 - is_target)


def label_free(losses: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    return {
        "dev": deep_embedded_validation(losses, weights),
        "iwcv": iwcv(losses, weights),
        "source-risk": float(losses.mean()),
        "effective-size": float(weights.sum() ** 2 / (weights**2).sum()),
    }


def with_labels(task: str, true: np.ndarray, predicted: np.ndarray, seed: int) -> dict[str, float]:
    """The risk on all the target's validation windows, and on five of each class or band of values."""
    losses = errors(task, true, predicted)
    kinds = true if task == "classification" else np.digitize(true, np.histogram_bin_edges(true, BANDS)[1:-1])
    order = np.random.default_rng(seed).permutation(len(true))
    shots = np.concatenate([order[kinds[order] == kind][:SHOTS] for kind in np.unique(kinds)])
    return {"few-shot": float(losses[shots].mean()), "target-validation": float(losses.mean())}
