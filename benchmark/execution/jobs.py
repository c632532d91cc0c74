"""What a worker does: train some runs, and return their results. It touches no file."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.backbones.runtime.compiling import compiler_works
from seabench.datasets.domain import Dataset
from seabench.execution import tracebacks
from seabench.planning import plugins
from seabench.planning.identity import code_identity
from seabench.storage.provenance import provenance
from seabench.storage.record import Crashed, Detail, Diverged, Finished, Outcome
from seabench.storage.revisions import uses_shipped_code
from seabench.storage.run import Run
from seabench.training import fitting
from seabench.training.epochs import EpochScores
from seabench.training.evaluation import NotFinite, evaluate, predictions, sensor_discrepancy
from seabench.training.machine import device_name, repeatable
from seabench.training.model import Model
from seabench.training.snapshots import snapshot
from seabench.training.trainer import Log


class Training(NamedTuple):
    """Runs that one trained model serves. They differ only in where it is tested, as Source's and Target's do."""

    runs: tuple[Run, ...]

    @property
    def first(self) -> Run:
        return self.runs[0]


@dataclass(frozen=True)
class Job:
    trainings: tuple[Training, ...]
    """More than one are trained as a stack."""
    device: str = "cpu"
    compiled: bool = False
    save_models: bool = False
    plugins: dict[str, str] = field(default_factory=dict)
    """Their source code, by path."""

    @property
    def runs(self) -> list[Run]:
        return [run for training in self.trainings for run in training.runs]

    @property
    def first(self) -> Run:
        return self.trainings[0].first


@dataclass(frozen=True)
class Result:
    run: Run
    outcome: Outcome
    detail: Detail = field(default_factory=Detail)
    model: bytes | None = None
    predictions: list[Any] | None = None
    """For every window of a target that lacks labels."""
    versions: dict[str, str] = field(default_factory=provenance)


def crashed(run: Run, error: str, traceback: str = "") -> Result:
    return Result(run, Crashed(error, traceback))


def _for_figures(detail: Detail, model: Model, job: Job, dataset: Dataset) -> Detail:
    """The detail, with what the figures draw of a network's first seed."""
    run = model.run
    if not (detail.curves and run.seed == 0 and run.split == "test"):
        return detail
    scaled = dataset.for_scenario(run.scenario)
    initial, _ = fitting.untrained(run, dataset, job.device)
    detail = replace(detail, snapshot=snapshot(model, initial, scaled))
    if "edges" in BACKBONES[run.backbone].provides:
        detail = replace(detail, discrepancy=sensor_discrepancy(model, scaled))
        if model.algorithm.reads():
            detail = replace(detail, initial_discrepancy=sensor_discrepancy(initial, scaled))
    return detail


def _result(model: Model, log: Log, epochs: EpochScores, job: Job, dataset: Dataset) -> Result:
    run, scaled = model.run, dataset.for_scenario(model.run.scenario)
    detail = Detail(dict(log.curves), dict(log.gradients), classes=dataset.classes, sensors=dataset.sensors)
    if log.error:
        return Result(run, Diverged(log.error), detail)
    try:
        scores = evaluate(model, scaled)
        whole = scaled.domains[run.target].whole if run.split == "test" else None
        predicted = None if whole is None else model.in_users_terms(predictions(model, whole)).tolist()
    except NotFinite as error:
        return Result(run, Diverged(str(error)), detail)
    outcome = Finished(
        scores.metrics,
        scores.risks,
        train_seconds=round(log.seconds, 4),
        device=device_name(job.device),
        compiled=job.compiled and compiler_works(),
        stack=len(job.trainings),
        earlier_epochs=epochs.of(run),
        scored_windows=scores.scored_windows,
        intervals=scores.intervals,
        unscored_classes=scores.unscored_classes,
    )
    detail = _for_figures(replace(detail, true=scores.true, predicted=scores.predicted), model, job, dataset)
    saved = model.with_familiar(scaled).to_bytes() if job.save_models else None
    return Result(run, outcome, detail, saved, predicted)


def _results(job: Job, dataset: Dataset) -> list[Result]:
    plugins.load_sources(job.plugins)
    first = job.first
    if uses_shipped_code(first) and code_identity(ALGORITHMS[first.algorithm], BACKBONES[first.backbone]) != first.code:
        raise RuntimeError("the worker has other code than the command: an edit since it started, or another version")
    results = []
    with repeatable(job.device):
        epochs = EpochScores([training.runs for training in job.trainings], dataset)
        firsts = [training.first for training in job.trainings]
        trained = fitting.train(firsts, dataset, job.device, job.compiled, epochs.record)
        for training, (model, log) in zip(job.trainings, trained):
            for run in training.runs:
                tested = replace(model, run=run, scalers=dataset.scalers_for(run.scenario))
                results.append(_result(tested, log, epochs, job, dataset))
    return results


def perform(job: Job, dataset: Dataset) -> list[Result]:
    """One result for each of the job's runs. An error fails the runs that met it, and no others."""
    try:
        return _results(job, dataset)
    except Exception as error:
        message, traceback = f"{type(error).__name__}: {error}", tracebacks.described(error)
    if half := len(job.trainings) // 2:
        # The stack did not fit in memory, or the method does something that cannot be stacked.
        halves = job.trainings[:half], job.trainings[half:]
        return [result for part in halves for result in perform(replace(job, trainings=part), dataset)]
    return [crashed(run, message, traceback) for run in job.runs]
