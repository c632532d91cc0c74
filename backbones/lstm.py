"""A plain LSTM over time steps, with the sensors as its inputs."""

from collections.abc import Set

from pydantic import Field
from torch import Tensor, nn

from seabench.backbones.core.base import Backbone, Features, register
from seabench.backbones.core.recurrent import Lstm
from seabench.backbones.core.settings import BaseSettings


@register
class PlainLstm(Backbone):
    """One LSTM layer over the time steps, read at the last."""

    name = "lstm"

    class Settings(BaseSettings):
        hidden: int = Field(64, ge=1, le=4096, description="width of the state")
        features: int = Field(32, ge=1, le=4096, description="global features")

    def __init__(self, sensors: int, length: int, settings: Settings) -> None:
        super().__init__(sensors, length, settings)
        self.width = settings.features
        self.lstm = Lstm(sensors, settings.hidden)
        self.project = nn.Linear(settings.hidden, self.width)

    @classmethod
    def activations(cls, sensors: int, length: int, settings: Settings) -> int:
        return length * (sensors + 16 * settings.hidden)

    def forward(self, windows: Tensor, wanted: Set[str] = frozenset()) -> Features:
        return Features(self.project(self.lstm(windows.permute(2, 0, 1))[-1]))
