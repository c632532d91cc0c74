"""Which gaps are noise: intervals over seeds, and tests across scenarios or data sets (Demšar, JMLR 2006).

SciPy is imported where it is used, as it takes a second and `seabench run` prints no test.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
DIGITS = 9
"""Significant ones. Beyond them, two means differ only by the order in which they were summed."""


class Tally(NamedTuple):
    wins: int
    ties: int
    losses: int

    def __str__(self) -> str:
        return f"{self.wins}/{self.ties}/{self.losses}"


class Friedman(NamedTuple):
    ranks: np.ndarray
    """Each method's mean rank; the best is 1."""
    p: float | None
    """None where the problems are so few that not even the same order in all of them would be significant."""
    critical_difference: float
    """Nemenyi's: mean ranks that are further apart differ significantly."""

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p <= ALPHA

    def differing(self) -> np.ndarray:
        """(methods, methods): which pairs differ significantly."""
        return self.significant & (np.abs(self.ranks[:, None] - self.ranks) > self.critical_difference)


def _rounded(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`values` without the rounding noise of numbers like `scores`, which would break ties."""
    size = np.median(np.abs(scores)) or 1.0
    return values.round(DIGITS - math.ceil(math.log10(size)))


def interval(per_seed: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the mean; NaN with one seed."""
    from scipy import stats

    if len(per_seed) < 2:
        return np.nan, np.nan
    margin = stats.t.ppf(1 - ALPHA / 2, len(per_seed) - 1) * per_seed.std(ddof=1) / np.sqrt(len(per_seed))
    return per_seed.mean() - margin, per_seed.mean() + margin


def ranks(merits: np.ndarray) -> np.ndarray:
    """Of (methods, problems) merits, within each problem. The highest is 1, and ties share their ranks."""
    from scipy import stats

    return np.transpose([stats.rankdata(-_rounded(problem, problem)) for problem in merits.T])


def tally(merits: np.ndarray, reference: np.ndarray) -> Tally:
    first, second = ranks(np.array([merits, reference]))
    return Tally(int((first < second).sum()), int((first == second).sum()), int((first > second).sum()))


def paired_p(a: np.ndarray, b: np.ndarray) -> float:
    """Wilcoxon's two-sided signed-rank test."""
    from scipy import stats

    differences = _rounded(a - b, np.array([a, b]))
    return float(stats.wilcoxon(differences[differences != 0]).pvalue) if differences.any() else 1.0


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def scenarios_needed(comparisons: int) -> int:
    """The fewest with which Wilcoxon's test can pass Holm's correction. Winning all of n gives p = 2 / 2^n."""
    return math.ceil(math.log2(2 * comparisons / ALPHA))


def friedman(merits: np.ndarray) -> Friedman:
    """Whether three or more methods differ at all, from their (methods, problems) merits."""
    from scipy import stats

    (methods, problems), ranked = merits.shape, ranks(merits)
    widest_range = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf)
    critical_difference = float(widest_range * np.sqrt(methods * (methods + 1) / (12 * problems)))
    if stats.chi2.sf(problems * (methods - 1), methods - 1) > ALPHA:
        return Friedman(ranked.mean(1), None, critical_difference)
    all_tied = (ranked == ranked[0]).all()
    return Friedman(ranked.mean(1), 1.0 if all_tied else stats.friedmanchisquare(*ranked).pvalue, critical_difference)
