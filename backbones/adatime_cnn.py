"""The CNN of AdaTime (Ragab et al., ACM TKDD 2023)."""

from collections.abc import Set
from typing import Any

from pydantic import Field
from torch import Tensor, nn

from seabench.backbones.core.base import Backbone, Features, register
from seabench.backbones.core.batch_norm import DomainBatchNorm
from seabench.backbones.core.layers import Convolution, PairMaximum, Relu, time_first, time_last
from seabench.backbones.core.settings import BaseSettings
from seabench.backbones.noise import Dropout
from seabench.backbones.runtime.compiling import compilable_on_a_cpu

LATER_KERNEL = 8
CHANNEL_GROUPS = 4
"""The network mixes the sensors at once. For SASA and SLARDA, groups of its last channels stand in for them."""


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        Convolution(inputs, outputs, kernel, (kernel // 2, kernel // 2), stride),
        DomainBatchNorm(outputs),
        PairMaximum(padding=1),
        Relu(),  # after the pooling, it gives the same for half the work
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
        self.body = nn.ModuleList(
            [
                _block(sensors, settings.channels, settings.kernel, settings.kernel_stride),
                Dropout(settings.first_dropout),
                _block(settings.channels, 2 * settings.channels, LATER_KERNEL),
                _block(2 * settings.channels, self.width, LATER_KERNEL),
            ]
        )
        after_first = _length_after_block(length, settings.kernel, settings.kernel_stride)
        self.dropped_shape = settings.channels, after_first
        self.patches = _length_after_block(_length_after_block(after_first, LATER_KERNEL), LATER_KERNEL)
        self.nodes, self.hidden = CHANNEL_GROUPS, self.width // CHANNEL_GROUPS

    @classmethod
    def activations(cls, sensors: int, length: int, settings: Settings) -> int:
        return length * 2 * sensors + length // settings.kernel_stride * (
            16 * settings.channels + 2 * settings.features
        )

    def forward(self, windows: Tensor, wanted: Set[str] = frozenset()) -> Features:
        dropout: Any = self.body[1]
        kept = dropout.mask((windows.shape[0], *self.dropped_shape), windows)
        sequence = self._encode(windows, None if kept is None else time_last(time_first(kept).contiguous()))
        groups = sequence.permute(2, 0, 1).unflatten(2, (self.nodes, self.hidden)) if "sensors" in wanted else None
        return Features(sequence.mean(-1), groups)

    @compilable_on_a_cpu
    def _encode(self, windows: Tensor, kept: Tensor | None) -> Tensor:
        first, _, second, third = self.body
        values = first(windows)
        return third(second(values if kept is None else values * kept))
