"""The CNN of AdaTime (Ragab et al., ACM TKDD 2023)."""

from collections.abc import Set

from pydantic import Field
from torch import Tensor, nn

from seabench.backbones.core.base import Backbone, Features, register
from seabench.backbones.core.batch_norm import DomainBatchNorm
from seabench.backbones.core.settings import BaseSettings
from seabench.backbones.noise import Dropout

LATER_KERNEL = 8
CHANNEL_GROUPS = 4
"""The network mixes the sensors at once. For SASA and SLARDA, groups of its last channels stand in for them."""


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        DomainBatchNorm(outputs),
        nn.ReLU(),
        nn.MaxPool1d(2, padding=1),
    )


def _length_after_block(length: int, kernel: int, stride: int = 1) -> int:
    convolved = (length + 2 * (kernel // 2) - kernel) // stride + 1
    return convolved // 2 + 1


@register
class AdaTimeCnn(Backbone):
    """AdaTime's three blocks of convolution, BatchNorm, ReLU and max pooling, and a mean over time."""

    name = "adatime-cnn"
    provides = frozenset({"batch norm", "sensors"})
    batch_norm_by_domain = True  # AdaTime passes each domain by itself, whatever the method

    class Settings(BaseSettings):
        channels: int = Field(64, ge=1, le=1024, description="of the first block; the second has twice as many")
        kernel: int = Field(5, ge=1, le=255, description="of the first block")
        kernel_stride: int = Field(1, ge=1, le=255, description="of the first block")
        features: int = Field(128, ge=1, le=4096, multiple_of=CHANNEL_GROUPS, description="the third block's channels")
        first_dropout: float = Field(0.5, ge=0, lt=1, description="after the first block")

    def __init__(self, sensors: int, length: int, settings: Settings) -> None:
        super().__init__(sensors, length, settings)
        self.width = settings.features
        self.body = nn.Sequential(
            _block(sensors, settings.channels, settings.kernel, settings.kernel_stride),
            Dropout(settings.first_dropout),
            _block(settings.channels, 2 * settings.channels, LATER_KERNEL),
            _block(2 * settings.channels, self.width, LATER_KERNEL),
        )
        after_first = _length_after_block(length, settings.kernel, settings.kernel_stride)
        self.patches = _length_after_block(_length_after_block(after_first, LATER_KERNEL), LATER_KERNEL)
        self.nodes, self.hidden = CHANNEL_GROUPS, self.width // CHANNEL_GROUPS

    @classmethod
    def activations(cls, sensors: int, length: int, settings: Settings) -> int:
        return length * 2 * sensors + length // settings.kernel_stride * (
            16 * settings.channels + 2 * settings.features
        )

    def forward(self, windows: Tensor, wanted: Set[str] = frozenset()) -> Features:
        sequence = self.body(windows)
        groups = sequence.permute(2, 0, 1).unflatten(2, (self.nodes, self.hidden)) if "sensors" in wanted else None
        return Features(sequence.mean(-1), groups)
