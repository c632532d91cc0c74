from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from seabench.algorithms.core.base import Algorithm, Stage, TrainingData, register
from seabench.algorithms.core.committee.adapted import Adapted, Findings, Parts, Target
from seabench.algorithms.core.committee.classifier import Classifier
from seabench.algorithms.core.committee.regressor import Regressor
from seabench.algorithms.core.committee.rehearsal import rehearse
from seabench.algorithms.core.shallow import Labelled, gathered, sample_size, source_sample
from seabench.algorithms.kernel import Kernel
from seabench.algorithms.trees import Trees

MEMBERS = {"kernel": (Kernel.learner, 0.4), "trees": (Trees.learner, 0.6)}
LANDMARKS = 2000


def quick_outputs(sample: Labelled, target: Tensor) -> Tensor:
    """For the `target`'s windows, from a small form of Auto: it learns from a `sample` alone, and holds nothing out."""
    regression, (_, sensors, length) = sample.labels.is_floating_point(), target.shape
    model = (Regressor if regression else Classifier)(sensors, length, MEMBERS)
    model.fit_unrehearsed(sample, 1 if regression else int(sample.labels.max()) + 1)
    model.adapt(Target.unlabelled(target), Parts())
    return torch.cat([model(part) for part in target.split(model.committee.features.statistics.chunk)])


@register
class Auto(Algorithm):
    """Kernel and Trees in several scalings, fitted to the target's structure. It is what `seabench adapt` trains."""

    name = "Auto"
    paper = "seabench's own"
    has_network = False
    passes = 1.8
    cpu_only = True
    Settings = Parts

    def build(self) -> None:
        self.head: Adapted = self._unfitted()
        self.landmark_windows = torch.empty(0, dtype=torch.long)

    def _unfitted(self) -> Adapted:
        members = {name: member for name, member in MEMBERS.items() if getattr(self.settings, f"with_{name}")}
        return (Classifier if self.problem.classes else Regressor)(self.problem.sensors, self.problem.length, members)

    def stages(self) -> list[Stage]:
        return []

    def embed(self, windows: Tensor) -> Tensor:
        return self.head.committee.features(windows).to(windows.dtype)

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(windows).to(windows.dtype)

    def with_certainty(self, windows: Tensor) -> Tensor:
        """The outputs and one more column: the confidence, or half the width of a 90% interval."""
        return self.head.with_certainty(windows).to(windows.dtype)

    def finish(self, data: TrainingData) -> None:
        domains = torch.zeros(len(data.labels), dtype=torch.long) if data.domains is None else data.domains
        sample, chosen = source_sample(data, sample_size(self.problem))
        held_out, rehearsed_on = rehearse(self._unfitted, sample, domains[chosen], self.outputs, self.settings)

        model = self._unfitted()
        model.committee.fit(sample, data.source(), data.labels, self.outputs)
        model.rehearsed_on = torch.tensor(rehearsed_on)
        model.remember(held_out)
        if held_out is not None:
            losses = [model.losses(opinion, held_out.labels).mean() for opinion in held_out.opinions.unbind(1)]
            model.committee.weigh(model.committee.weights / torch.stack(losses))
        self.head = model
        self.adapt(data.target)

    def adapt(
        self, target: Callable[[], Iterator[Tensor]], labels: Tensor | None = None, possible: Tensor | None = None
    ) -> Findings:
        """Fit the trained model to a target, in place of the last one. The source's data is not needed."""
        if labels is None:
            labels = torch.full((sum(map(len, target())),), torch.nan)
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            most = min(LANDMARKS, sample_size(self.problem))
            priority = torch.rand(len(labels))
            labelled = (~labels.isnan()).nonzero()[:, 0]
            priority[labelled[priority[labelled].argsort()[: most // 2]]] += 1
            self.landmark_windows = priority.topk(min(most, len(labels))).indices.sort().values
            chosen = self.landmark_windows
            return self.head.adapt(Target(gathered(target(), chosen), labels[chosen].double(), possible), self.settings)

    def worth_labelling(self, count: int, labels: Tensor) -> Tensor:
        """The numbers of the windows whose labels would help most, best first. `labels` are those given to `adapt`."""
        return self.landmark_windows[self.head.landmarks.most_telling(count, ~labels[self.landmark_windows].isnan())]
