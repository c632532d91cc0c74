"""Finding a data set's files: unpacked, inside archives, or by download. And the cache of what was parsed."""

import hashlib
import io
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np

from seabench.datasets.disk import ARCHIVE_ERRORS, MAX_MEMBER_BYTES, cache_folder, replacing
from seabench.datasets.errors import DataError

CACHE_FORMAT = 2
SEARCH_DEPTH = 6

Readers = dict[str, Callable[[], bytes]]
Arrays = dict[str, np.ndarray]


class Found(NamedTuple):
    """A file that has a wanted name."""

    name: str
    place: str
    """The way to it from the data folder's own name on, through any archives."""
    read: Callable[[], bytes]
    on_disk: Path
    """The file itself, or its archive."""


@dataclass(frozen=True)
class Origin:
    """Where a public data set comes from."""

    name: str
    members: str
    """A regular expression for the end of each wanted file's path."""
    archives: str
    """A regular expression for what the name of its archive contains."""
    downloads: tuple[tuple[str, str | None], ...] = ()
    """Addresses, with their SHA-256 where it is known."""
    page: str = ""
    select: Callable[[Sequence[Found]], Sequence[Found]] = list
    """Keeps the files that are this set's, where other sets use the same names."""


def data_folder(chosen: str | Path | None) -> Path:
    return Path(chosen or os.environ.get("SEABENCH_DATA") or cache_folder() / "data").expanduser()


def parsed(origin: Origin, folder: Path, parse: Callable[[Readers], Arrays]) -> Arrays:
    """What `parse` makes of the files. It is cached raw, before any setting applies, so no setting can be stale."""
    found = _locate(origin, folder) or _locate(origin, _download(origin, folder))
    if not found:
        raise DataError(f"The download holds no {origin.name} files. {_advice(origin, folder)}")
    readers = {file.name: file.read for file in found}
    stamps = [(file.place, *_stamp(file.on_disk)) for file in found]
    key = hashlib.sha256(repr((CACHE_FORMAT, stamps)).encode()).hexdigest()[:16]
    cached = cache_folder() / "parsed" / f"{origin.name}-{key}.npz"
    with suppress(*ARCHIVE_ERRORS, ValueError), np.load(cached) as stored:
        return dict(stored)
    try:
        arrays = parse(readers)
    except DataError as error:
        raise DataError(f"{error}\n{_advice(origin, folder)}") from None
    with suppress(OSError), replacing(cached) as file:  # a cache that cannot be written only costs time
        np.savez(file, allow_pickle=False, **arrays)
    return arrays


def require(readers: Readers, name: str) -> bytes:
    if name not in readers:
        raise DataError(f"{name} is missing.")
    try:
        return readers[name]()
    except ARCHIVE_ERRORS as error:
        raise DataError(f"{name} is truncated or corrupt: {error}") from None


def numbers(content: bytes, name: str, columns: int, delimiter: str | None = None) -> np.ndarray:
    try:
        values = np.loadtxt(io.BytesIO(content), delimiter=delimiter, ndmin=2) if content.strip() else np.empty((0, 0))
    except ValueError as error:
        raise DataError(f"{name} is truncated or corrupt: {str(error).split(';')[0]}") from None
    if values.shape[1] != columns:
        raise DataError(f"{name} is truncated or corrupt: it has {values.shape[1]} columns, not {columns}.")
    return values


def _walk(folder: Path) -> Iterator[Path]:
    if folder.is_file():
        yield folder
    for parent, children, names in folder.walk(follow_symlinks=True):
        deep = len(parent.relative_to(folder).parts) >= SEARCH_DEPTH
        children[:] = [] if deep else sorted(child for child in children if not child.startswith("."))
        yield from (parent / name for name in sorted(names))


def _member_name(origin: Origin, path: str) -> str | None:
    match = re.search(rf"(?:^|/)({origin.members})$", path)
    return match[1] if match else None


def _stamp(file: Path) -> tuple[str, int, int, int]:
    stat = file.stat()
    return str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _locate(origin: Origin, folder: Path) -> list[Found]:
    """The wanted files, from any number of archives. Of two with one name, a loose one wins, and then the first."""
    folder = folder.absolute()
    loose: list[Found] = []
    packed: list[Found] = []
    damaged = None
    for file in _walk(folder):
        place = file.relative_to(folder.parent).as_posix()
        if name := _member_name(origin, file.as_posix()):
            loose.append(Found(name, place, file.read_bytes, file))
        elif file.suffix.lower() == ".zip" or file == folder:
            try:
                packed += _members(origin, zipfile.ZipFile(file), place, file)
            except ARCHIVE_ERRORS as error:
                if file == folder or re.search(origin.archives, file.name, re.IGNORECASE):
                    damaged = f"{file} is truncated or corrupt ({error}). Delete it. {_advice(origin, folder)}"
    by_name: dict[str, Found] = {}
    for found in origin.select(loose + packed):
        by_name.setdefault(found.name, found)
    if damaged and not set(by_name.values()) & set(loose):
        raise DataError(damaged)
    return list(by_name.values())


def _members(origin: Origin, archive: zipfile.ZipFile, place: str, on_disk: Path, nested: bool = False) -> list[Found]:
    found = []
    for entry in archive.infolist():
        if entry.file_size > MAX_MEMBER_BYTES:
            continue
        inner_place = f"{place}/{entry.filename}"
        if name := _member_name(origin, entry.filename):
            found.append(Found(name, inner_place, partial(archive.read, entry), on_disk))
        elif not nested and re.search(rf"({origin.archives})[^/]*\.zip$", entry.filename, re.IGNORECASE):
            inner = zipfile.ZipFile(io.BytesIO(archive.read(entry)))
            found += _members(origin, inner, inner_place, on_disk, nested=True)
    return found


def _advice(origin: Origin, folder: Path) -> str:
    return (
        f"Get {origin.name} from {origin.page or origin.downloads[0][0]}\n"
        f"and put the archive or its unpacked files in {folder}, or name their folder with --data-dir."
    )


def _copy(address: str, destination: str, _: object) -> None:
    """pooch's downloader for a mirror on this machine: a path, or a `file://` address."""
    path = url2pathname(urlsplit(address).path) if address.startswith("file:") else address
    shutil.copyfile(Path(path).expanduser(), destination)


def _download(origin: Origin, folder: Path) -> Path:
    import pooch

    downloads = origin.downloads
    if mirror := os.environ.get(f"SEABENCH_{origin.name.upper().replace('-', '_')}_URL"):
        address, _, digest = mirror.partition("#sha256=")
        downloads = ((address, digest or (downloads[0][1] if downloads else None)),)
    reason = ""
    pooch.get_logger().setLevel("WARNING")
    for url, sha256 in downloads:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # A hidden folder, which `_walk` skips, so that an interrupted download is never taken for the data.
            with tempfile.TemporaryDirectory(dir=folder, prefix=".download") as scratch:
                print(f"Downloading {origin.name} from {url}", flush=True)
                is_local = url.startswith("file:") or "://" not in url
                downloader = _copy if is_local else pooch.HTTPDownloader(timeout=20)
                fetched = pooch.retrieve(url, sha256, "archive.zip", scratch, downloader=downloader)
                return Path(fetched).replace(folder / f"{origin.name}.zip")
        except OSError as error:  # first, as a malformed address is a ValueError too
            reason = f", and the download failed ({error.strerror or type(error).__name__})"
        except ValueError:
            reason = ", and the download had the wrong checksum"
    raise DataError(f"The {origin.name} data is not in {folder}{reason}.\n{_advice(origin, folder)}")
