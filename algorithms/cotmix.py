import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import entropies, unit
from seabench.algorithms.core.settings import BaseSettings, setting, weight

TEMPERATURE = 0.2
REACH = 7


def mix(windows: Tensor, share: Tensor | float) -> Tensor:
    """Each window, mixed with the circular moving average (offsets -7 to 6) of its partner in the other domain."""
    length = windows.shape[-1]
    wrapped = torch.arange(-REACH, length + REACH - 1, device=windows.device) % length
    partners = windows.roll(len(windows) // 2, 0).index_select(-1, wrapped)
    return share * windows + (1 - share) * F.avg_pool1d(partners, 2 * REACH, stride=1)


def group_contrast(rows: Tensor, groups: Tensor) -> Tensor:
    """Each row should be closest to the other rows of its group. `rows` holds two views of each of `groups`."""
    groups = groups.repeat(2)
    itself = torch.eye(len(rows), dtype=torch.bool, device=rows.device)
    logs = (rows @ rows.T / TEMPERATURE).masked_fill(itself, -1e30).log_softmax(1)
    positive = (groups[:, None] == groups) & ~itself
    return -((logs * positive).sum(1) / positive.sum(1)).mean()


@register
class CotMix(Algorithm):
    """Contrasts each window with a copy that is mixed with the other domain."""

    name = "CoTMix"
    paper = "Eldele et al., IEEE TAI 2023"
    tasks = ("classification",)
    passes = 2.1
    as_buffers = ("own_share",)
    own_share: Tensor

    class Settings(BaseSettings):
        lambda_task: float = setting(0.78, gt=0)
        lambda_supervised: float = weight(0.1)
        lambda_unsupervised: float = weight(0.1)
        lambda_entropy: float = weight(0.05)
        own_share: float = setting(0.9, "a window's share of its mix", search=(0.5, 0.99), ge=0, le=1)

    def losses(self, batch: Batch) -> Terms:
        source, target = self(batch.windows).chunk(2)
        mixed_source, mixed_target = self(mix(batch.windows, self.own_share)).chunk(2)
        each_alone = torch.arange(len(target), device=target.device)
        return {
            "task": self.task_loss(source, batch.labels),
            "supervised": TEMPERATURE * group_contrast(torch.cat([source, mixed_source]), batch.labels),
            "unsupervised": group_contrast(unit(torch.cat([target, mixed_target])), each_alone),
            "entropy": entropies(target).mean(),
        }
