"""The two bounds, which adapt nothing."""

from typing import ClassVar

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register


@register
class Source(Algorithm):
    """Trains on the source alone: the lower bound."""

    name = "Source"
    aliases: ClassVar[tuple[str, ...]] = ("source-only", "no-adapt")
    uses_target = False
    passes = 0.5

    def losses(self, batch: Batch) -> Terms:
        return {"task": self.task_loss(self(batch.source), batch.labels)}


@register
class Target(Source):
    """Trains on the target's own labels: an upper bound, not an adaptation method."""

    name = "Target"
    aliases = ("target-only",)
    trains_on_target = True
