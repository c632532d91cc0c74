"""Which ready-cut windows overlap. Nothing but their values says so.

A passage is a short run of consecutive steps. If two windows overlap, the later one's opening passage also stands
somewhere in the earlier one:

    earlier   a b c d e f g h
    later             e f g h i j k l
                      ^^^^^^^ the later window's opening

So every passage is hashed, and looked up among the windows' openings.
"""

import numpy as np

from seabench.datasets.windows import Windows

SHORTEST_PASSAGE = 4
_NO_HASH = 0


def _odd_factors(count: int, seed: int) -> np.ndarray:
    """For a hash: the sum of some numbers times these. NumPy's unsigned integers wrap around, so it cannot overflow."""
    return np.random.default_rng(seed).integers(1 << 63, size=count, dtype=np.uint64) | np.uint64(1)


def _step_hashes(windows: Windows) -> np.ndarray:
    """(windows, length): one number for all the sensors' values at a step."""
    bits = windows.signal.view(np.uint32)
    of_each_row = np.einsum("ts,s->t", bits, _odd_factors(bits.shape[1], seed=0))
    return of_each_row[windows.starts[:, None] + np.arange(windows.length)]


def _passage_hashes(windows: Windows) -> np.ndarray:
    """(windows, positions): a hash of the passage that starts at each position.

    A constant passage has none, as two windows of a machine at rest are equal without overlapping.
    """
    span = min(windows.length, max(SHORTEST_PASSAGE, windows.length // 8))
    steps = _step_hashes(windows)
    passages = np.lib.stride_tricks.sliding_window_view(steps, span, axis=1)
    # Long passages are hashed from a few of their steps, so that the time does not grow with their length.
    sampled = passages[:, :, :: max(1, span // 16)]
    hashes = np.einsum("wps,s->wp", sampled, _odd_factors(sampled.shape[2], seed=1))
    is_constant = (sampled == sampled[:, :, :1]).all(axis=2)
    return np.where(is_constant, _NO_HASH, hashes)


def _overlapping_pairs(windows: Windows) -> np.ndarray:
    """(2, pairs): the earlier windows and the later ones. Each window whose opening has a hash pairs with itself."""
    passages = _passage_hashes(windows)
    openings, first_to_open_so = np.unique(passages[:, 0], return_index=True)
    nearest = np.searchsorted(openings, passages).clip(max=len(openings) - 1)
    is_an_opening = (openings[nearest] == passages) & (passages != _NO_HASH)
    earlier, positions = np.nonzero(is_an_opening)
    later = first_to_open_so[nearest[earlier, positions]]
    return np.stack([earlier, later])


def _pairs_within_groups(groups: np.ndarray) -> np.ndarray:
    """(2, windows): each window, and the first of its group."""
    _, first_of_group, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return np.stack([np.arange(len(groups)), first_of_group[group_of]])


class Overlaps:
    """The windows that share an eighth of their length, and at least 4 steps."""

    def __init__(self, windows: Windows) -> None:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        def graph(pairs: np.ndarray) -> csr_array:
            """With an edge each way for every pair."""
            edges = np.hstack([pairs, pairs[::-1]])
            return csr_array((np.ones(edges.shape[1], bool), edges), shape=(len(windows), len(windows)))

        pairs = _overlapping_pairs(windows)
        self._overlapping = graph(pairs)
        self.depth = max(1, round(pairs.shape[1] / len(windows)))
        """How many windows start within a typical one."""
        _, self.sets = connected_components(self._overlapping + graph(_pairs_within_groups(windows.groups)))
        """A number for each window, the same for all that a chain of overlaps and groups links."""

    def neighbours(self, indices: np.ndarray) -> np.ndarray:
        """The windows at these indices, and all that overlap them."""
        for _ in range(2):  # the second round takes the windows whose overlap is too short to be seen
            indices = np.union1d(indices, self._overlapping[indices].indices)
        return indices
