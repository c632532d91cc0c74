"""Encoders: windows -> `Features`. Subclass `Backbone` and decorate it with `register` to add one."""

from seabench.backbones import convolutional, gnn_lstm, lstm  # noqa: F401  (importing registers them)
from seabench.backbones.base import BACKBONES, Backbone, Features, register
from seabench.backbones.settings import BaseSettings

__all__ = ["BACKBONES", "Backbone", "BaseSettings", "Features", "register"]
