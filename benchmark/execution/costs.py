"""Estimates of a run's time and memory. They order the work, size the stacks and refuse what cannot fit."""

import psutil
import torch

from seabench.algorithms import ALGORITHMS, Problem
from seabench.backbones import BACKBONES
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.storage.run import Run
from seabench.training.machine import keep_compiled_code

MAX_BYTES = 16 << 30
PROCESS_BYTES = 500 << 20
SECONDS_PER_ACTIVATION = 1.6e-9
SECONDS_PER_STEP = 1e-3
GPU_PROCESS_BYTES = 2 << 30
GPU_SECONDS_PER_ACTIVATION = 2.5e-11
GPU_SECONDS_PER_STEP = 6e-4


def _activations(run: Run, dataset: Dataset) -> int:
    backbone = BACKBONES[run.backbone]
    settings = backbone.Settings(**run.backbone_settings)
    return 2 * run.training.batch_size * backbone.activations(len(dataset.sensors), dataset.length, settings)


def seconds(run: Run, dataset: Dataset) -> float:
    """On one recent CPU core; good to a factor of about two."""
    step = SECONDS_PER_STEP + SECONDS_PER_ACTIVATION * _activations(run, dataset)
    return run.steps * ALGORITHMS[run.algorithm].passes * step


def gpu_seconds(run: Run, dataset: Dataset, stack: int) -> float:
    """For a whole stack, on an H200; good to a factor of about two."""
    step = GPU_SECONDS_PER_STEP + GPU_SECONDS_PER_ACTIVATION * stack * _activations(run, dataset)
    return run.steps * ALGORITHMS[run.algorithm].passes * step


def step_bytes(run: Run, dataset: Dataset) -> int:
    """Activations with their gradients, and weights with their gradients and Adam's two moments."""
    algorithm, backbone = ALGORITHMS[run.algorithm], BACKBONES[run.backbone]
    activations = int(8 * _activations(run, dataset) * max(1, algorithm.passes / 1.5))
    if activations > MAX_BYTES:
        return activations
    problem = Problem(len(dataset.sensors), dataset.length, len(dataset.classes) or None, run.training.batch_size, 1)
    keep_compiled_code()
    with torch.device("meta"):  # sizes without memory; some of its operations import the compiler
        encoder = backbone(problem.sensors, problem.length, backbone.Settings(**run.backbone_settings))
        weights = sum(p.numel() for p in algorithm(problem, encoder, algorithm.Settings(**run.settings)).parameters())
    return activations + 16 * weights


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
    activations = _activations(run, dataset)
    return activations >= 1e6 and (run.steps >= 1000 or (run.steps >= 150 and run.steps * activations >= 1.5e9))


def worth_compiling_on_gpu(run: Run, dataset: Dataset, stack: int) -> bool:
    return gpu_seconds(run, dataset, stack) >= 5
