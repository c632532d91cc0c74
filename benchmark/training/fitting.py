"""From runs and their data to trained models."""

from collections.abc import Callable, Sequence

import torch

from seabench.algorithms import ALGORITHMS
from seabench.datasets.domain import Dataset, Parts
from seabench.datasets.windows import Windows, pool
from seabench.storage.revisions import uses_shipped_code
from seabench.storage.run import Run
from seabench.training.batches import Examples, Unlabelled
from seabench.training.divergence import CheckedStep, GradientNotFinite
from seabench.training.labels import Labels
from seabench.training.machine import keeping_freed_memory, repeatable
from seabench.training.model import Model, build_algorithm
from seabench.training.trainer import Log, Trainer, Watcher


def labelled_domains(run: Run) -> tuple[str, ...]:
    """The domains whose labels the run trains on."""
    return (run.target,) if ALGORITHMS[run.algorithm].trains_on_target else run.sources


def parts_of(run: Run, dataset: Dataset, name: str) -> Parts:
    """How the run splits the domain `name`."""
    as_target = name == run.target and ALGORITHMS[run.algorithm].trains_on_target
    return dataset.domains[name].parts(holdout=run.holdout, trains_as_target=as_target)


def training_windows(run: Run, dataset: Dataset, names: tuple[str, ...]) -> Windows:
    """What the run may train on in the domains `names`."""
    return pool([parts_of(run, dataset, name).fit for name in names])


def untrained(run: Run, dataset: Dataset, device: str = "cpu") -> tuple[Model, Examples]:
    """A run's initial model, and what it may train on. This is where the target's labels are left behind."""
    scalers, dataset = dataset.scalers_for(run.scenario), dataset.for_scenario(run.scenario)
    source = training_windows(run, dataset, labelled_domains(run)).labelled()
    labels = Labels.of(source.labels, dataset.task, clip=dataset.remaining_life)
    algorithm = build_algorithm(run, len(dataset.sensors), dataset.length, labels).to(device, non_blocking=True)
    target = Unlabelled.of(training_windows(run, dataset, (run.target,))) if algorithm.uses_target else None
    model = Model(algorithm, run, labels, dataset.sensors, dataset.classes, scalers, dataset.layout)
    sizes = [len(training_windows(run, dataset, (name,)).labelled()) for name in labelled_domains(run)]
    domains = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    return model, Examples(Unlabelled.of(source)._replace(domains=domains), labels.encode(source.labels), target)


def train(
    runs: Sequence[Run],
    dataset: Dataset,
    device: str = "cpu",
    compiled: bool = False,
    after_epoch: Callable[[Sequence[Model]], None] | None = None,
) -> list[tuple[Model, Log]]:
    """Train one run, or several as a stack.

    Args:
        runs: more than one must differ only in what a stack allows.
        dataset: the whole data set.
        device: where to train.
        compiled: whether to use `torch.compile`.
        after_epoch: is shown the models as often as the runs' `scored_every` says.
    """
    with repeatable(device), keeping_freed_memory():
        models, examples = zip(*(untrained(run, dataset, device) for run in runs))
        methods, seeds = [model.algorithm for model in models], [run.seed for run in runs]
        every = runs[0].scored_every
        watcher = Watcher(every, lambda: after_epoch(models)) if after_epoch and every else None
        trainer = Trainer(methods, examples, seeds, runs[0].effective_training, device, watcher)
        # A plug-in may keep state in Python, which a replay would freeze.
        logs = trainer.train(compiled, replay=device != "cpu" and uses_shipped_code(runs[0]))
        for run, method, log in zip(runs, methods, logs):
            if log.error or not all(weights.isfinite().all() for weights in method.parameters()):
                log.error = _gradient_fault(run, dataset, device) or log.error
        return list(zip(models, logs))


def _gradient_fault(run: Run, dataset: Dataset, device: str) -> str:
    """Train a run that diverged once more, and say which term's gradient was not finite. Empty if none was."""
    model, examples = untrained(run, dataset, device)
    trainer = Trainer([model.algorithm], [examples], [run.seed], run.effective_training, device, make_step=CheckedStep)
    try:
        trainer.train()
    except GradientNotFinite as error:
        return str(error)
    return ""
