"""Typed, validated settings, and the registry that finds their owners by name."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict

from seabench.errors import UsageError


class BaseSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation; `+` stays, as it tells SEA++ from SEA."""
    return re.sub(r"[^\w+]|_", "", name.casefold())


class Registry[T]:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._entries: dict[str, T] = {}
        self._spellings: dict[str, str] = {}

    def add(self, entry: T, name: str, aliases: tuple[str, ...] = ()) -> None:
        for spelling in map(plain, (name, *aliases)):
            if owner := self._spellings.get(spelling):
                raise UsageError(f"The {self.kind} name {name!r} is taken by {owner}. Choose another.")
        self._spellings.update({plain(spelling): name for spelling in (name, *aliases)})
        self._entries[name] = entry

    def forget(self, module: str) -> None:
        """Drop what a module registered, so that an edited file can be loaded again."""
        self._entries = {name: entry for name, entry in self._entries.items() if entry.__module__ != module}
        self._spellings = {spelling: name for spelling, name in self._spellings.items() if name in self._entries}

    def __getitem__(self, name: str) -> T:
        if name not in self:
            raise UsageError(f"Unknown {self.kind} {name!r}. Choose from: {', '.join(self._entries)}.")
        return self._entries[self._spellings[plain(name)]]

    def __contains__(self, name: str) -> bool:
        return plain(name) in self._spellings

    def __iter__(self) -> Iterator[T]:
        return iter(self._entries.values())
