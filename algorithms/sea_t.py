import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core import transfer
from seabench.algorithms.core.base import Batch, Part, Stage, Terms, TrainingData, Update, register
from seabench.algorithms.core.boosted import BoostedTrees, BoostingSettings, window_features
from seabench.algorithms.core.losses import one_hot, squared_distances
from seabench.algorithms.core.networks import Follower, Predictor
from seabench.algorithms.core.settings import setting, weight
from seabench.algorithms.sea import SeaPlusPlus
from seabench.backbones import noise

CLUSTERS_PER_CLASS = 6
VOTE_DECAY = 0.95
SINKHORN_ITERATIONS = 20


def perturbed(windows: Tensor, strength: float) -> Tensor:
    """Each window rotated in time, with a random gain and offset per sensor: what differs between wearers."""
    n, sensors, length = windows.shape
    shifts = (noise.uniform((n, 1, 1), windows) * length).long()
    time = (torch.arange(length, device=windows.device) + shifts) % length
    gains, offsets = strength * noise.normal((2, n, sensors, 1), windows)
    return windows.gather(2, time.expand_as(windows)) * (gains / 2).exp() + offsets


@register
class SeaT(SeaPlusPlus):
    """SEA++ on the sensors that transfer, with averaged weights, and with self-training or boosted trees."""

    name = "SEA-T"
    paper = "seabench's own"
    needs = frozenset()
    can_use = SeaPlusPlus.needs
    passes = 1.5
    kept: Tensor
    centres: Tensor
    sizes: Tensor
    shares: Tensor
    linear_votes: Tensor
    auto_votes: Tensor
    votes: Tensor

    class Settings(SeaPlusPlus.Settings):
        lambda_exo: float = weight(0.1, "as in SEA++", regression=0.003)
        lambda_sca: float = weight(0.1, "as in SEA++", regression=0.003)
        lambda_sfa: float = weight(0.03, "as in SEA++", regression=0.001)
        lambda_clusters: float = weight(1.0, "self-training; classification only", regression=0.0)
        tolerance: float = setting(2.0, "drop sensors whose correlations differ by more", regression=0.25, ge=0)
        perturbation: float = setting(0.3, "of the training windows; 0 also stops their rotation", regression=0.0, ge=0)
        linear_vote: bool = setting(True, "a linear model votes on the clusters too")
        auto_vote: bool = setting(True, "a small form of Auto votes on them too, and counts twice")
        balance: bool = setting(True, "scale the votes to the target's class shares")
        same_shares: bool = setting(False, "assume that those are the source's, rather than estimate them")
        averaging: float = setting(0.1, "about this share of the last steps is averaged", ge=0, le=1)
        boosting: float = setting(0.0, "boosted trees' share of the prediction", regression=0.5, ge=0, le=1)

    def build(self) -> None:
        clusters = CLUSTERS_PER_CLASS * self.outputs
        self.self_trains = bool(self.problem.classes and self.settings.lambda_clusters)
        self.average = Follower(Predictor(self.encoder, self.head))
        self.trees = BoostedTrees() if self.settings.boosting else None
        self.register_buffer("kept", torch.ones(self.problem.sensors, 1))
        self.register_buffer("centres", torch.zeros(clusters, 4 * self.problem.sensors))
        self.register_buffer("sizes", torch.ones(clusters) / clusters)
        self.register_buffer("shares", torch.ones(self.outputs) / self.outputs)
        self.register_buffer("linear_votes", torch.ones(clusters, self.outputs))
        self.register_buffer("auto_votes", torch.ones(clusters, self.outputs), persistent=False)
        self.register_buffer("votes", torch.ones(clusters, self.outputs))

    def prepare(self, data: TrainingData) -> None:
        if self.settings.tolerance < 2:  # correlations cannot differ by more
            both = transfer.correlations(data.source()), transfer.correlations(data.target())
            self.kept[:, 0] = transfer.transferable(*both, self.settings.tolerance)
        if self.self_trains:
            self.prepare_clusters(data)

    def prepare_clusters(self, data: TrainingData) -> None:
        """Cluster the target, and let the two models that need no network vote on each cluster."""
        source, target = (torch.cat([self.described(w) for w in side()]) for side in (data.source, data.target))
        self.centres.copy_(transfer.cluster_centres(target, len(self.centres)))
        members = self.membership(target)
        self.sizes.copy_(members.mean(0))
        if self.settings.linear_vote:
            self.linear_votes.copy_(transfer.by_cluster(members, transfer.linear_guesses(source, data.labels, target)))
        labels, estimates_shares = data.labels, self.settings.balance and not self.settings.same_shares
        if self.settings.auto_vote or estimates_shares:
            chosen, guesses = transfer.auto_guesses(data, self.problem)
            if self.settings.auto_vote:
                self.auto_votes.copy_(transfer.by_cluster(members[chosen], guesses.to(members)))
            if estimates_shares:
                labels = guesses.argmax(1)
        self.shares.copy_(labels.bincount(minlength=self.outputs) / len(labels))

    def kept_sensors(self, windows: Tensor) -> Tensor:
        """The others read 0."""
        return windows * self.kept

    def described(self, windows: Tensor) -> Tensor:
        return transfer.describe(self.kept_sensors(windows))

    def membership(self, rows: Tensor) -> Tensor:
        return one_hot(squared_distances(rows, self.centres).argmin(1), len(self.centres)).to(rows.dtype)

    def embed(self, windows: Tensor) -> Tensor:
        return super().embed(self.kept_sensors(windows))

    def stages(self) -> list[Stage]:
        def update_average(batch: Batch) -> None:
            self.average.follow(Predictor(self.encoder, self.head), 1 / (1 + self.settings.averaging * batch.step))

        return [Stage([Update(self.losses)], [Part([self])], after_step=update_average)]

    def finish(self, data: TrainingData) -> None:
        Predictor(self.encoder, self.head).load_state_dict(self.average.network.state_dict())
        if self.trees is not None:
            chunks = map(self.kept_sensors, data.source())
            self.trees.fit(chunks, data.labels, self.outputs, BoostingSettings())

    def forward(self, windows: Tensor) -> Tensor:
        outputs = super().forward(windows)
        if self.trees is None or not self.trees.is_fitted:
            return outputs
        return outputs.lerp(self.trees(window_features(self.kept_sensors(windows))), self.settings.boosting)

    @torch.no_grad()
    def soft_labels(self, target: Tensor, logits: Tensor) -> Tensor:
        """A window's label is its cluster's: the network's recent votes times the other models', sharpened."""
        members = self.membership(self.described(target))
        self.votes.copy_(VOTE_DECAY * self.votes + members.T @ logits.softmax(1) + 1e-6)
        others = self.linear_votes * self.auto_votes**2
        votes = ((self.votes / self.votes.sum(1, keepdim=True) + 1e-3) * (others + 1e-3)) ** 2
        return members @ transfer.balanced(votes, self.sizes, self.shares, SINKHORN_ITERATIONS * self.settings.balance)

    def losses(self, batch: Batch) -> Terms:
        windows = perturbed(batch.windows, self.settings.perturbation) if self.settings.perturbation else batch.windows
        features, terms = self.align(self.kept_sensors(windows), batch)
        if self.self_trains:
            logits = self.head(features.pooled.chunk(2)[1])
            onset = (4 * batch.progress - 1).clamp(0, 1)  # the network votes for a while before it is taught
            terms["clusters"] = onset * F.cross_entropy(logits, self.soft_labels(batch.target, logits))
        return terms
