"""How far a metric could be off, as only so many windows were scored.

Windows that overlap, or that come from one machine, tend to be right or wrong together. So each interval is the
textbook one for a smaller number of independent windows: those that fit side by side, or fewer still if the metric
varies more than that explains from one part of the data to another (after Korn and Graubard, 1998).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, chdtri, ndtri, stdtrit

from seabench.datasets.metrics import accuracy, macro_f1, rmse
from seabench.datasets.windows import Windows

TAIL = 0.025
"""Of a 95% interval, on either side."""
MOST_PARTS, LEAST_PARTS = 30, 8

Metric = Callable[[np.ndarray, np.ndarray], float]
Interval = tuple[float, float]


def _parts(windows: Windows) -> np.ndarray:
    """A number for each window: whole groups stay together if there are enough, and otherwise stretches of time."""
    groups = np.unique(windows.groups, return_inverse=True)[1]
    count = int(groups.max()) + 1
    if count >= LEAST_PARTS:
        return groups * min(count, MOST_PARTS) // count
    return np.arange(len(windows)) * LEAST_PARTS // len(windows)


def _variance(metric: Metric, windows: Windows, predicted: np.ndarray) -> float:
    """Of the metric, from leaving out one part at a time. It is raised as Student's t requires for so few parts."""
    parts = _parts(windows)
    if (count := len(np.unique(parts))) < 2:
        return 0.0
    without_each = [metric(windows.labels[parts != part], predicted[parts != part]) for part in np.unique(parts)]
    return float((count - 1) * np.var(without_each) * (stdtrit(count - 1, TAIL) / ndtri(TAIL)) ** 2)


def _side_by_side(windows: Windows) -> float:
    """How many windows would fit into the steps that these cover, without overlapping."""
    return float(np.diff(np.sort(windows.starts)).clip(max=windows.length).sum() / windows.length + 1)


def _of_percentage(metric: Metric, windows: Windows, predicted: np.ndarray, count: float) -> Interval:
    """Clopper and Pearson's, for at most `count` trials."""
    share, variance = metric(windows.labels, predicted) / 100, _variance(metric, windows, predicted) / 100**2
    if variance > 0 and 0 < share < 1:
        count = min(count, share * (1 - share) / variance)
    right, wrong = share * count, (1 - share) * count
    low = betaincinv(right, wrong + 1, TAIL) if right else 0
    high = betaincinv(right + 1, wrong, 1 - TAIL) if wrong else 1
    return 100 * float(low), 100 * float(high)


def _of_rmse(windows: Windows, predicted: np.ndarray) -> Interval:
    """From the chi-squared distribution."""
    error, count = rmse(windows.labels, predicted), _side_by_side(windows)
    if variance := _variance(rmse, windows, predicted):
        count = float(np.clip(error**2 / (2 * variance), 1, count))
    low, high = error * np.sqrt(count / chdtri(count, [TAIL, 1 - TAIL]))
    return float(low), float(high)


def intervals(task: str, windows: Windows, predicted: np.ndarray) -> dict[str, Interval]:
    """The 95% interval of each of the task's main metrics.

    Args:
        task: `classification` or `regression`.
        windows: those that were scored, in order. All have labels.
        predicted: a value or a class index for each.
    """
    if task == "regression":
        return {"rmse": _of_rmse(windows, predicted)}
    # Every class counts alike in macro-F1, so the rarest limit what is known of it.
    per_class = np.array([_side_by_side(windows[windows.labels == label]) for label in np.unique(windows.labels)])
    balanced_count = len(per_class) ** 2 / (1 / per_class).sum()
    return {
        "accuracy": _of_percentage(accuracy, windows, predicted, _side_by_side(windows)),
        "macro_f1": _of_percentage(macro_f1, windows, predicted, balanced_count),
    }
