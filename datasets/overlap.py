"""Which ready-cut windows overlap. Nothing but their values says so.

A passage is a short run of consecutive steps. If two windows overlap, the later one's opening passage also stands
somewhere in the earlier one. So every passage is hashed, and looked up among the windows' openings.
"""

import numpy as np

from seabench.datasets.windows import Windows

_BASE = 0x9E3779B97F4A7C15
_MODULUS = 1 << 64
"""NumPy's unsigned integers wrap around here, so no hash needs reducing."""


def _step_hashes(windows: Windows) -> np.ndarray:
    """(windows, length): one number for all the sensors' values at a step."""
    sensors = windows.signal.shape[1]
    odd_factors = np.random.default_rng(0).integers(1 << 63, size=sensors, dtype=np.uint64) | np.uint64(1)
    of_each_row = np.einsum("ts,s->t", windows.signal.view(np.uint32), odd_factors)
    return of_each_row[windows.starts[:, None] + np.arange(windows.length)]


def _sums_of_runs(values: np.ndarray, span: int) -> np.ndarray:
    """The sum of every `span` consecutive columns."""
    totals = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
    return totals[:, span:] - totals[:, : totals.shape[1] - span]


def _powers(base: int, count: int) -> np.ndarray:
    return np.full(count, base, np.uint64).cumprod()


def _passage_hashes(windows: Windows) -> np.ndarray:
    """(windows, positions): a hash of the passage that starts at each position, or 0 if it is constant."""
    span = min(windows.length, max(4, windows.length // 8))
    steps = _step_hashes(windows)
    # A polynomial hash: weight the steps by rising powers, then divide each sum by the power at which it starts.
    sums = _sums_of_runs(steps * _powers(_BASE, windows.length), span)
    hashes = sums * _powers(pow(_BASE, -1, _MODULUS), sums.shape[1])
    # Two windows of a machine at rest are equal without overlapping.
    varies = _sums_of_runs(steps[:, 1:] != steps[:, :-1], span - 1) > 0
    return np.where(varies, hashes, 0)


def _overlapping_pairs(windows: Windows) -> np.ndarray:
    """(2, pairs): indices of windows. Each is also paired with itself, unless it opens with a constant passage."""
    passages = _passage_hashes(windows)
    openings = passages[:, 0]
    by_opening = np.argsort(openings, kind="stable")
    nearest = by_opening[np.searchsorted(openings[by_opening], passages).clip(max=len(windows) - 1)]
    earlier, positions = np.nonzero((openings[nearest] == passages) & (passages != 0))
    return np.stack([earlier, nearest[earlier, positions]])


class Overlaps:
    """The windows that share an eighth of their length, and at least 4 steps."""

    def __init__(self, windows: Windows) -> None:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        def graph(pairs: np.ndarray) -> csr_array:
            return csr_array((np.ones(pairs.shape[1], bool), pairs), shape=(len(windows), len(windows)))

        pairs = _overlapping_pairs(windows)
        _, first_of_group, group_of = np.unique(windows.groups, return_index=True, return_inverse=True)
        in_one_group = np.stack([np.arange(len(windows)), first_of_group[group_of]])
        self._graph = graph(np.hstack([pairs, pairs[::-1]]))
        self.depth = max(1, round(pairs.shape[1] / len(windows)))
        """How many windows start within a typical one."""
        self.sets = connected_components(graph(np.hstack([pairs, in_one_group])), directed=False)[1]
        """A number for each window, the same for all that a chain of overlaps and groups links."""

    def neighbours(self, indices: np.ndarray) -> np.ndarray:
        """The windows at these indices, and all that overlap them."""
        for _ in range(2):  # the second round takes the windows whose overlap is too short to be seen
            indices = np.union1d(indices, self._graph[indices].indices)
        return indices
