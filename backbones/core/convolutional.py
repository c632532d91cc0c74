"""What the convolutional backbones share. Each ends in a mean over time and a linear map to the global features."""

from collections.abc import Set

from pydantic import Field
from torch import Tensor, nn

from seabench.backbones.core.base import Backbone, Features
from seabench.backbones.core.batch_norm import DomainBatchNorm
from seabench.backbones.core.layers import Convolution, Relu
from seabench.backbones.core.settings import BaseSettings
from seabench.backbones.noise import Dropout
from seabench.backbones.runtime.compiling import compilable_on_a_cpu, relu


def normalised(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Convolution and BatchNorm. All padding is on the left, so no output depends on a later step."""
    return nn.Sequential(
        nn.Identity(),  # model files name the two layers by the places 1 and 2
        Convolution(inputs, outputs, kernel, ((kernel - 1) * dilation, 0), stride, dilation),
        DomainBatchNorm(outputs),
    )


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            normalised(inputs, outputs, kernel, stride, dilation),
            Relu(),
            normalised(outputs, outputs, kernel, dilation=dilation),
        )
        self.shortcut = nn.Identity() if (inputs, stride) == (outputs, 1) else normalised(inputs, outputs, 1, stride)

    def forward(self, values: Tensor) -> Tensor:
        return relu(self.body(values) + self.shortcut(values))


class Convolutional(Backbone):
    provides = frozenset({"batch norm"})

    class Settings(BaseSettings):
        channels: int = Field(32, ge=1, le=1024, description="channels of the first layer")
        kernel: int = Field(5, ge=1, le=255, description="kernel size (of the first layer, in resnet18)")
        features: int = Field(64, ge=1, le=4096, description="global features")
        dropout: float = Field(0.1, ge=0, lt=1, description="dropout before the global features")

    def __init__(self, sensors: int, length: int, settings: Settings) -> None:
        super().__init__(sensors, length, settings)
        layers, channels = self.layers(sensors, settings.channels, settings.kernel)
        self.width = settings.features
        self.body = nn.Sequential(*layers)
        self.project = nn.Sequential(Dropout(settings.dropout), nn.Linear(channels, self.width))

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        """The layers, and how many channels the last one gives."""
        raise NotImplementedError

    @classmethod
    def activations(cls, sensors: int, length: int, settings: Settings) -> int:
        return length * (2 * sensors + 24 * settings.channels)

    def forward(self, windows: Tensor, wanted: Set[str] = frozenset()) -> Features:
        return Features(self.project(self._encode(windows)))

    @compilable_on_a_cpu
    def _encode(self, windows: Tensor) -> Tensor:
        return self.body(windows).mean(-1)
