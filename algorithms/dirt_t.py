import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Batch, Part, Probe, Stage, Terms, Update, register
from seabench.algorithms.core.losses import divergence, divergences, entropies
from seabench.algorithms.core.networks import Follower, Predictor, confusion_terms, mlp
from seabench.algorithms.core.settings import BaseSettings, setting, weight
from seabench.backbones import noise

PROBE_NORM = 0.01
REFINING_SHARE = 0.25
TEACHER_COPIES = 5


def with_norm(changes: Tensor, norm: float) -> Tensor:
    """Scale each window's change to the given norm. The first division keeps tiny gradients from underflowing."""
    changes = changes / changes.abs().amax((1, 2), keepdim=True).clamp(min=1e-30)
    return changes * (norm / changes.norm(dim=(1, 2), keepdim=True).clamp(min=1e-6))


@register
class DirtT(Algorithm):
    """Adversarial training with entropy and smoothness penalties (VADA), then refinement on the target alone."""

    name = "DIRT-T"
    paper = "Shu et al., ICLR 2018"
    tasks = ("classification",)
    passes = 3.8

    class Settings(BaseSettings):
        lambda_confusion: float = weight(0.2, search=(0.01, 2))
        lambda_source_smoothness: float = weight(0.8)
        lambda_target: float = weight(0.8, "the target's smoothness", search=(0.01, 2))
        lambda_entropy: float = weight(0.125, "of the target's predictions", search=(0.01, 1))
        lambda_teacher: float = weight(0.8, search=(0.01, 2))
        radius: float = setting(0.063, "root mean square of the adversarial change", ge=0)

    def build(self) -> None:
        self.discriminator = mlp(self.width, 64, 64, 1)
        self.average, self.teacher = Follower(self.student()), Follower(self.student())
        # Stays zero. Its gradient is the direction in which the predictions change most.
        self.nudge = nn.Parameter(torch.zeros(2 * self.problem.batch_size, self.problem.sensors, self.problem.length))

    def student(self) -> Predictor:
        return Predictor(self.encoder, self.head)

    def stages(self) -> list[Stage]:
        betas = (0.5, 0.999)
        vada = Stage(
            [Update(self.losses, probe=Probe(lambda batch: self.sensitivity(batch.windows), [self.nudge]))],
            [Part([self.encoder, self.head, self.discriminator], betas=betas)],
            share=1 - REFINING_SHARE,
            after_step=self.update_average,
        )
        refinement = Stage(
            [Update(self.refine, probe=Probe(lambda batch: self.sensitivity(batch.target), [self.nudge]))],
            [Part([self.encoder, self.head], betas=betas)],
            share=REFINING_SHARE,
            begin=lambda: self.teacher.follow(self.average.network),
            after_step=self.update_teacher,
        )
        return [vada, refinement]

    def update_average(self, batch: Batch) -> None:
        self.average.follow(self.student(), 1 - ((1 + batch.step) / (10 + batch.step)).clamp(max=0.998))

    def update_teacher(self, batch: Batch) -> None:
        self.update_average(batch)
        period = max(1, round(self.problem.steps * REFINING_SHARE / TEACHER_COPIES))
        due = (self.problem.steps - 1 - batch.step) % period == 0
        self.teacher.follow(self.average.network, due.float())

    def finish(self, data: object) -> None:
        self.student().load_state_dict(self.average.network.state_dict())

    def sensitivity(self, windows: Tensor) -> Tensor:
        probe = with_norm(noise.normal(windows.shape, windows), PROBE_NORM) + self.nudge[-len(windows) :]
        with noise.without_dropout():
            with torch.no_grad():
                clean = self(windows)
            return divergence(clean, self(windows + probe))

    def attack(self, windows: Tensor, batch: Batch) -> Tensor:
        return with_norm(batch.probed[0][-len(windows) :], self.settings.radius * windows[0].numel() ** 0.5)

    def roughness(self, windows: Tensor, batch: Batch) -> Tensor:
        """How far the attack moves each window's prediction. Without dropout, the passes differ by the attack alone."""
        with noise.without_dropout():
            with torch.no_grad():
                clean = self(windows)
            return divergences(clean, self(windows + self.attack(windows, batch)))

    def losses(self, batch: Batch) -> Terms:
        source_roughness, target_roughness = self.roughness(batch.windows, batch).chunk(2)
        features = self.embed(batch.windows)
        source, target = self.head(features).chunk(2)
        return {
            "task": self.task_loss(source, batch.labels),
            **confusion_terms(self.discriminator, features),
            "source_smoothness": source_roughness.mean(),
            "target": target_roughness.mean(),
            "entropy": entropies(target).mean(),
        }

    def refine(self, batch: Batch) -> Terms:
        target = self(batch.target)
        return {
            "target": self.roughness(batch.target, batch).mean(),
            "entropy": entropies(target).mean(),
            "teacher": divergence(self.teacher(batch.target)[1], target),
        }
