"""A window described by statistics that need no training: its levels, course, spectrum and correlations.

They are computed in double precision, so that no rounding, which varies with the batch and the runtime, can change a
tree's path. All transforms are matrix products, which every runtime has.
"""

from itertools import combinations, pairwise

import numpy as np
import torch
from torch import Tensor, nn

FLOOR = 0.02
"""Added to spreads, so that a still sensor's noise does not dominate their logarithms."""
SHORTEST = 4
SEGMENT = 256
"""Longer windows get the mean spectrum of half-overlapping segments (Welch's method)."""
QUANTILES = (0.02, 0.25, 0.5, 0.75, 0.98)
FINE_BANDS = 64
ALL_FINE_BANDS = 1024
"""Shared among the sensors."""
ALL_PAIRS = 9
"""With more sensors than this, each is paired only with the next two, which are often the axes of one device."""
AXES = 3
CHUNK_VALUES = 1 << 18


def _sums(edges: np.ndarray) -> np.ndarray:
    """A matrix whose columns add up the entries between neighbouring `edges`."""
    edges = np.unique(edges.round())
    positions = np.arange(edges[-1] - edges[0]) + edges[0]
    return np.stack([(low <= positions) & (positions < high) for low, high in pairwise(edges)], 1).astype(float)


def _means(length: int, parts: int) -> np.ndarray:
    sums = _sums(np.linspace(0, length, parts + 1))
    return sums / sums.sum(0)


