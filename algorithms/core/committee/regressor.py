"""Auto on values: the scalings under which the target lies nearest to the source, and an interval around each."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor

from seabench.algorithms.core.committee import scalings
from seabench.algorithms.core.committee.adapted import (
    Adapted,
    Findings,
    HeldOut,
    Parts,
    Target,
    held_out_errors,
    learned_residuals,
)
from seabench.algorithms.core.committee.members import Members, noise, probe
from seabench.algorithms.core.losses import squared_distances
from seabench.algorithms.core.shallow import band_means, bands_of

RANGES = ((0, 1), (0.3, 1), (0.5, 1), (0, 0.6))
"""Guesses at the target's labels, as quantiles of the source's: all of them, or those of a young or an old fleet."""
NARROW_RANGES = ((0.7, 1), (0.8, 1), (0, 0.4), (0, 0.2))
"""More guesses, for the source's scaling alone: a fitted one could squeeze any target into these."""
SAME_NOISE = 0.05
"""Sensors whose noise differs by less than this share, in the median, are probably of the same kind."""
HANDICAPS = {"same noise": (10, 100), "other noise": (3, 3)}
"""A scaling that is fitted to the target must bring it this many times nearer to count as much as the source's
scaling does: one that moves only the offsets, and one that moves the gains too."""
MOST_SCALINGS = 4
STRANGENESS, RESCALING = 0.03, 0.1
"""Shares of the labels' variance that are added to the expected squared error: for a window's distance from the
source, and for a scaling that rests on a guess."""
TOO_FAR = 2.5
"""An energy distance. It means other sensors or another process, whose labels may have any level."""
MANY_LABELS = 100
INTERVAL = 1.645
"""Half the width of a 90% interval, in expected errors."""


