"""Encoders: windows -> `Features`. Subclass `Backbone` and decorate it with `register` to add one."""

from seabench.backbones import adatime_cnn, cnn, gnn_lstm, lstm, resnet18, tcn  # noqa: F401  (registers them)
from seabench.backbones.core.base import BACKBONES, Backbone, Features, register
from seabench.backbones.core.batch_norm import DomainBatchNorm
from seabench.backbones.core.settings import BaseSettings

__all__ = ["BACKBONES", "Backbone", "BaseSettings", "DomainBatchNorm", "Features", "register"]
