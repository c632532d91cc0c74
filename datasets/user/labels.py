"""Users' labels -> the task, the class names and one number per label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets.domain import Task
from seabench.datasets.errors import DataError
from seabench.datasets.user import cells

MOST_NUMBERED_CLASSES = 30
MAX_CLASSES = 1000
UNKNOWN = cells.NO_VALUE | {"unknown", "unlabelled", "unlabeled", "missing", "??", "???"}
UNKNOWN |= {"unk", "tbd", "undefined", "no label", "not labelled", "not labeled"}
"""These never name a class."""
NEGATIVE_CODES = ("-99", "-999", "-9999")
NUMERIC_CODES = ("-1", *NEGATIVE_CODES, "999", "9999")
"""These are values only if other labels come near them."""
CODES = (*NUMERIC_CODES, "-9", "-100", "99", "255")
"""These name a class only if the source has it."""
NO_FAULT = ("none", "nil", "NONE", "NIL", "Nil")
"""Beside the names of faults, these are a class. Python's `None` is as doubtful as a code."""


class Labelling(NamedTuple):
    task: Task
    classes: tuple[str, ...]
    values: np.ndarray
    """Values or class indices; NaN where there is no label."""


def without_unknowns(column: pd.Series) -> pd.Series:
    """`column`, with nothing in the place of the marks for an unknown label."""
    return column if column.dtype.kind in "biuf" else column.where(~cells.names(column).str.lower().isin(UNKNOWN))


def are_unknown(text: pd.Series, classes: Sequence[str]) -> np.ndarray:
    """Which label cells give no label. A mark such as `-1` gives one only if it is among the known `classes`."""
    marks = text.str.lower().isin(UNKNOWN | cells.BLANKS) | text.isin(CODES if classes else NEGATIVE_CODES)
    return (marks & ~text.str.lower().isin([name.lower() for name in classes])).to_numpy(bool)


def interpret(
    text: pd.Series, numbers: np.ndarray | None, domains: np.ndarray, task: str | None, sources: np.ndarray
) -> Labelling:
    """Text and a few whole numbers mean classification, unless `task` says.

    `numbers` are the labels' values if all are numeric. `domains` numbers each label's domain, and `sources` lists
    those that the user named as sources.
    """
    if task not in (None, "classification", "regression"):
        raise DataError(f"Unknown task {task!r}. Choose from: classification, regression.")
    text = text.fillna("")
    known = ~text.str.lower().isin(UNKNOWN).to_numpy(bool)
    if numbers is None:
        _refuse_stray_words(text[known & ~text.str.lower().isin(cells.BLANKS).to_numpy(bool)], task)
    else:
        finite = known & np.isfinite(numbers)
        distinct = np.unique(numbers[finite])
        continuous = len(distinct) > MOST_NUMBERED_CLASSES or (distinct % 1).any()
        if len(distinct) and (task == "regression" or (task is None and continuous)):
            return Labelling("regression", (), np.where(finite & ~np.isin(numbers, _codes(distinct)), numbers, np.nan))
        known &= finite | text.str.lower().isin(["none", "nil"]).to_numpy(bool)
        text = text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    if text.isin(["0", "1"]).any() and (truths := text.str.lower().isin(["true", "false"])).any():
        text = text.mask(truths, text.str.lower().map({"true": "1", "false": "0"}))  # two files, two spellings
    known &= ~_placeholders(text, known, domains, sources)
    if not known.any():
        raise DataError("No domain has labels. At least the source needs them.")
    codes, classes = cells.ranked(text[known])
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DataError(f"Classification takes 2 to {MAX_CLASSES:,} classes, and the labels have {len(classes):,}.")
    values = np.full(len(text), np.nan)
    values[known] = codes
    return Labelling("classification", tuple(classes), values)


def _refuse_stray_words(text: pd.Series, task: str | None) -> None:
    parsed = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if len(text) and (task == "regression" or (task is None and parsed.nunique() > MOST_NUMBERED_CLASSES)):
        word = text[parsed.isna()].iloc[0] if parsed.isna().any() else text.iloc[0]
        raise DataError(f"The label {word!r} is not a number. Correct it, or give --task classification.")


def _codes(distinct: np.ndarray) -> np.ndarray:
    """Those numeric labels that stand for "unknown": codes that lie well outside all the others."""
    coded = np.isin(distinct, list(map(float, NUMERIC_CODES)))
    if coded.all():
        return distinct[:0]
    lowest, highest = distinct[~coded].min(), distinct[~coded].max()
    is_outside = (distinct < 2 * min(lowest, 0)) | (distinct > 2 * max(highest, 0))
    return distinct[coded & is_outside & ((distinct != -1) | (lowest >= 0))]


def _placeholders(text: pd.Series, known: np.ndarray, domains: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Which labels are marks such as `-1`, where they name no class. They name one only if the source has it."""
    doubtful = known & (text.isin(CODES) | text.str.lower().isin(cells.BLANKS)).to_numpy(bool)
    real = known & ~doubtful
    if not doubtful.any() or not real.any():
        return doubtful
    class_counts = text[real].groupby(domains[real]).nunique()
    named = class_counts.index.intersection(sources)
    placeholders = np.zeros(len(text), bool)
    for mark in text[doubtful].unique():
        marked = (text == mark).to_numpy(bool)
        holders = class_counts.index.intersection(np.unique(domains[marked]))
        if len(named):
            is_class = named.isin(holders).any()
        elif mark in NO_FAULT or text[real].nunique() < 2:
            is_class = len(holders) > 0
        else:  # the likely sources are those with the most classes
            is_class = class_counts.index[class_counts == class_counts.max()].isin(holders).all()
        if not is_class:
            placeholders |= marked
        elif mark.lower() not in NO_FAULT:  # a domain that has nothing else is unlabelled
            placeholders |= marked & ~np.isin(domains, holders)
    return placeholders


def interpret_arrays(
    labels: list[np.ndarray | None], counts: list[int], task: str | None, sources: np.ndarray
) -> Labelling:
    """As `interpret`, for one array of labels (or none) per domain, with `counts` windows each."""
    texts, numbers = [], []
    for given, count in zip(labels, counts):
        given = np.full(count, np.nan) if given is None else given
        if given.shape not in ((count,), (count, 1)):
            raise DataError(
                f"There must be one label for each of {count:,} windows, not labels of shape {given.shape}."
            )
        column = pd.Series(given.ravel().astype(str) if given.dtype.kind == "S" else given.ravel()).infer_objects()
        texts.append(cells.names(column))
        if column.dtype.kind in "iuf":
            numbers.append(column.to_numpy(float))
    values = np.concatenate(numbers) if len(numbers) == len(texts) else None
    return interpret(pd.concat(texts, ignore_index=True), values, np.repeat(range(len(counts)), counts), task, sources)
