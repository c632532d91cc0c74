"""What a worker does: train some runs, and return their results. It touches no file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.backbones.runtime.compiling import compiler_works
from seabench.datasets.domain import Dataset, Scenario
from seabench.datasets.scaling import Scaler
from seabench.planning import plugins
from seabench.storage.runs import Run
from seabench.training.batches import Examples, Unlabelled
from seabench.training.evaluation import Diverged, evaluate, predictions, sensor_discrepancy, training_windows
from seabench.training.machine import device_name, tuned
from seabench.training.model import Labels, Model, build_algorithm
from seabench.training.trainer import Log, Trainer

Training = tuple[Run, ...]
"""Runs that differ only in where one trained model is tested, as Source's and Target's do."""


@dataclass(frozen=True)
class Job:
    trainings: tuple[Training, ...]
    """More than one are trained as a stack."""
    device: str = "cpu"
    compiled: bool = False
    save_models: bool = False
    plugins: dict[str, str] = field(default_factory=dict)


class Result(NamedTuple):
    run: Run
    summary: dict[str, Any]
    detail: dict[str, Any]
    model: bytes | None = None
    predictions: list[Any] | None = None
    """For every window of a target that has no labels."""


def labelled_domains(run: Run) -> tuple[str, ...]:
    return (run.target,) if ALGORITHMS[run.algorithm].trains_on_target else run.sources


def failed(run: Run, error: str) -> Result:
    return Result(run, {"status": "failed", "error": error}, {})


def _scalers(run: Run, dataset: Dataset) -> dict[str, Scaler]:
    return dataset.scalers_for(Scenario(run.sources, run.target))


def untrained(run: Run, dataset: Dataset, device: str = "cpu") -> tuple[Model, Examples]:
    """A run's initial model, and what it may train on. This is where the target's labels are left behind."""
    dataset = dataset.for_scenario(Scenario(run.sources, run.target))
    source = training_windows(run, dataset, labelled_domains(run)).labelled()
    labels = Labels.of(source.labels, dataset.task, clip=dataset.remaining_life)
    algorithm = build_algorithm(run, len(dataset.sensors), dataset.length, labels).to(device, non_blocking=True)
    target = Unlabelled.of(training_windows(run, dataset, (run.target,))) if algorithm.uses_target else None
    model = Model(algorithm, run, labels, dataset.sensors, dataset.classes, _scalers(run, dataset), dataset.layout)
    return model, Examples(Unlabelled.of(source), labels.encode(source.labels), target)


def train(
    runs: Sequence[Run], dataset: Dataset, device: str = "cpu", compiled: bool = False
) -> list[tuple[Model, Log]]:
    with tuned(device):
        models, examples = zip(*(untrained(run, dataset, device) for run in runs))
        trainer = Trainer(
            [model.algorithm for model in models],
            examples,
            [run.seed for run in runs],
            learning_rate=runs[0].training["learning_rate"],
            weight_decay=runs[0].training["weight_decay"],
            jitter=runs[0].training["jitter"],
            device=device,
        )
        # A plug-in may keep state in Python, which a replay would freeze.
        return list(zip(models, trainer.train(compiled, replay=device != "cpu" and not runs[0].code)))


def _result(model: Model, log: Log, job: Job, dataset: Dataset) -> Result:
    run = model.run
    whole_dataset, dataset = dataset, dataset.for_scenario(Scenario(run.sources, run.target))
    if log.error:
        return failed(run, log.error)._replace(detail={"curves": dict(log.curves)})
    try:
        summary, detail = evaluate(model, dataset)
        whole = dataset.domains[run.target].whole if run.split == "test" else None
        predicted = None if whole is None else model.in_users_terms(predictions(model, whole)).tolist()
    except Diverged as error:
        return failed(run, str(error))
    summary |= {"status": "ok", "train_seconds": round(log.seconds, 4), "compiled": job.compiled and compiler_works()}
    summary |= {"device": device_name(job.device), "stack": len(job.trainings)}
    detail |= {"curves": dict(log.curves), "gradients": dict(log.gradients)}
    if "sensors" in BACKBONES[run.backbone].provides and log.curves and run.seed == 0 and run.split == "test":
        detail["discrepancy"] = sensor_discrepancy(model, dataset)
        if model.algorithm.needs:
            detail["initial_discrepancy"] = sensor_discrepancy(untrained(run, whole_dataset, job.device)[0], dataset)
    return Result(run, summary, detail, model.to_bytes() if job.save_models else None, predicted)


def perform(job: Job, dataset: Dataset) -> list[Result]:
    """An error fails the runs that met it, and no others."""
    try:
        plugins.load_sources(job.plugins)
        with tuned(job.device):
            trained = train([runs[0] for runs in job.trainings], dataset, job.device, job.compiled)
            return [
                _result(replace(model, run=run, scalers=_scalers(run, dataset)), log, job, dataset)
                for runs, (model, log) in zip(job.trainings, trained)
                for run in runs
            ]
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
    if half := len(job.trainings) // 2:
        # The stack did not fit in memory, or the method does something that cannot be stacked.
        halves = job.trainings[:half], job.trainings[half:]
        return [result for part in halves for result in perform(replace(job, trainings=part), dataset)]
    return [failed(run, message) for run in job.trainings[0]]
