"""State that is fitted in one go, and whose size follows from the data."""

from typing import Any

import torch
from torch import nn


class Fitted(nn.Module):
    """A module whose buffers start empty, and take the size of whatever is assigned to them or loaded from a file."""

    def __init__(self, *buffers: str) -> None:
        super().__init__()
        for name in buffers:
            self.register_buffer(name, torch.empty(0))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        for name, _ in list(self.named_buffers(recurse=False)):
            if prefix + name in state_dict:
                setattr(self, name, torch.empty_like(state_dict[prefix + name]))
        super()._load_from_state_dict(state_dict, prefix, *others)
