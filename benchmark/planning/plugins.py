"""Users' methods and backbones: from a file, or from another package's `seabench.plugins` entry point."""

import functools
import hashlib
import linecache
import sys
import traceback
import types
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.errors import UsageError

_sources: dict[str, str] = {}


@functools.cache
def _load_entry_points() -> None:
    for entry in entry_points(group="seabench.plugins"):
        try:
            entry.load()
        except Exception as error:
            raise UsageError(f"The plug-in {entry.name} ({entry.value}) failed to load: {error}") from error


def _module_name(path: str) -> str:
    return f"seabench_plugin_{hashlib.sha256(path.encode()).hexdigest()[:12]}"


def load_sources(sources: Mapping[str, str]) -> None:
    """Run plug-in code, given as text so that workers need no copy of the files."""
    _load_entry_points()
    for path, source in sources.items():
        if _sources.get(path) == source:
            continue
        module = sys.modules[_module_name(path)] = types.ModuleType(_module_name(path))
        module.__file__ = path
        linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
        for registry in (ALGORITHMS, BACKBONES):
            registry.forget(module.__name__)
        _sources.pop(path, None)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            where = "".join(traceback.format_list(frames))
            message = f"The plug-in {path} failed to load: {type(error).__name__}: {error}\n{where}"
            raise UsageError(message.rstrip()) from error
        _sources[path] = source


def load(paths: Iterable[str | Path] = ()) -> list[str]:
    """Load plug-in files, and return the names of the methods that they define."""
    try:
        sources = {str(Path(path).resolve()): Path(path).read_text(encoding="utf-8-sig") for path in paths}
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read the plug-in: {error}") from None
    load_sources(sources)
    return [algorithm.name for algorithm in ALGORITHMS if algorithm.__module__ in map(_module_name, sources)]


def sources() -> dict[str, str]:
    return dict(_sources)


def workers_can_load(kind: type) -> bool:
    """Not so for a class that the user's script or notebook defines."""
    return kind.__module__.startswith(("seabench.", "seabench_plugin_")) or any(
        kind.__module__.partition(".")[0] == entry.module.partition(".")[0]
        for entry in entry_points(group="seabench.plugins")
    )
