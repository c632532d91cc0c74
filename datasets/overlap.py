"""Splitting windows that come already cut. They may overlap, and nothing but their values says so."""

import numpy as np

from seabench.datasets.windows import PARTS, Windows, hold_out

_BASE = 0x9E3779B97F4A7C15


def _passages(windows: Windows) -> np.ndarray:
    """(windows, positions): a hash of each run of an eighth of a window's steps, or 0 where the run is constant."""
    length, (_, sensors) = windows.length, windows.signal.shape
    span = min(length, max(4, length // 8))
    factors = np.random.default_rng(0).integers(1 << 63, size=sensors, dtype=np.uint64) | np.uint64(1)
    steps = np.einsum("ts,s->t", windows.signal.view(np.uint32), factors)[windows.starts[:, None] + np.arange(length)]

    def powers(base: int) -> np.ndarray:
        return np.full(length, base, np.uint64).cumprod()

    # A rolling hash, modulo 2**64.
    sums = np.pad((steps * powers(_BASE)).cumsum(1), ((0, 0), (1, 0)))
    hashes = (sums[:, span:] - sums[:, :-span]) * powers(pow(_BASE, -1, 1 << 64))[: length - span + 1]
    changes = np.pad((steps[:, 1:] != steps[:, :-1]).cumsum(1), ((0, 0), (1, 0)))
    return hashes * (changes[:, span - 1 :] > changes[:, : length - span + 1])


def hold_out_cut(windows: Windows, least_groups: int = PARTS) -> tuple[Windows, Windows]:
    """(rest, held). Windows of one group, and windows that overlap by an eighth and 4 steps, stay on one side."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(windows)
    if not count:
        return windows, windows
    passages = _passages(windows)
    order = np.argsort(passages[:, 0], kind="stable")
    openers = order[np.searchsorted(passages[order, 0], passages).clip(max=count - 1)]
    holders, positions = np.nonzero((passages[openers, 0] == passages) & (passages != 0))
    overlapping = np.stack([holders, openers[holders, positions]])
    _, first, member = np.unique(windows.groups, return_index=True, return_inverse=True)
    links = np.hstack([overlapping, [np.arange(count), first[member]]])
    units = connected_components(coo_array((np.ones(links.shape[1]), links), shape=(count, count)), directed=False)[1]

    # One step per window: with few units, `hold_out` then takes blocks of consecutive windows within each.
    depth = max(1, round(len(holders) / count))
    line_up = np.argsort(units, kind="stable")
    stand_ins = Windows(np.empty((count + depth, 0)), np.arange(count), depth, line_up, units[line_up])
    held = np.isin(np.arange(count), hold_out(stand_ins, least_groups)[1].labels)
    touching = held.copy()
    for _ in range(2):  # the second ring takes the windows whose overlap is too short to be seen
        touching[overlapping[:, touching[overlapping].any(0)]] = True
    return windows[~touching], windows[held]
