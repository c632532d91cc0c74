"""Estimates of a run's time and memory. They order the work, size the stacks and refuse what cannot fit."""

from collections.abc import Callable
from typing import Any

import psutil
import torch
from torch.overrides import TorchFunctionMode

from seabench.algorithms import ALGORITHMS, Problem
from seabench.backbones import BACKBONES
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.storage.run import Run
from seabench.training.machine import keep_compiled_code

MAX_BYTES = 16 << 30
PROCESS_BYTES = 450 << 20
FIRST_USE_BYTES = 50 << 20
"""What PyTorch's kernels take when a process first trains."""
SECONDS_PER_PASS, SECONDS_PER_ACTIVATION = 3e-3, 4.5e-9
STEP_IN_PASSES, SETTING_UP_IN_PASSES = 1.2, 13
WINDOWS_PER_SECOND = 1500
BYTES_PER_ACTIVATION, GPU_BYTES_PER_ACTIVATION = 15, 8
GPU_PROCESS_BYTES = 2 << 30
GPU_SECONDS_PER_ACTIVATION = 2.5e-11
GPU_SECONDS_PER_STEP = 6e-4


def activations(run: Run, dataset: Dataset, with_scores: bool = True) -> int:
    """In one step. `with_scores` counts those for pairs of sensors."""
    backbone = BACKBONES[run.backbone]
    sizes = len(dataset.sensors), dataset.length, backbone.Settings(**run.backbone_settings)
    per_window = backbone.activations(*sizes) + (backbone.scores(*sizes) if with_scores else 0)
    return 2 * run.training.batch_size * per_window


def pass_seconds(run: Run, dataset: Dataset) -> float:
    """Both domains' batches, forwards and backwards through the encoder."""
    return SECONDS_PER_PASS + SECONDS_PER_ACTIVATION * activations(run, dataset)


def seconds(run: Run, dataset: Dataset) -> float:
    """On one AVX2 core, not compiled. `estimates.py` scales it to the machine."""
    passes = ALGORITHMS[run.algorithm].passes
    if not run.has_network:
        windows = sum(len(dataset.domains[name].train) for name in run.sources)
        breadth = max(1, len(dataset.sensors) * max(1, len(dataset.classes)) / 50)
        return passes * (1 + windows / WINDOWS_PER_SECOND) * breadth**0.8
    scorings = 1 + (run.steps // run.scored_every if run.scored_every else 0)
    scoring = len(dataset.domains[run.target].test) / (2 * run.training.batch_size) / 2
    training = run.steps * passes * STEP_IN_PASSES
    return pass_seconds(run, dataset) * (SETTING_UP_IN_PASSES + training + scorings * scoring)


def gpu_seconds(run: Run, dataset: Dataset, stack: int) -> float:
    """For a whole stack, on an H200; good to a factor of about two."""
    step = GPU_SECONDS_PER_STEP + GPU_SECONDS_PER_ACTIVATION * stack * activations(run, dataset)
    return run.steps * ALGORITHMS[run.algorithm].passes * step


class _Uninitialised(TorchFunctionMode):
    """Skips the layers' initialisers. On the meta device they would only import SymPy, which takes half a second."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def step_bytes(run: Run, dataset: Dataset, device: str = "cpu") -> int:
    """Activations with their gradients, and weights with their gradients and Adam's two moments."""
    algorithm, backbone = ALGORITHMS[run.algorithm], BACKBONES[run.backbone]
    if not run.has_network:
        return data_bytes(dataset)
    count = activations(run, dataset, with_scores=device != "cpu" or "edges" in algorithm.reads())
    if device == "cpu":
        of_activations = FIRST_USE_BYTES + int(BYTES_PER_ACTIVATION * count * max(1, algorithm.passes / 2.5))
    else:
        of_activations = int(GPU_BYTES_PER_ACTIVATION * count * max(1, algorithm.passes / 1.5))
    if of_activations > MAX_BYTES:
        return of_activations
    problem = Problem(len(dataset.sensors), dataset.length, len(dataset.classes) or None, run.training.batch_size, 1)
    keep_compiled_code()
    with torch.device("meta"), _Uninitialised():  # sizes without memory; some of its operations import the compiler
        encoder = backbone(problem.sensors, problem.length, backbone.Settings(**run.backbone_settings))
        weights = sum(p.numel() for p in algorithm(problem, encoder, algorithm.Settings(**run.settings)).parameters())
    return of_activations + 16 * weights


def check_memory(run: Run, dataset: Dataset) -> None:
    limit = min(MAX_BYTES, psutil.virtual_memory().total)
    if run.has_network and (needed := step_bytes(run, dataset)) > limit:
        raise UsageError(
            f"A step of {run.algorithm} on {len(dataset.sensors):,} sensors and {dataset.length:,} time steps "
            f"needs about {needed / 2**30:,.0f} GiB; the limit is {limit / 2**30:.0f} GiB. "
            "Use a shorter window, a longer patch, a smaller batch_size or another backbone."
        )


def data_bytes(dataset: Dataset) -> int:
    return sum(domain.train.signal.nbytes for domain in dataset.domains.values())


def worth_compiling(run: Run, dataset: Dataset) -> bool:
    """Decided by the run alone, never by its grid: compiled code rounds differently, and training amplifies that."""
    size = activations(run, dataset)
    return run.has_network and size >= 1e6 and (run.steps >= 1000 or (run.steps >= 150 and run.steps * size >= 1.5e9))


def worth_compiling_on_gpu(run: Run, dataset: Dataset, stack: int) -> bool:
    return gpu_seconds(run, dataset, stack) >= 5
