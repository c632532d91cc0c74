"""From runs to jobs: which runs share a training, a shard or a stack, and in what order they go."""

import math
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched

import psutil
import torch

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.execution import costs
from seabench.execution.jobs import Job, Training
from seabench.planning import plugins
from seabench.planning.request import Execution
from seabench.storage.revisions import uses_shipped_code
from seabench.storage.run import Run, digest
from seabench.training.fitting import labelled_domains, training_windows
from seabench.training.machine import check_device

LARGEST_STACK = 256
STACK_BYTES = 4 << 30
"""A stack of this size keeps the largest GPUs busy."""
GPU_WORKERS = 8
"""While one trains, the others compile, prepare and evaluate."""


def check_execution(how: Execution) -> None:
    for name, value in (("workers", how.workers), ("stack", how.stack)):
        if value is not None and not 1 <= value <= 4096:
            raise UsageError(f"--{name} must be from 1 to 4096, not {value}.")
    if how.compile not in ("auto", "on", "off"):
        raise UsageError(f"Unknown --compile {how.compile!r}. Choose from: auto, on, off.")
    if how.shard:
        parse_shard(how.shard)
    if not (how.scheduler and how.device == "cuda"):  # a cluster's GPUs cannot be seen from here
        check_device(how.device)


def trainings(runs: Iterable[Run], dataset: Dataset) -> list[Training]:
    """A method that never sees the target is trained once per labelled domain and scaling, not once per pair."""
    shared: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if ALGORITHMS[run.algorithm].uses_target:
            key = run.id
        else:
            scalers = dataset.scalers_for(run.scenario)
            seen = [(name, repr(scalers[name])) for name in labelled_domains(run)]
            key = digest([run.identity("sources", "target", "domains"), seen, run.scored_every])
        shared[key].append(run)
    return [Training(tuple(group)) for group in shared.values()]


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 2/8, not {text!r}.")
    return int(match[1]), int(match[2])


def shard(runs: Sequence[Run], dataset: Dataset, text: str) -> list[Run]:
    """Dealt out by length, and from the plan alone, so every machine agrees whatever it has stored."""

    def longest_first(training: Training) -> tuple[int, str, str]:
        return -training.first.steps, training.first.algorithm, min(run.id for run in training.runs)

    index, count = parse_shard(text)
    ordered = sorted(trainings(runs, dataset), key=longest_first)
    return [run for training in ordered[index - 1 :: count] for run in training.runs]


def _stack_key(run: Run, dataset: Dataset) -> str:
    """Runs can share a stack if they differ only in seed, scenario, `as_buffers` and their loss weights' sizes."""
    settings = {key: value for key, value in run.settings.items() if key not in ALGORITHMS[run.algorithm].as_buffers}
    if uses_shipped_code(run):  # other code may read a weight itself, and would get the first run's
        settings |= {key: bool(value) for key, value in settings.items() if key.startswith("lambda_")}
    classes = 0
    if dataset.task == "classification":
        classes = len(set(training_windows(run, dataset, labelled_domains(run)).labelled().labels.tolist()))
    return digest(
        [run.identity("sources", "target", "domains", "seed", "settings"), settings, classes, run.scored_every]
    )


def stack_size(run: Run, dataset: Dataset, free_bytes: int) -> int:
    room = min(STACK_BYTES, free_bytes // 3 - costs.data_bytes(dataset))
    return max(1, min(LARGEST_STACK, room // costs.step_bytes(run, dataset, "cuda")))


def has_compiler() -> bool:
    return bool(shutil.which(os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")))


def wants_compiling(run: Run, dataset: Dataset, how: Execution, stack: int = 1) -> bool:
    if how.compile != "auto":
        return how.compile == "on"
    if how.device == "cpu":
        return stack == 1 and costs.worth_compiling(run, dataset)
    return costs.worth_compiling_on_gpu(run, dataset, stack)


def jobs(runs: Sequence[Run], dataset: Dataset, how: Execution) -> list[Job]:
    """The longest first, so that no worker is left with a long run at the end."""
    by_memory = how.stack is None and how.device != "cpu" and not how.scheduler
    groups: dict[str, list[Training]] = defaultdict(list)
    for training in trainings(runs, dataset):
        stacks = (by_memory or (how.stack or 1) > 1) and not ALGORITHMS[training.first.algorithm].cpu_only
        groups[_stack_key(training.first, dataset) if stacks else training.first.id].append(training)

    made, can_compile = [], bool(how.scheduler) or has_compiler()
    for group in groups.values():
        first = group[0].first
        device = "cpu" if ALGORITHMS[first.algorithm].cpu_only else how.device
        size = stack_size(first, dataset, torch.cuda.mem_get_info(how.device)[0]) if by_memory else how.stack or 1
        size = math.ceil(len(group) / math.ceil(len(group) / size))  # equal stacks share their compiled code
        compiled = can_compile and wants_compiling(first, dataset, how, size)
        for stack in batched(group, size, strict=False):
            made.append(Job(stack, device, compiled, how.save_models, plugins.sources()))
    return sorted(made, key=lambda job: -seconds(job, dataset))


def seconds(job: Job, dataset: Dataset) -> float:
    run, stack = job.first, len(job.trainings)
    return stack * costs.seconds(run, dataset) if job.device == "cpu" else costs.gpu_seconds(run, dataset, stack)


def worker_count(work: Sequence[Job], dataset: Dataset, how: Execution) -> int:
    """One per core that this process may use, as far as the memory allows."""
    import loky

    if how.workers:
        return min(how.workers, len(work))
    if sum(seconds(job, dataset) for job in work) < 6:  # starting workers would take what they save
        return 1
    heaviest = {job.first.algorithm: job for job in reversed(work)}.values()
    step = max(len(job.trainings) * costs.step_bytes(job.first, dataset, job.device) for job in heaviest)
    each, free = 2 * costs.data_bytes(dataset), psutil.virtual_memory().available
    if how.device == "cpu":
        fitting = free // (costs.PROCESS_BYTES + each + step)
    else:
        each += costs.GPU_PROCESS_BYTES
        fitting = min(GPU_WORKERS, free // each, torch.cuda.mem_get_info(how.device)[0] // (each + 2 * step))
    return max(1, min(loky.cpu_count(), len(work), fitting))


def workers_can_load(runs: Sequence[Run]) -> bool:
    kinds = {kind for run in runs for kind in (ALGORITHMS[run.algorithm], BACKBONES[run.backbone])}
    return all(map(plugins.workers_can_load, kinds))
