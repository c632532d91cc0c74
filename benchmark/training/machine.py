"""Process-wide settings that make training fast and repeatable."""

import ctypes
import functools
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from seabench.datasets.disk import cache_folder
from seabench.errors import UsageError

_one_at_a_time = threading.RLock()
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def check_device(name: str) -> None:
    valid = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    valid += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in valid:
        raise UsageError(f"Device {name!r} is not available. Choose from: {', '.join(valid)}.")


def device_name(device: str) -> str:
    return device if device == "cpu" else torch.cuda.get_device_name(device)


def keep_compiled_code() -> None:
    """Call this before PyTorch imports its compiler, which otherwise settles on the temporary folder."""
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache_folder() / "compiled"))


@functools.cache
def _prepare_process() -> None:
    keep_compiled_code()
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory. Otherwise each step's large tensors fault their pages in afresh, which can double its time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def _precision(value: str) -> Iterator[None]:
    products: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, products.fp32_precision = products.fp32_precision, value
    try:
        yield
    finally:
        products.fp32_precision = before


@functools.cache
def onednn_is_exact() -> bool:
    """Whether oneDNN can take over the matrix products at no loss of precision.

    PyTorch hands float32 products to oneDNN only when it is allowed to use bfloat16. oneDNN uses that allowance only
    on AMX units; on other AVX-512 processors it runs float32 kernels that are twice as fast as MKL's at our sizes.
    """
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or torch.cpu._is_amx_tile_supported():
        return False
    a, b = torch.randn(2, 4, 256, 256, generator=torch.Generator().manual_seed(0))
    with _precision("bf16"):
        return bool((a @ b - a.double() @ b.double()).abs().max() < 1e-3)  # bfloat16 would err by about 0.1


@contextmanager
def _on(device: str) -> Iterator[None]:
    if device == "cpu":
        with _precision("bf16" if onednn_is_exact() else "ieee"):
            yield
        return
    # Products round their inputs to TensorFloat-32, which takes a third off a step. Sums and weights stay float32.
    products = torch.backends.cuda.matmul
    before, products.allow_tf32 = products.allow_tf32, True
    try:
        with torch.cuda.device(device), torch.backends.cudnn.flags(True, deterministic=True):
            yield
    finally:
        products.allow_tf32 = before


@contextmanager
def tuned(device: str = "cpu") -> Iterator[None]:
    """One thread, so that a result does not depend on the number of cores, and the fastest exact arithmetic."""
    with _one_at_a_time:
        _prepare_process()
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with _on(device), torch.random.fork_rng(devices=[]):
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)
