"""The cache folder, the limits on archives, writing a file safely, and telling results from data."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import platformdirs

MAX_MEMBER_BYTES = 4 << 30
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError)


def cache_folder() -> Path:
    return Path(os.environ.get("SEABENCH_CACHE") or platformdirs.user_cache_dir("seabench"))


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_file = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.part")
    try:
        with partial_file.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial_file.replace(path)
    finally:
        partial_file.unlink(missing_ok=True)


def holds_results(folder: Path) -> bool:
    """Whether seabench wrote this folder. Its tables must not come back as data."""
    runs = folder / "runs"
    if runs.is_dir() and all(file.suffix in (".jsonl", ".part") for file in runs.iterdir()):
        return True
    return (folder / "to_label.csv").exists() and (folder / "summary.json").exists()
