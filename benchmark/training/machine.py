"""Process-wide settings that make training fast and repeatable. They are put back afterwards."""

import ctypes
import functools
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from seabench.backbones.runtime.flags import temporarily
from seabench.datasets.disk import cache_folder
from seabench.errors import UsageError

_one_at_a_time = threading.RLock()
_ONEDNN: Any = torch.backends.mkldnn
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_USUAL_ALLOCATOR = {
    _M_MMAP_MAX: ("MALLOC_MMAP_MAX_", 65_536),
    _M_MMAP_THRESHOLD: ("MALLOC_MMAP_THRESHOLD_", 32 << 20),
    _M_TRIM_THRESHOLD: ("MALLOC_TRIM_THRESHOLD_", 64 << 20),
}
"""The two thresholds are those to which glibc raises itself in a program that frees large blocks."""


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


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Without this, each step's large tensors fault their pages in afresh, which can double its time."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # The settings cannot be read, so they go back to the environment's, which is how Dask sets them.
        for option, (variable, usual) in _USUAL_ALLOCATOR.items():
            value = os.environ.get(variable, "")
            libc.mallopt(option, int(value) if value.isdigit() else usual)
        libc.malloc_trim(0)


@functools.cache
def onednn_is_exact() -> bool:
    """Whether oneDNN can take over the matrix products at no loss of precision.

    PyTorch hands float32 products to oneDNN only when it is allowed to use bfloat16. oneDNN uses that allowance only
    on AMX units; on other AVX-512 processors it runs float32 kernels that are twice as fast as MKL's at our sizes.
    """
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or torch.cpu._is_amx_tile_supported():
        return False
    a, b = torch.randn(2, 4, 256, 256, generator=torch.Generator().manual_seed(0))
    with temporarily(_ONEDNN.matmul, fp32_precision="bf16"):
        return bool((a @ b - a.double() @ b.double()).abs().max() < 1e-3)  # bfloat16 would err by about 0.1


@contextmanager
def _on_cpu() -> Iterator[None]:
    with (
        temporarily(_ONEDNN.matmul, fp32_precision="bf16" if onednn_is_exact() else "ieee"),
        temporarily(_ONEDNN.conv, fp32_precision="ieee"),
        temporarily(_ONEDNN.rnn, fp32_precision="ieee"),
    ):
        yield


@contextmanager
def tensor_float_products() -> Iterator[None]:
    """A GPU's products round their inputs to TensorFloat-32, which takes a third off a step. Sums stay float32."""
    products = torch.backends.cuda.matmul
    # Once a program has set `fp32_precision`, reading `allow_tf32` raises. Writing it keeps the two in agreement.
    before, products.allow_tf32 = products.fp32_precision, True
    try:
        yield
    finally:
        products.allow_tf32 = before == "tf32"
        products.fp32_precision = before


@contextmanager
def _on_gpu(device: str) -> Iterator[None]:
    cudnn = temporarily(torch.backends.cudnn, enabled=True, benchmark=False, deterministic=True)
    with torch.cuda.device(device), tensor_float_products(), cudnn:
        yield


@contextmanager
def repeatable(device: str = "cpu") -> Iterator[None]:
    """PyTorch in one known state, whatever the caller's: one thread, float32, and the fastest exact arithmetic."""
    with _one_at_a_time:
        keep_compiled_code()
        threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with (
                _on_cpu() if device == "cpu" else _on_gpu(device),
                torch.autocast(torch.device(device).type, enabled=False),
                torch.inference_mode(False),  # which also turns gradients on
                torch.random.fork_rng(devices=[]),
            ):
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)
            torch.set_default_dtype(dtype)