class Regressor(Adapted):
    levels: Tensor
    errors: Tensor
    """The mean squared error on the held-out source, at these levels of prediction."""
    variance: Tensor
    """Of the source's labels."""
    usual_distance: Tensor
    as_given: Tensor
    correction: Tensor
    """What the target's labels add to a prediction far from all landmarks."""
    widening: Tensor
    """What they say that the expected squared errors must be multiplied by."""

    def __init__(self, sensors: int, length: int, members: Members) -> None:
        buffers = ("levels", "errors", "variance", "usual_distance", "as_given", "correction", "widening")
        super().__init__(sensors, length, members, *buffers)

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs[:, 0] - labels).square() + 1e-6

    def remember(self, held_out: HeldOut | None) -> None:
        if held_out is None:  # as for labels that are spread evenly, and cannot be predicted
            self.levels, self.errors = torch.tensor([0.5]).double(), torch.tensor([1 / 12]).double()
            self.variance, self.usual_distance = self.errors[0].clone(), torch.tensor(1.0).double()
            return
        predicted = held_out.outputs[:, 0]
        bands = bands_of(predicted)
        both = torch.stack([predicted, (predicted - held_out.labels).square()], 1)
        self.levels, self.errors = band_means(both, bands, int(bands.max()) + 1).T.clone()
        self.variance, self.usual_distance = held_out.labels.double().var(), held_out.distances.mean() + 1e-6

    def forward(self, windows: Tensor) -> Tensor:
        return self._values(self.scalings(self.committee, windows))

    def with_certainty(self, windows: Tensor) -> Tensor:
        rows = self.scalings(self.committee, windows)
        return torch.cat([self._values(rows), INTERVAL * (self.widening * self._doubts(rows)).sqrt()], 1)

    def _values(self, rows: list[Tensor]) -> Tensor:
        values = self.scalings.mix([self.committee(part) for part in rows])
        return values + self.landmarks(self.landmarks.place(rows[0], values), self.correction)

    def _doubts(self, rows: list[Tensor]) -> Tensor:
        """The source's error at such a prediction, the members' disagreement, and what the source cannot show."""
        opinions = [self.committee.opinions(part) for part in rows]
        values = self.scalings.mix([self.committee.weighed(part) for part in opinions])
        disagreement = self.scalings.mix([self.committee.weighed((part - values).square()) for part in opinions])
        nearness = (-(values - self.levels).square() / (0.1 * self.variance + 1e-9)).softmax(1)
        distance = self.scalings.mix([self.committee.distances(part)[:, None] for part in rows])
        strangeness = (distance / self.usual_distance).clamp(min=1).log()
        unknown = self.variance * (STRANGENESS * strangeness + RESCALING * (1 - self.as_given))
        return nearness @ self.errors[:, None] + disagreement + unknown

    def adapt(self, target: Target, parts: Parts) -> Findings:
        rows, distance = self._scale(target.windows, parts.rescale)
        values, doubts = self.scalings.mix([self.committee(part) for part in rows]), self._doubts(rows)
        self.landmarks.fit(rows[0], values)
        self.landmarks.values = torch.zeros_like(values)
        self.correction, self.widening = values.new_zeros(1), values.new_ones(())
        basis = "too far" if distance > TOO_FAR else self.source_basis()
        if count := int(target.known.sum()):
            self._learn(values, doubts, target)
            basis = "many labels" if count >= MANY_LABELS else "few labels" if count >= 5 else basis
        return Findings(float((self.widening * doubts).mean().sqrt()), basis, float(self.as_given))

    def _guesses(self, ranges: Sequence[tuple[float, float]]) -> list[Tensor]:
        """The bands' shares in a target whose labels lie in each of these `ranges`."""
        shares = self.committee.shares
        middles = shares.cumsum(0) - shares / 2
        kept = (shares * ((low <= middles) & (middles <= high)) for low, high in ranges)
        return [part / part.sum() for part in kept if part.any()]

    def _scale(self, windows: Tensor, rescale: bool) -> tuple[list[Tensor], float]:
        """Choose the scalings. Returns the features in each, and the target's distance in the source's scaling."""
        committee, some = self.committee, probe(windows)
        candidates = [scalings.as_given(committee)]
        rows = candidates[0].rows(committee, some)
        distances = [min(committee.energy_distance(rows, shares) for shares in self._guesses(RANGES + NARROW_RANGES))]
        if rescale:
            same_noise = ((noise(windows) + 1e-4) / (committee.noise + 1e-4)).log().abs().median() < SAME_NOISE
            handicaps = HANDICAPS["same noise" if same_noise else "other noise"]
            for shares, (gains, handicap) in product(self._guesses(RANGES), zip((False, True), handicaps)):
                candidates.append(scalings.matched(committee, windows, shares, gains))
                distances.append(handicap * committee.energy_distance(candidates[-1].rows(committee, some), shares))
        weights = torch.tensor(distances, dtype=torch.float64) ** -2
        kept = [int(i) for i in weights.argsort(descending=True)[:MOST_SCALINGS] if weights[i] > 0.1 * weights.max()]
        self.scalings.keep([candidates[index] for index in kept], weights[kept])
        self.as_given = self.scalings.weights[torch.tensor(kept) == 0].sum()
        return [candidates[index].rows(committee, windows) for index in kept], distances[0]

    def _learn(self, values: Tensor, doubts: Tensor, target: Target) -> None:
        """Explain the labelled windows' errors by a line through the predictions, and by what is local."""
        known = target.known
        residuals = target.labels[known, None] - values[known]
        standardised = (values - values.mean()) / (values.std(correction=0) + 1e-6)
        line = 1 + 0.5 * standardised @ standardised.T
        local = (-squared_distances(self.landmarks.places, self.landmarks.places)).exp()
        some = known.nonzero()[:: max(1, len(residuals) // 200), 0]
        errors = target.labels[some, None] - values[some]

        def unlikeliness(sizes: tuple[float, float]) -> float:
            kernel = sizes[0] * line[some][:, some] + sizes[1] * local[some][:, some] + torch.eye(len(some))
            scale = (errors * torch.linalg.solve(kernel, errors)).mean() + 1e-12
            return float(len(some) * scale.log() + kernel.logdet())

        sizes = min(product((0.1, 1, 10, 100, 1000), (0.3, 1, 3, 10)), key=unlikeliness) if len(some) >= 5 else (0.3, 1)
        kernel = sizes[0] * line + sizes[1] * local
        self.landmarks.values = learned_residuals(kernel, known, residuals, 1.0)
        self.correction = self.landmarks.values.mean(0)
        left = held_out_errors(kernel, known, residuals, 1.0, 20).square().sum()
        # The source's own estimate counts as three labels more.
        self.widening = (left + 3 * doubts.mean()) / ((len(residuals) + 3) * doubts.mean() + 1e-12)
