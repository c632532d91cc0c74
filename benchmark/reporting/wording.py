"""How tables and figures write numbers, metrics, scenarios and data sets."""

import numpy as np

from seabench.datasets.metrics import HIGHER_IS_BETTER

Pair = tuple[str, str]
"""A scenario as tables name it: its sources, joined by `+`, and its target."""
TITLES = {"rmse": "RMSE", "score": "Score", "accuracy": "Accuracy (%)", "macro_f1": "Macro-F1 (%)"}
DATASET_TITLES = {
    "cmapss": "C-MAPSS",
    "opportunity": "Opportunity",
    "dsads": "DSADS",
    "ucihar": "UCI HAR",
    "wisdm": "WISDM",
    "hhar": "HHAR",
    "sleep-edf": "Sleep-EDF",
    "mfd": "MFD",
}


def arrow(pair: Pair) -> str:
    return "→".join(pair)


def direction(metric: str) -> str:
    return "higher is better" if metric in HIGHER_IS_BETTER else "lower is better"


def number(value: float, metric: str = "") -> str:
    if np.isnan(value):
        return "-"
    if value and not 0.1 <= abs(value) < 1e7:
        return f"{value:.3g}"
    return f"{value:.0f}" if metric == "score" else f"{value:.2f}"


def spread(value: float, mean: float, metric: str = "") -> str:
    """A standard deviation has no more digits than its mean."""
    if abs(mean) >= 1 and value < 0.1:
        return "0" if metric == "score" else f"{value:.2f}"
    return number(value, metric)


def probability(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
