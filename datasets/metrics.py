"""The reported metrics. Accuracy and F1 are in percent."""

import numpy as np

HIGHER_IS_BETTER = frozenset({"accuracy", "macro_f1"})


def rmse(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - true) ** 2)))


def score(true: np.ndarray, predicted: np.ndarray) -> float:
    """The PHM08 score, which punishes a late prediction of failure more than an early one."""
    errors = predicted - true
    # The cap keeps the sum finite for labels in units far larger than cycles.
    return float(np.expm1(np.where(errors < 0, -errors / 13, errors / 10).clip(max=300)).sum())


def accuracy(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(100 * np.mean(true == predicted))


def macro_f1(true: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that are true or predicted at least once."""
    classes, indices = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    hits = np.bincount(indices[: len(true)], true == predicted, len(classes))
    return float(100 * np.mean(2 * hits / np.bincount(indices)))


METRICS = {
    "regression": {"rmse": rmse, "score": score},
    "classification": {"accuracy": accuracy, "macro_f1": macro_f1},
}


def measure(task: str, true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {name: metric(true, predicted) for name, metric in METRICS[task].items()}
