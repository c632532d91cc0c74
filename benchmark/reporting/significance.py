"""Which gaps are noise: intervals over seeds, ranks, and paired tests across scenarios."""

from collections.abc import Sequence

import numpy as np


def interval(per_seed: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the mean; NaN with one seed."""
    from scipy import stats

    if len(per_seed) < 2:
        return np.nan, np.nan
    margin = stats.t.ppf(0.975, len(per_seed) - 1) * per_seed.std(ddof=1) / np.sqrt(len(per_seed))
    return per_seed.mean() - margin, per_seed.mean() + margin


def mean_ranks(scores: np.ndarray, higher_is_better: bool) -> np.ndarray:
    """Of (methods, scenarios) scores. The best is 1, and ties share their ranks."""
    from scipy import stats

    return stats.rankdata(-scores if higher_is_better else scores, axis=0).mean(1)


def paired_p(a: np.ndarray, b: np.ndarray) -> float:
    """Wilcoxon's two-sided signed-rank test."""
    from scipy import stats

    differences = (a - b)[a != b]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) else 1.0


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
