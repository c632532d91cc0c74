"""Holding out about a fifth of some windows, so that the two sides share no time step.

The built-in data sets use `hold_out` and `hold_out_cut`, which look at no label. Users' data, which comes in every
shape, uses `hold_out_by_label`.
"""

from collections.abc import Callable, Iterator

import numpy as np

from seabench.datasets.overlap import Overlaps
from seabench.datasets.profiles import label_bands
from seabench.datasets.windows import Windows

PARTS = 5
"""One part in this many is held out."""
BLOCK_WINDOWS = 10
"""Long recordings are split in blocks of about this many window lengths."""
LEAST_TRAINING = 0.55
"""The share of each class that `hold_out_by_label` always leaves to train."""
AMPLE_TRAINING = 0.7
"""Below this share, it holds out more only for a class that has nothing held out yet."""


def _held_blindly(groups: np.ndarray, starts: np.ndarray, length: int, least_groups: int) -> np.ndarray:
    """Which windows to hold out: whole groups if there are enough, or else blocks of time within each group."""
    _, first, group_of, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    count, spans = len(first), starts[first + sizes - 1] - starts[first] + 1
    too_short_for_blocks = count > 1 and np.median(spans) < 4 * length
    if count >= least_groups or too_short_for_blocks:
        return np.isin(group_of, np.random.default_rng(0).permutation(count)[: max(1, round(count / PARTS))])
    blocks = PARTS * np.maximum(1, spans // (PARTS * BLOCK_WINDOWS * length))
    place_in_group = np.arange(len(groups)) - first[group_of]
    block_of = place_in_group * blocks[group_of] // sizes[group_of]
    # The middle block of every five, so that neither end of a recording is lost to training.
    return block_of % PARTS == PARTS // 2


def _sharing_a_step(windows: Windows, chosen: np.ndarray) -> np.ndarray:
    taken = np.concatenate([[0], windows[chosen].covered().cumsum()])
    return taken[windows.starts + windows.length] > taken[windows.starts]


def hold_out(windows: Windows, least_groups: int = PARTS) -> tuple[Windows, Windows]:
    """(rest, held), for windows in order of group and time, as `cut` gives them."""
    if not len(windows):
        return windows, windows
    held = _held_blindly(windows.groups, windows.starts, windows.length, least_groups)
    return windows[~_sharing_a_step(windows, held)], windows[held]


def hold_out_cut(windows: Windows, least_groups: int = PARTS) -> tuple[Windows, Windows]:
    """(rest, held), for ready-cut windows. Those of one group, and those that overlap, stay on one side."""
    count = len(windows)
    if not count:
        return windows, windows
    overlaps = Overlaps(windows)
    # Lined up by set, the windows are like a recording's: one step apart, and as long as their overlap reaches.
    line_up = np.argsort(overlaps.sets, kind="stable")
    held = np.sort(line_up[_held_blindly(overlaps.sets[line_up], np.arange(count), overlaps.depth, least_groups)])
    return windows[np.setdiff1d(np.arange(count), overlaps.neighbours(held))], windows[held]


def hold_out_by_label(windows: Windows, classification: bool, *, ready_cut: bool = False) -> tuple[Windows, Windows]:
    """(rest, held), with every class on both sides if the data allows, and most of every class in the rest.

    Whole groups are held out where they can be. Blocks of time serve for the classes that this leaves out or, with
    numeric labels, for their whole range if no group can go. Of very few windows, none may be held out.
    Unless they are `ready_cut`, the windows must be in order of group and time.
    """
    labelled = ~np.isnan(windows.labels)
    if not labelled.any():
        return windows, windows[:0]
    groups, neighbours = _ready_cut_layout(windows) if ready_cut else _recorded_layout(windows)
    by_group = np.argsort(groups, kind="stable")
    whole_groups = np.split(by_group, np.flatnonzero(np.diff(groups[by_group])) + 1)
    classes = np.full(len(windows), _UNLABELLED)
    classes[labelled] = label_bands(windows.labels[labelled], classification)

    # A group's numeric labels have a range of their own, so their bands need not all be on both sides.
    choice = _Choice(classes if classification else np.where(labelled, 0, _UNLABELLED))
    choice.take_from(whole_groups, neighbours=lambda unit: unit)
    if not classification and not choice.held.any():
        choice = _Choice(classes)
    reach = len(neighbours(np.array([len(windows) // 2]))) // 2
    for blocks in _ever_smaller_blocks(whole_groups, reach):
        if not choice.unheld_classes().size:
            break
        choice.take_from(blocks, neighbours)
    return windows[choice.training], windows[choice.held]


Neighbours = Callable[[np.ndarray], np.ndarray]
"""From the indices of a block of windows, to those of all that share a step with it."""
_UNLABELLED = -1
_MOST_OFFERS = 20


def _recorded_layout(windows: Windows) -> tuple[np.ndarray, Neighbours]:
    def neighbours(block: np.ndarray) -> np.ndarray:
        earliest, latest = windows.starts[block[0]] - windows.length, windows.starts[block[-1]] + windows.length
        return np.arange(*np.searchsorted(windows.starts, [earliest + 1, latest]))

    return windows.groups, neighbours


def _ready_cut_layout(windows: Windows) -> tuple[np.ndarray, Neighbours]:
    overlaps = Overlaps(windows)
    # Where nothing links any two windows, their order is the only hint of which were recorded together.
    unrelated = overlaps.sets.max() + 1 == len(windows)
    return np.zeros_like(overlaps.sets) if unrelated else overlaps.sets, overlaps.neighbours


def _ever_smaller_blocks(groups: list[np.ndarray], reach: int) -> Iterator[list[np.ndarray]]:
    """The groups, cut into blocks. Each block costs `reach` windows on either side, so large ones come first."""
    sizes = np.array([min(len(group) // PARTS, max(len(group) // 50, PARTS * reach)) for group in groups]).clip(min=1)
    while True:
        yield [
            group[start : start + size] for group, size in zip(groups, sizes) for start in range(0, len(group), size)
        ]
        if sizes.max() == 1:
            return
        sizes = (sizes // 3).clip(min=1)


class _Choice:
    """Windows that are held out unit by unit, for as long as enough of each class still trains."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = classes
        self.held, self.training = np.zeros(len(classes), bool), np.ones(len(classes), bool)
        self.totals = np.bincount(classes[classes != _UNLABELLED])
        self.held_counts, self.training_counts = np.zeros_like(self.totals), self.totals.copy()

    def unheld_classes(self) -> np.ndarray:
        """The classes of which nothing is held out yet, the rarest first."""
        unheld = np.flatnonzero((self.held_counts == 0) & (self.totals > 1))
        return unheld[np.argsort(self.totals[unheld], kind="stable")]

    def take_from(self, units: list[np.ndarray], neighbours: Neighbours) -> None:
        """Hold out a unit for each class that has none, and then more, up to a fifth of these classes."""
        units = [units[index] for index in np.random.default_rng(0).permutation(len(units))]
        unit_of = np.empty(len(self.classes), int)
        unit_of[np.concatenate(units)] = np.repeat(np.arange(len(units)), [len(unit) for unit in units])
        wanted = self.unheld_classes()
        for label in wanted:
            for index in np.unique(unit_of[self.classes == label])[:_MOST_OFFERS]:
                if self.held_counts[label]:
                    break
                self._offer(units[index], neighbours, LEAST_TRAINING)
        for index in np.unique(unit_of[np.isin(self.classes, wanted[self.held_counts[wanted] > 0])]):
            counts = self._count(units[index])
            main = counts.argmax()
            if main in wanted and self.held_counts[main] + counts[main] / 2 <= self.totals[main] / PARTS:
                self._offer(units[index], neighbours, AMPLE_TRAINING)

    def _count(self, indices: np.ndarray) -> np.ndarray:
        classes = self.classes[indices]
        return np.bincount(classes[classes != _UNLABELLED], minlength=len(self.totals))

    def _offer(self, unit: np.ndarray, neighbours: Neighbours, least_share: float) -> None:
        lost = neighbours(unit)
        losses = self._count(lost[self.training[lost]])
        remaining = self.training_counts - losses
        if (remaining >= least_share * self.totals)[losses > 0].all():
            self.held_counts += self._count(unit[~self.held[unit]])
            self.training_counts = remaining
            self.held[unit], self.training[lost] = True, False
