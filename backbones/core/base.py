"""What every backbone takes and gives."""

from collections.abc import Set
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from seabench.backbones.core.settings import BaseSettings, Registry


class Features(NamedTuple):
    """`n` windows, encoded. Graph backbones fill `sensors` and `edges` when asked to."""

    raw: Tensor
    """(n, width): the global features before their activation."""
    sensors: Tensor | None = None
    """(patches, n, sensors, hidden)"""
    edges: Tensor | None = None
    """(patches, n, sensors, sensors); each row sums to 1."""

    @property
    def pooled(self) -> Tensor:
        """(n, width): the global features, which the head reads."""
        return self.raw.relu()


class Backbone(nn.Module):
    """Maps windows of shape (n, sensors, length) to `Features` with `width` global features."""

    name: ClassVar[str]
    provides: ClassVar[frozenset[str]] = frozenset()
    """Any of `sensors`, `edges` and `batch norm`."""
    batch_norm_by_domain: ClassVar[bool] = False
    """Whether its `DomainBatchNorm` layers see each domain by itself under every method, not only those that ask."""
    Settings: ClassVar[type[BaseSettings]] = BaseSettings
    width: int
    patches: int
    hidden: int
    """The last two only where it provides `sensors`."""

    def __init__(self, sensors: int, length: int, settings: Any) -> None:
        super().__init__()
        self.nodes = sensors
        """The size of the sensor axis in `Features.sensors`."""

    def forward(self, windows: Tensor, wanted: Set[str] = frozenset()) -> Features:
        raise NotImplementedError

    @classmethod
    def check(cls, sensors: int, length: int, settings: Any) -> None:
        """Raise `UsageError` if these settings cannot encode such windows."""

    @classmethod
    def activations(cls, sensors: int, length: int, settings: Any) -> int:
        """Roughly how many numbers training keeps per window. Time and memory estimates rest on it."""
        return length * (sensors + 512)

    @classmethod
    def scores(cls, sensors: int, length: int, settings: Any) -> int:
        """How many more it keeps for pairs of sensors, if a method needs `edges`."""
        return 0


BACKBONES: Registry[type[Backbone]] = Registry("backbone")


def register[B: type[Backbone]](backbone: B) -> B:
    BACKBONES.add(backbone, backbone.name)
    return backbone
