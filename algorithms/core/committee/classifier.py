"""Auto on classes: votes in two scalings, shared among like windows, then balanced if the class shares seem to hold."""

import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core.committee import confidence, scalings, shares
from seabench.algorithms.core.committee.adapted import Adapted, Findings, HeldOut, Parts, Target
from seabench.algorithms.core.committee.confidence import Evidence
from seabench.algorithms.core.committee.members import Members, probe
from seabench.algorithms.core.committee.neighbours import Graph
from seabench.algorithms.core.committee.teaching import Teaching
from seabench.algorithms.core.learners import KernelRidge
from seabench.algorithms.core.losses import TINY

PERSISTENCE = 0.9
SHARP, SOFT = 3.0, 1.5
"""Factors on the votes: for deciding on the class shares, and for the probabilities."""
MANY_LABELS = 10
"""Per class, and 50 at least. So many can score the model, each block by the others."""
TOO_FAR = 0.5
"""An energy distance, even at the predicted class shares. It means signals of another kind."""
EASIER = 0.15
"""A target is not expected to beat the held-out domains' accuracy by more."""
FAR = 2.0
"""A scaling loses its weight where it leaves the target this many times as far from the source as the other does."""


class Classifier(Adapted):
    ceiling: Tensor
    """From the accuracy on the held-out source. A target without many labels is not expected to beat it."""
    surprise: Tensor
    """How much more accurate the model was on held-out domains than it expected to be."""
    voted: Tensor
    """The source's classes that can occur."""
    columns: Tensor
    """(voted, all classes): puts their probabilities in place."""
    power: Tensor

    def __init__(self, sensors: int, length: int, members: Members) -> None:
        super().__init__(sensors, length, members, "ceiling", "surprise", "voted", "columns", "power")

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs.argmax(1) != labels).double() + 0.1  # a few errors more or less say little

    def remember(self, held_out: HeldOut | None) -> None:
        self.ceiling, self.surprise = torch.tensor(1.0), torch.tensor(0.0)
        if held_out is not None:
            accuracy = (held_out.outputs.argmax(1) == held_out.labels).float().mean()
            if self.source_basis() == "domains":
                self.surprise = accuracy - held_out.outputs.softmax(1).amax(1).mean().float()
                self.ceiling = accuracy + EASIER
            else:
                self.ceiling = accuracy

    def forward(self, windows: Tensor) -> Tensor:
        rows = self.scalings(self.committee, windows)
        votes = self.scalings.mix([self._votes(part) for part in rows])
        alone = (SOFT * votes).softmax(1) @ self.columns
        probabilities = self.landmarks(self.landmarks.place(rows[0], votes), alone)
        return (confidence.tempered(probabilities, self.power) + TINY).log()

    def with_certainty(self, windows: Tensor) -> Tensor:
        logits = self(windows)
        return torch.cat([logits, logits.amax(1, keepdim=True).exp()], 1)

    def _votes(self, rows: Tensor) -> Tensor:
        return self.committee(rows)[:, self.voted]

    def adapt(self, target: Target, parts: Parts) -> Findings:
        source_shares = self.committee.shares
        possible = source_shares > 0 if target.possible is None else target.possible
        self.voted = possible[: len(source_shares)].nonzero()[:, 0]
        self.columns = F.one_hot(self.voted, len(possible)).double()
        source_shares = source_shares * possible[: len(source_shares)]
        source_shares = source_shares / source_shares.sum()

        rows = self._scale(target.windows, source_shares, parts.rescale)
        each = [self._votes(part) for part in rows]
        votes = self.scalings.mix(each)
        self.landmarks.fit(rows[0], votes)
        graph, persistence = Graph(self.landmarks.places), PERSISTENCE if parts.smooth else 0.0
        free = graph.smoothed(votes, persistence)
        probabilities = (SOFT * free).softmax(1)
        if parts.balance:
            # If the shares hold, so does the target's own scaling, which assumes them.
            own_votes = graph.smoothed((votes + each[0]) / 2, persistence)
            own_votes = (own_votes + graph.smoothed(self._second_votes(rows[0], own_votes), persistence)) / 2
            forced = shares.balanced(SHARP * own_votes, self._voted_shares())
            belief = shares.belief(graph, own_votes, forced.softmax(1), free)
            probabilities = belief * (SOFT / SHARP * forced).softmax(1) + (1 - belief) * probabilities

        probabilities = probabilities @ self.columns
        found = probabilities.argmax(1).bincount(minlength=len(source_shares)).double() / len(probabilities)
        evidence = Evidence(
            roughness=graph.cut(votes),
            distance=min(float(self.committee.distances(part).mean()) for part in rows),
            is_foreign=min(self.committee.energy_distance(probe(part), found) for part in rows) > TOO_FAR,
        )
        return self._settle(probabilities, graph, evidence, target)

    def _voted_shares(self) -> Tensor:
        return self.committee.shares[self.voted] / self.committee.shares[self.voted].sum()

    def _scale(self, windows: Tensor, class_shares: Tensor, rescale: bool) -> list[Tensor]:
        """Choose the scalings: the target's own, then the source's. Returns the features in each."""
        given = scalings.as_given(self.committee)
        given_rows = given.rows(self.committee, windows)
        if not rescale:
            self.scalings.keep([given], given.gain.new_ones(1))
            return [given_rows]
        matched = scalings.matched(self.committee, windows, class_shares)
        rows = matched.rows(self.committee, windows)
        matched = matched._replace(shift=scalings.centring(self.committee, rows, class_shares))
        both = [rows + matched.shift, given_rows]
        distances = torch.stack([self.committee.distances(part).mean() for part in both]) + 1e-6
        self.scalings.keep([matched, given], 1 / (1 + (distances / distances.min() / FAR) ** 4))
        return both

    def _second_votes(self, rows: Tensor, votes: Tensor) -> Tensor:
        """The votes of a kernel that leans on the features whose class means, by the first `votes`, have not moved."""
        committee, class_shares = self.committee, self._voted_shares()
        guesses = shares.balanced(SHARP * votes, class_shares).softmax(1)
        centroids = guesses.T @ rows / (guesses.sum(0)[:, None] + TINY)
        variance = committee.examples.var(0, correction=0) + 1e-3 * committee.features.weight.square()
        moved = class_shares @ (centroids - committee.centroids[self.voted]).square() / variance
        trust = 1 / (1 + moved / (moved.median() + 1e-9))
        kernel = KernelRidge()
        kernel.fit(committee.examples * trust, committee.example_bands, len(committee.shares))
        return kernel(rows * trust)[:, self.voted]

    def _settle(self, probabilities: Tensor, graph: Graph, evidence: Evidence, target: Target) -> Findings:
        """Learn from the target's labels, store the result and calibrate it."""
        known, classes, basis, taught = target.known, probabilities.shape[1], self.source_basis(), 0.0
        expected = confidence.WITHOUT_LABELS.accuracy(probabilities, evidence) + float(self.surprise) / 2
        expected, scored = min(expected, float(self.ceiling)), probabilities
        if evidence.is_foreign:
            expected, basis = (expected + 1 / classes) / 2, "too far"
        if known.any():
            truth = F.one_hot(target.labels[known].long(), classes).double()
            teaching = Teaching(graph.smoothed(self.landmarks.places, 0.7), probabilities, known, truth)
            occurs = (self.columns.sum(0) + truth.sum(0)) > 0
            probabilities = F.normalize(teaching.scores().clamp(min=0.05).square() * occurs, p=1)
            scored = probabilities.clone() if known.all() else probabilities[~known]
            probabilities[known] = truth
            # Labels say little of the classes that they miss. A label or two mend little; three per class mend most.
            covered = float(truth.any(0)[scored.argmax(1)].double().mean())
            taught = covered * min(1.0, len(truth) / (3 * int(occurs.sum()))) ** 0.5
            if len(truth) >= max(50, MANY_LABELS * classes) and covered > 0.9:
                expected, basis = teaching.unaided_accuracy(), "many labels"
            else:
                with_labels = min(confidence.WITH_LABELS.accuracy(scored, evidence), float(self.ceiling) + 0.02)
                expected += taught * max(0, with_labels - expected)
                basis = "few labels" if taught > 0.5 or basis in ("blocks", "domains") else basis
        self.landmarks.values = probabilities
        expected = min(max(expected, 1 / classes), 0.995)
        self.power = torch.tensor(confidence.power_for(scored, expected), dtype=torch.float64)
        return Findings(expected, basis, float(self.scalings.weights[-1]), taught)