def _fourier(length: int) -> np.ndarray:
    """Tapered cosines, then sines, without the constant. The squared products add up to about the variance."""
    taper = np.hanning(length + 2)[1:-1, None]
    angles = 2 * np.pi / length * np.outer(np.arange(length), np.arange(1, length // 2 + 1))
    return np.hstack([np.cos(angles), np.sin(angles)]) * taper * np.sqrt(2 / length / (taper**2).sum())


def _course(length: int) -> np.ndarray:
    """A fit's coefficients of degrees 1 to 4, the mean of the last fifth, and the last value."""
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), min(4, length - 1))
    ends = [(np.arange(length) >= length - count) / count for count in (max(2, length // 5), 1)]
    return np.column_stack([np.linalg.pinv(polynomials).T[:, 1:], *ends])


def _power(signals: Tensor, fourier: Tensor) -> Tensor:
    squares = (signals @ fourier).square()
    return squares[..., : fourier.shape[1] // 2] + squares[..., fourier.shape[1] // 2 :]


def _rms(signals: Tensor) -> Tensor:
    return signals.square().mean(-1, keepdim=True).sqrt()


def _skew(standardised: Tensor) -> Tensor:
    skew = (standardised * standardised * standardised).mean(-1, keepdim=True)
    return skew / (1 + skew.abs()).sqrt()


def _texture(motion: Tensor) -> list[Tensor]:
    """The spread, roughness, skew and peakedness of signals whose mean is 0."""
    changes = motion[..., 1:] - motion[..., :-1]
    spread, roughness = _rms(motion) + FLOOR, _rms(changes) + FLOOR
    peakedness = (motion / spread).square().square().mean(-1)
    sizes = [spread.log(), roughness.log(), (roughness / spread).log()]
    return [*sizes, _skew(motion / spread), _skew(changes / roughness), (1 + peakedness).log()]


def _shares(power: Tensor) -> Tensor:
    return (power / (power.sum(-1, keepdim=True) + FLOOR**2)).sqrt()


def _log_power(power: Tensor) -> Tensor:
    return (power + FLOOR**2 / power.shape[-1]).log()


class WindowFeatures(nn.Module):
    """Maps windows of (n, sensors, length), scaled to a spread of about 1, to (n, features).

    The first `slow` features are levels and trends. The others describe the motion about them.
    """

    stretch: Tensor
    ranks: Tensor
    course: Tensor
    outline: Tensor
    segments: Tensor
    fourier: Tensor
    octaves: Tensor
    fine_bands: Tensor
    envelope_steps: Tensor
    devices: Tensor
    pairs: Tensor

    def __init__(self, sensors: int, length: int) -> None:
        super().__init__()
        self.chunk = max(1, CHUNK_VALUES // (sensors * length))
        steps = max(length, SHORTEST)
        segment = min(steps, SEGMENT)
        starts = np.linspace(0, steps - segment, -(-2 * steps // segment) - 1).round().astype(int)
        fine_bands = max(2, min(FINE_BANDS, steps // 8, ALL_FINE_BANDS // sensors))
        reach = sensors if sensors <= ALL_PAIRS else 2
        devices = _sums(np.append(np.arange(0, sensors, AXES), sensors))
        self.lags = np.unique(np.geomspace(1, steps // 2, 10).round().astype(int)).tolist()
        constants = {
            "stretch": np.arange(steps) * length // steps,
            "ranks": (np.array(QUANTILES) * (steps - 1)).round().astype(int),
            "course": _course(steps),
            "outline": _means(steps, 10),
            "segments": starts[:, None] + np.arange(segment),
            "fourier": _fourier(segment),
            "octaves": _sums(np.geomspace(1, segment // 2 + 1, 9)),
            "fine_bands": _sums(np.linspace(0, segment // 2, fine_bands + 1)),
            "envelope_steps": _means(steps, segment),
            "devices": (devices / devices.sum(0)).T,
            "pairs": np.array([(a, b) for a, b in combinations(range(sensors), 2) if b - a <= reach], int),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)
        self.slow = sensors * (1 + len(QUANTILES) + self.course.shape[1])

    def forward(self, windows: Tensor) -> Tensor:
        signals = windows.double()
        if len(self.stretch) > signals.shape[-1]:
            signals = signals[..., self.stretch]
        level = signals.mean(-1, keepdim=True)
        motion = signals - level
        quantiles = signals.sort(-1).values[..., self.ranks]
        spread = _rms(motion) + FLOOR
        shape = motion / spread
        parts = [
            *(level, quantiles, signals @ self.course),
            *((quantiles[..., 2:3] - level) / spread, shape @ self.outline),
            *_texture(motion),
            *((shape[..., lag:] * shape[..., :-lag]).mean(-1) for lag in self.lags),
            *self._bands(self._spectrum(motion)),
            *self._couplings(shape),
            *self._undirected(motion),
        ]
        return torch.cat([part.flatten(1) for part in parts], 1)

    def _spectrum(self, motion: Tensor) -> Tensor:
        return _power(motion[..., self.segments], self.fourier).mean(-2)

    def _bands(self, power: Tensor) -> list[Tensor]:
        octaves = power @ self.octaves
        return [_shares(octaves), _log_power(octaves), _log_power(power @ self.fine_bands)]

    def _couplings(self, shape: Tensor) -> list[Tensor]:
        """For pairs of sensors: their correlation, and which of the two leads."""
        if not len(self.pairs):
            return []
        changes = shape[..., 1:] - shape[..., :-1]
        changes = changes / (_rms(changes) + FLOOR)
        first, second = self.pairs[:, 0], self.pairs[:, 1]
        lead = shape[:, first, 1:] * changes[:, second] - shape[:, second, 1:] * changes[:, first]
        return [(shape[:, first] * shape[:, second]).mean(-1), lead.mean(-1) / 2]

    def _undirected(self, motion: Tensor) -> list[Tensor]:
        """What stays the same when a device is turned or mirrored. Every three sensors count as one device's axes.

        The strength of their motion over time shows steps, a bearing's impacts and a gesture's phases.
        """
        energy = self.devices @ motion.square()
        variance = energy.mean(-1, keepdim=True) + FLOOR**2
        mean_strength = energy.sqrt().mean(-1, keepdim=True)
        swing = energy.sqrt() - mean_strength
        echoes = torch.stack([(motion[..., lag:] * motion[..., :-lag]).mean(-1) for lag in self.lags], -1)
        return [
            *(variance.log(), self.devices @ echoes / variance),
            *self._bands(self.devices @ self._spectrum(motion)),
            *_texture(swing),
            _shares(_power(swing @ self.envelope_steps, self.fourier) @ self.octaves),
            swing @ self.outline / (mean_strength + FLOOR),
        ]
