"""Users' labels -> the task, the class names and one number per label."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets.domain import Task
from seabench.datasets.errors import DataError
from seabench.datasets.user import cells

MOST_NUMBERED_CLASSES = 30
MAX_CLASSES = 1000
PLACEHOLDERS = cells.MISSING | {"-1", "-1.0", "unknown", "unlabelled", "unlabeled"}


class Labelling(NamedTuple):
    task: Task
    classes: tuple[str, ...]
    values: np.ndarray
    """Values or class indices; NaN where there is no label."""


def interpret(text: pd.Series, numbers: np.ndarray | None, domains: np.ndarray, task: str | None) -> Labelling:
    """`numbers` are the labels' values if all are numeric. Text and a few whole numbers mean classification."""
    if task not in (None, "classification", "regression"):
        raise DataError(f"Unknown task {task!r}. Choose from: classification, regression.")
    text = text.fillna("")
    # "NA" or -1 may name a class, but not where a domain has nothing else.
    known = (text != "") & ~text.str.lower().isin(PLACEHOLDERS).groupby(domains).transform("all")
    known = known.to_numpy(bool, copy=True)
    if numbers is None:
        parsed = pd.to_numeric(text[known].str.replace(",", "."), errors="coerce")
        if task == "regression" or (task is None and parsed.nunique() > MOST_NUMBERED_CLASSES):
            word = text[known][parsed.isna()].head(1).tolist() or text.head(1).tolist()
            raise DataError(f"The label {word[0]!r} is not a number. Correct it, or give --task classification.")
    elif len(distinct := np.unique(numbers[known & np.isfinite(numbers)])):
        if task == "regression" or (task is None and (len(distinct) > MOST_NUMBERED_CLASSES or (distinct % 1).any())):
            return Labelling("regression", (), np.where(known & np.isfinite(numbers), numbers, np.nan))
        # Beside fault codes, "none" is a class.
        known &= np.isfinite(numbers) | (text.str.lower() == "none").to_numpy(bool)
        text = text.str.replace(r"[.,]0+$", "", regex=True)
    if not known.any():
        raise DataError("No domain has labels. At least the source needs them.")
    codes, classes = cells.ranked(text[known])
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DataError(f"Classification takes 2 to {MAX_CLASSES:,} classes, and the labels have {len(classes):,}.")
    values = np.full(len(text), np.nan)
    values[known] = codes
    return Labelling("classification", tuple(classes), values)


def interpret_arrays(labels: list[np.ndarray | None], counts: list[int], task: str | None) -> Labelling:
    """The same, for one array of labels (or none) per domain."""
    texts, numbers = [], []
    for own, count in zip(labels, counts):
        own = np.full(count, np.nan) if own is None else own
        if own.shape not in ((count,), (count, 1)):
            raise DataError(f"There must be one label for each of {count:,} windows, not labels of shape {own.shape}.")
        column = pd.Series(own.ravel().astype(str) if own.dtype.kind == "S" else own.ravel()).infer_objects()
        texts.append(cells.names(column))
        numbers.append(column.to_numpy(float) if column.dtype.kind in "iuf" else None)
    numeric = [own for own in numbers if own is not None]
    values = np.concatenate(numeric) if len(numeric) == len(numbers) else None
    return interpret(pd.concat(texts, ignore_index=True), values, np.repeat(range(len(counts)), counts), task)
