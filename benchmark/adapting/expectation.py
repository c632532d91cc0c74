"""From Auto's estimate of its own accuracy or RMSE to a range, and the words for what that rests on.

docs/adapt.md says how the widths were chosen, and how often they hold.
"""

from typing import NamedTuple

from seabench.algorithms.core.committee.adapted import Basis, Findings

ACCURACY_WIDTHS = {"blocks": 25, "domains": 25, "few labels": 16, "many labels": 12}
"""In points. The range lies about the estimate, a little more above it than below, and within 0 to 100."""
ABOVE = 0.54
HARD = 90
"""Labels that leave the estimate below this have not sorted the target out, and its range widens again."""
RMSE_FACTORS = {"blocks": (0.5, 1.6), "domains": (0.5, 1.6), "few labels": (0.5, 1.5), "many labels": (0.7, 1.3)}

_BASES: dict[Basis, str] = {
    "blocks": "held-out blocks of the one source, and how clearly the model decides on the target; no target label",
    "domains": "source domains that were held out in turn, and how clearly the model decides on the target; "
    "no target label",
    "few labels": "a few labels of the target, and how clearly the model decides on its other windows",
    "many labels": "the target's labels, each block of which was scored without its own",
    "too little": "the source has too few windows to hold any out",
    "too far": "however it is scaled, the target looks unlike anything in the source",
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
    if findings.basis not in ACCURACY_WIDTHS:
        return None
    if span is not None:
        low, high = (float(f"{factor * findings.expected * span:.4g}") for factor in RMSE_FACTORS[findings.basis])
        return Expected("rmse", low, high, described(findings.basis))
    estimate, width = 100 * findings.expected, ACCURACY_WIDTHS[findings.basis]
    if findings.basis == "few labels":  # the fewer they are, the less they narrow it
        width = round(findings.taught * width + (1 - findings.taught) * ACCURACY_WIDTHS["blocks"])
    width += round(findings.taught * max(0, HARD - estimate) / 2)
    high = min(100, max(width, round(estimate + ABOVE * width)))
    return Expected("accuracy", high - width, high, described(findings.basis))
