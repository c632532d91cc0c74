"""How long a grid will take on this machine, from two short timings: of its own backbone, and of PyTorch's overhead."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import torch

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.datasets.disk import cache_folder
from seabench.datasets.domain import Dataset
from seabench.execution import costs, scheduling
from seabench.execution.jobs import Job
from seabench.planning.request import Execution
from seabench.storage.run import Run, digest
from seabench.training.machine import keeping_freed_memory, repeatable

USUAL_OPERATION_SECONDS = 4e-6
"""On the machine where the following were measured. They are scaled by how this one compares."""
WORKER_START_SECONDS, MLFLOW_SECONDS = 3, 5
FIRST_COMPILATION_SECONDS, CACHED_COMPILATION_SECONDS = 30, 4
COMPILED_SHARE = 0.7
TIMED_ACTIVATIONS = 3_000_000
"""A larger batch is timed on a part of its windows."""


def _seconds_each(work: Callable[[], object], least_seconds: float) -> float:
    """A mean and not the best, as other programs' load will slow the runs too."""
    work()
    started, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < least_seconds or not count:
        work()
        count += 1
    return elapsed / count


def _slowness() -> float:
    ones = torch.ones(8, 8)
    return _seconds_each(lambda: ones + 1, 0.03) / USUAL_OPERATION_SECONDS


def _pass_seconds(run: Run, dataset: Dataset) -> float | None:
    """Of both domains' batches, forwards and backwards through the encoder. None if the backbone fails."""
    windows = 2 * run.training.batch_size
    timed = max(2, min(windows, windows * TIMED_ACTIVATIONS // costs.activations(run, dataset)))
    backbone, shape = BACKBONES[run.backbone], (len(dataset.sensors), dataset.length)
    with suppress(Exception), repeatable(), keeping_freed_memory():  # the run itself will report an error
        encoder, batch = backbone(*shape, backbone.Settings(**run.backbone_settings)), torch.randn(timed, *shape)
        return _seconds_each(lambda: encoder(batch).raw.sum().backward(), 0.06) * windows / timed
    return None


def _compiled_marker(job: Job, dataset: Dataset) -> Path:
    """A file that exists once code like the job's has been compiled on this machine."""
    run, method = job.first, ALGORITHMS[job.first.algorithm]
    shape = len(dataset.sensors), dataset.length, run.training.batch_size, method.uses_target, sorted(method.reads())
    return cache_folder() / "compiled" / digest([torch.__version__, run.backbone, run.backbone_settings, shape])


def note_compiled(jobs: Sequence[Job], dataset: Dataset) -> None:
    for marker in {_compiled_marker(job, dataset) for job in jobs if job.compiled and job.device == "cpu"}:
        with suppress(OSError):  # it only sharpens an estimate
            marker.touch()


def expected_seconds(jobs: Sequence[Job], dataset: Dataset, workers: int, how: Execution) -> float:
    """From now until the command ends."""
    if how.device != "cpu" or how.scheduler:  # those cannot be timed from here
        return sum(scheduling.seconds(job, dataset) for job in jobs) / (max(1, workers) if how.scheduler else 1)
    slowness = _slowness()
    pace = slowness
    if run := next((job.first for job in jobs if job.first.has_network), None):
        pace = (_pass_seconds(run, dataset) or 0) / costs.pass_seconds(run, dataset) or slowness

    def lasting(job: Job) -> float:
        factor = pace * (COMPILED_SHARE if job.compiled else 1) if job.first.has_network else slowness
        return factor * scheduling.seconds(job, dataset)

    durations = list(map(lasting, jobs))
    markers = {_compiled_marker(job, dataset) for job in jobs if job.compiled}
    waits = [CACHED_COMPILATION_SECONDS if marker.exists() else FIRST_COMPILATION_SECONDS for marker in markers]
    waits += [WORKER_START_SECONDS] if workers > 1 else []
    waits += [MLFLOW_SECONDS] if how.mlflow else []
    return max(sum(durations) / workers, *durations) + slowness * sum(waits)
