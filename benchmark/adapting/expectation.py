"""From Auto's estimate of its own accuracy or RMSE to a range, and the words for what that rests on.

The widths were chosen on the development problems of `seabench measure`. docs/adapt.md says how often they hold.
"""

from typing import NamedTuple

from seabench.algorithms.core.committee.adapted import Basis, Findings

ACCURACY_MARGINS = {"blocks": (14, 11), "domains": (14, 11), "few labels": (10, 7), "many labels": (6, 5)}
"""The points below the estimate, and above it."""
RMSE_FACTORS = {"blocks": (0.6, 1.6), "domains": (0.6, 1.6), "few labels": (0.65, 1.5), "many labels": (0.7, 1.3)}
INTERVAL = 1.645
"""Half the width of a 90% interval, in expected errors."""

_BASES: dict[Basis, str] = {
    "blocks": "held-out blocks of the one source, and how clearly the model decides on the target; no target label",
    "domains": "source domains that were held out in turn, and how clearly the model decides on the target; "
    "no target label",
    "few labels": "a few labels of the target, and how clearly the model decides on its other windows",
    "many labels": "the target's labels, each block of which was scored without its own",
    "too little": "the source has too few windows to hold any out",
    "too far": "the target lies so far from the source that its labels may have any level",
}


class Expected(NamedTuple):
    metric: str
    """`accuracy` in percent, or `rmse` in the labels' units."""
    low: float
    high: float
    basis: str

    def __str__(self) -> str:
        if self.metric == "accuracy":
            return f"an accuracy of {self.low:.0f}% to {self.high:.0f}%"
        return f"an RMSE of {self.low:.3g} to {self.high:.3g}"


def described(basis: Basis) -> str:
    return _BASES[basis]


def expected(findings: Findings, span: float | None) -> Expected | None:
    """The range, or None if there is no telling. `span` is the range of the source's values, or None for classes."""
    if findings.basis not in ACCURACY_MARGINS:
        return None
    if span is not None:
        low, high = (float(f"{factor * findings.expected * span:.4g}") for factor in RMSE_FACTORS[findings.basis])
        return Expected("rmse", low, high, described(findings.basis))
    below, above = ACCURACY_MARGINS[findings.basis]
    estimate = round(100 * findings.expected)
    return Expected("accuracy", max(0, estimate - below), min(100, estimate + above), described(findings.basis))
