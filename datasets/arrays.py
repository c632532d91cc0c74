"""Files of ready-cut windows: NumPy's `.npz` and AdaTime's `.pt`. Neither can run code."""

import io
import pickle
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from seabench.datasets.disk import ARCHIVE_ERRORS, MAX_MEMBER_BYTES
from seabench.datasets.errors import DataError
from seabench.datasets.windows import check_shape

_REBUILD: Any = np.zeros(0).__reduce__()[0]


def _refuse_if_huge(file: Path | IO[bytes], name: str) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_MEMBER_BYTES:
            raise DataError(f"{name} unpacks to {size / 2**30:.1f} GiB; the limit is {MAX_MEMBER_BYTES >> 30} GiB.")


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """The arrays, by their names in lower case."""
    try:
        _refuse_if_huge(path, path.name)
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            return {name.lower(): np.asarray(stored[name]) for name in stored.files}
    except DataError:
        raise
    except (*ARCHIVE_ERRORS, ValueError, MemoryError) as error:
        raise DataError(
            f"{path.name} is not an .npz file of plain arrays ({error}). Save text with dtype str, not object, "
            "and cut or pad a ragged list of windows to one length."
        ) from None


def _plain_dtype(code: str, *flags: bool) -> np.dtype:
    if np.dtype(code).kind not in "biufU":
        raise pickle.UnpicklingError(code)
    return np.dtype(code, *flags)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "numpy.core.multiarray._reconstruct": _REBUILD,
            "numpy._core.multiarray._reconstruct": _REBUILD,
            "numpy.ndarray": np.ndarray,
            "numpy.dtype": _plain_dtype,
            "_codecs.encode": lambda text, _: text.encode("latin1"),  # how such pickles hold bytes
        }
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(name)
        return allowed[f"{module}.{name}"]


def _saved_by_torch(file: IO[bytes]) -> Any:
    """AdaTime's files have PyTorch's format from before 1.6, which 2.16 no longer reads with `weights_only`."""
    import torch

    if not zipfile.is_zipfile(file):
        file.seek(0)
        with suppress(pickle.UnpicklingError):  # it may hold tensors, which need PyTorch's reader
            _magic, _version, _system, stored = (_ArraysOnly(file).load() for _ in range(4))
            return stored
    plain_types = {type(np.dtype(code)) for code in "?bBhHiIlLqQefdU"}
    allowed = [_REBUILD, (_REBUILD, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype, *plain_types]
    file.seek(0)
    with torch.serialization.safe_globals(allowed):
        return torch.load(file, map_location="cpu", weights_only=True)


def read_pt(content: bytes | Path, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """AdaTime's `samples` and, if there are any, `labels`."""
    try:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            _refuse_if_huge(file, name)
            stored = _saved_by_torch(file)
        labels = stored.get("labels")
        return numeric_windows(stored["samples"], name), None if labels is None else np.asarray(labels)
    except DataError:
        raise
    except pickle.UnpicklingError:
        raise DataError(f"{name} is corrupt, or holds objects other than arrays, which are never loaded.") from None
    except Exception as error:  # PyTorch's reader raises many kinds on damaged files
        raise DataError(
            f"{name} is truncated, corrupt or not a dictionary of `samples` and `labels` ({type(error).__name__})."
        ) from None


def numeric_windows(values: Any, name: str) -> np.ndarray:
    """`values` as an array of numbers with two or three axes. Messages call it `name`."""
    ragged = DataError(f"{name} is ragged: its windows differ in length. Cut or pad them to one length.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ragged from None
    if array.dtype == object and array.ndim == 1 and len({np.shape(window) for window in array}) > 1:
        raise ragged
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not len(array):
        raise DataError(
            f"{name} must hold numbers of shape (windows, sensors, length), not {array.dtype} of shape {array.shape}."
        )
    return array


def checked(values: Any, name: str) -> np.ndarray:
    """`values` as (windows, sensors, length). Two axes mean one sensor."""
    array = numeric_windows(values, name)
    array = array[:, None] if array.ndim == 2 else array
    check_shape(*array.shape[1:])
    return array


def sensor_names(count: int) -> tuple[str, ...]:
    return tuple(f"sensor{index + 1}" for index in range(count))
