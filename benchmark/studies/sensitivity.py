"""Sensitivity studies: vary one setting at a time, with all others as they are."""

from collections.abc import Mapping, Sequence
from typing import Any

import optuna

from seabench.datasets.metrics import HIGHER_IS_BETTER, METRICS
from seabench.errors import UsageError
from seabench.execution.runner import Runner
from seabench.planning.plan import Plan
from seabench.storage.record import Record
from seabench.storage.run import Run
from seabench.storage.sweeps import Sweep, SweepCell, write_sweep
from seabench.studies import journals

PAPER_SWEEPS = ("lambda_sca", "lambda_sfa", "heads", "patch")


def paper_values(key: str, plan: Plan) -> list[Any]:
    if key.rpartition(".")[2].startswith("lambda_"):
        return [0.001, 0.01, 0.1, 1, 10]
    if key == "heads":
        return [1, 2, 3, 4]
    if key == "patch":
        sizes = range(4, 11) if plan.dataset.task == "regression" else (2, 4, 8, 16, 32)
        return [size for size in sizes if size <= plan.dataset.length]
    raise UsageError(f"Say which values of {key} to try, as in --vary {key}=A,B,C.")


def sensitivity(plan: Plan, runner: Runner, grids: Mapping[str, Sequence[Any] | None]) -> list[Record]:
    """Train and store one study per setting and method.

    Args:
        plan: the runs with nothing varied.
        runner: trains the runs that are missing.
        grids: the values to try, by the setting's key; None for the paper's.
    """
    values = {key: list(dict.fromkeys(given or paper_values(key, plan))) for key, given in grids.items()}
    plans = {(key, value): plan.with_settings({key: value}) for key in values for value in values[key]}
    runs = {cell: varied.runs() for cell, varied in plans.items()}
    records = _complete(runner, plans, runs, unvaried={run.id for run in plan.runs()})
    if runner.how.dry_run:
        return list(records.values())

    for key in values:
        for method in (algorithm.name for algorithm in plan.algorithms):
            by_value = {value: [run for run in runs[key, value] if run.algorithm == method] for value in values[key]}
            distinct = {run.id for of_value in by_value.values() for run in of_value[:1]}
            if len(distinct) >= min(2, len(by_value)):  # or else the method lacks this setting
                _write_study(plan, runner, method, key, by_value, records)
    return list(records.values())


def _complete(
    runner: Runner, plans: Mapping[Any, Plan], runs: Mapping[Any, list[Run]], unvaried: set[str]
) -> dict[str, Record]:
    """All cells that share their data train as one grid, which keeps every worker busy."""
    records: dict[str, Record] = {}
    for plan in {id(plan.dataset): plan for plan in plans.values()}.values():
        grid = [run for cell in plans if plans[cell].dataset is plan.dataset for run in runs[cell]]
        records |= runner.complete(plan, grid, listed=unvaried)
    return records


def _write_study(
    plan: Plan, runner: Runner, method: str, key: str, by_value: dict[Any, list[Run]], records: dict[str, Record]
) -> None:
    cells = [
        SweepCell(str(value), [records[run.id].id if run.id in records else run.id for run in runs])
        for value, runs in by_value.items()
    ]
    sweep = Sweep(plan.dataset.name, plan.dataset.task, method, key, cells)
    metric = next(iter(METRICS[sweep.task]))
    direction = "maximize" if metric in HIGHER_IS_BETTER else "minimize"
    study = journals.new_study(sweep.name, direction, optuna.samplers.RandomSampler(0))  # type: ignore[arg-type]
    for value, runs in by_value.items():
        study.enqueue_trial({key: str(value)})
        trial = study.ask()
        trial.suggest_categorical(key, [cell.value for cell in cells])
        journals.tell(
            study, trial, [records[run.id].metrics.get(metric) if run.id in records else None for run in runs]
        )
    write_sweep(runner.store, sweep)
    journals.write_journal(runner.store, sweep.name, [study])
    means = ["no result" if trial.value is None else f"{trial.value:.2f}" for trial in study.trials]
    listed = ", ".join(f"{cell.value}: {mean}" for cell, mean in zip(cells, means))
    runner.say(f"{method}, mean {metric} by {key}: {listed}")
