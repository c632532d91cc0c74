"""From runs to jobs: which runs share a training, a shard or a stack, and in what order they go."""

import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

import psutil
import torch

from seabench import costs, plugins
from seabench.algorithms import ALGORITHMS
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.jobs import Job, Training, labelled_domains
from seabench.request import Execution
from seabench.runs import Run, digest

LARGEST_STACK = 256


def trainings(runs: Iterable[Run]) -> list[Training]:
    """A method that never sees the target is trained once per labelled domain, not once per pair."""
    shared: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        alone = ALGORITHMS[run.algorithm].uses_target
        key = run.id if alone else digest([run.values("sources", "target"), labelled_domains(run)])
        shared[key].append(run)
    return [tuple(group) for group in shared.values()]


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 2/8, not {text!r}.")
    return int(match[1]), int(match[2])


def shard(runs: Sequence[Run], text: str) -> list[Run]:
    """Dealt out by length, and from the plan alone, so every machine agrees whatever it has stored."""
    index, count = parse_shard(text)
    ordered = sorted(trainings(runs), key=lambda runs: (-runs[0].steps, runs[0].algorithm, min(run.id for run in runs)))
    return [run for group in ordered[index - 1 :: count] for run in group]


def _stack_key(run: Run, dataset: Dataset) -> str:
    """Runs can share a stack if they differ only in seed, scenario and the sizes of their loss weights."""
    settings = {key: bool(value) if key.startswith("lambda_") else value for key, value in run.settings.items()}
    classes = 0
    if dataset.task == "classification":
        parts = (
            dataset.domains[name].fit if run.holdout else dataset.domains[name].train for name in labelled_domains(run)
        )
        classes = len({label for part in parts for label in part.labelled().labels.tolist()})
    return digest([run.values("sources", "target", "seed", "settings"), settings, classes])


def stack_size(run: Run, dataset: Dataset, free_bytes: int) -> int:
    return max(1, min(LARGEST_STACK, (free_bytes // 2 - costs.data_bytes(dataset)) // costs.step_bytes(run, dataset)))


def has_compiler() -> bool:
    return bool(shutil.which(os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")))


def wants_compiling(run: Run, dataset: Dataset, how: Execution) -> bool:
    if how.compile == "auto":
        return how.device == "cpu" and costs.worth_compiling(run, dataset)
    return how.compile == "on"


def jobs(runs: Sequence[Run], dataset: Dataset, how: Execution) -> list[Job]:
    """The longest first, so that no worker is left with a long run at the end."""
    by_memory = how.stack is None and how.device != "cpu" and not how.scheduler
    stacking = by_memory or (how.stack or 1) > 1
    groups: dict[str, list[Training]] = defaultdict(list)
    for training in trainings(runs):
        groups[_stack_key(training[0], dataset) if stacking else training[0].id].append(training)

    made, can_compile = [], bool(how.scheduler) or has_compiler()
    for group in groups.values():
        first = group[0][0]
        size = stack_size(first, dataset, torch.cuda.mem_get_info(how.device)[0]) if by_memory else how.stack or 1
        compiled = can_compile and not stacking and wants_compiling(first, dataset, how)
        for start in range(0, len(group), size):
            made.append(
                Job(tuple(group[start : start + size]), how.device, compiled, how.save_models, plugins.sources())
            )
    return sorted(made, key=lambda job: -seconds(job, dataset))


def seconds(job: Job, dataset: Dataset) -> float:
    return len(job.trainings) * costs.seconds(job.trainings[0][0], dataset)


def worker_count(work: Sequence[Job], dataset: Dataset, how: Execution) -> int:
    """One per core that this process may use, as far as the memory allows."""
    import loky

    if how.workers:
        return min(how.workers, len(work))
    if how.device != "cpu" or sum(seconds(job, dataset) for job in work) < 3:  # less than starting workers takes
        return 1
    heaviest = {job.trainings[0][0].algorithm: job for job in reversed(work)}.values()
    step = max(len(job.trainings) * costs.step_bytes(job.trainings[0][0], dataset) for job in heaviest)
    each = costs.PROCESS_BYTES + 2 * costs.data_bytes(dataset) + step
    return max(1, min(loky.cpu_count(), len(work), psutil.virtual_memory().available // each))
