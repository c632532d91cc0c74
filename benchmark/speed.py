"""`seabench speed`: training steps beside a plain PyTorch script, and the waits around them."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky
import numpy as np

from seabench import api, costs, evaluation, jobs, scheduling, tracking
from seabench.algorithms import ALGORITHMS
from seabench.datasets.domain import Dataset, build_domain
from seabench.datasets.windows import cut
from seabench.errors import UsageError
from seabench.plan import Plan
from seabench.reporting import formats
from seabench.reporting.formats import Cell, Table
from seabench.request import Request
from seabench.store import Record, Store, provenance

SHAPES = {"cmapss": (14, 60, 10), "dsads": (45, 125, 25), "opportunity": (110, 128, 16)}
"""Sensors, window and patch."""
ROUNDS = 3
Timing = tuple[str, float]


def _random_plan(shape: str, algos: Sequence[str], steps: int) -> Plan:
    sensors, length, patch = SHAPES[shape]
    random, domains = np.random.default_rng(0), {}
    for name in "12":
        signal = random.normal(size=(2000 + length, sensors))
        windows = cut(signal, [len(signal)], length, 1, random.integers(4, size=len(signal)))
        domains[name] = build_domain(name, windows, windows[:250], "none")
    names = tuple(map(str, range(sensors)))
    dataset = Dataset(f"{shape} shape", "classification", names, domains, tuple("abcd"), defaults={"patch": patch})
    return Plan(Request(algos, scenarios=["1:2"], seeds=1, steps=steps), dataset)


def _step_milliseconds(shape: str, name: str, seconds: float, compiled: bool) -> float:
    plan = _random_plan(shape, [name], 1)
    [run] = plan.runs()
    run = replace(run, steps=max(12, round(seconds / costs.seconds(run, plan.dataset))))
    [(model, log)] = jobs.train([run], plan.dataset, compiled=compiled)
    untimed = len(model.algorithm.stages()) * compiled  # each stage's first step compiles
    return 1000 * log.seconds / (run.steps - untimed)


def _yardstick_milliseconds(script: str, shape: str, seconds: float) -> float:
    steps = max(4, round(seconds * 1000 / {"cmapss": 20, "dsads": 60, "opportunity": 600}[shape]))
    done = subprocess.run([sys.executable, script, shape, "--steps", str(steps)], capture_output=True, text=True)
    try:
        return float(done.stdout)
    except ValueError:
        raise UsageError(
            f"`{script} {shape} --steps {steps}` must print milliseconds per step. {done.stderr[-300:]}"
        ) from None


def _steps(shapes: Sequence[str], algos: Sequence[str], yardstick: str | None, seconds: float) -> Table:
    compiled = scheduling.has_compiler()
    names = [algorithm.name for algorithm in _random_plan(shapes[0], algos, 1).algorithms]
    names = [name for name in names if name not in ("Boosting", "Target")]  # no steps; the same steps as Source
    cells: dict[str, list[Cell]] = {}
    for shape in shapes:
        times: dict[str, list[float]] = {}
        for _ in range(ROUNDS):
            if yardstick:
                times.setdefault("yardstick", []).append(_yardstick_milliseconds(yardstick, shape, seconds))
            for name in sorted(names, key=lambda name: name != "SEA++"):
                times.setdefault(name, []).append(_step_milliseconds(shape, name, seconds, compiled))
                if name == "SEA++":
                    times.setdefault("SEA++, not compiled", []).append(_step_milliseconds(shape, name, seconds, False))
        medians = {name: statistics.median(own) for name, own in times.items()}
        for name, median in medians.items():
            ratio = f"{medians['yardstick'] / median:.2f}" if yardstick else "-"
            cells.setdefault(name, [Cell(name)]).extend([Cell(f"{median:.2f}"), Cell(ratio)])
    header = ["Method", *(title for shape in shapes for title in (f"{shape} ms", f"{shape} ratio"))]
    notes = f"The median of {ROUNDS} alternating rounds. A ratio is the yardstick's time for SEA++ over this row's."
    return Table("A training step on one core", _machine(), header, list(cells.values()), notes)


def _machine() -> str:
    import torch

    versions = provenance()
    vectors = torch.backends.cpu.get_cpu_capability()
    return (
        f"random data; {loky.cpu_count()} cores, {vectors}; torch {versions['torch']}; revision {versions['revision']}"
    )


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _command(*arguments: object, **environment: str) -> float:
    line = [sys.executable, "-m", "seabench", *map(str, arguments)]
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("TORCHINDUCTOR_CACHE_DIR", "MLFLOW_TRACKING_URI")
    }
    return _timed(lambda: subprocess.run(line, env=inherited | environment, check=True, capture_output=True))


def _fill(store: Store, count: int) -> list[str]:
    """Store a grid of about `count` runs, as copies of one with random metrics. Returns the grid's options."""
    api.run(
        "SEA++", "demo-rul", scenarios="1:2", seeds=1, steps=200, out=store.folder / "one", mlflow=False, quiet=True
    )
    [template] = (origin := Store(store.folder / "one")).records().values()
    algos = [
        algorithm.name
        for algorithm in ALGORITHMS
        if "regression" in algorithm.tasks and not algorithm.needs - {"sensors", "edges"}
    ][:21]
    plan, random = (
        Plan(Request(algos, "demo-rul", seeds=round(count / 12 / len(algos)), steps=200)),
        np.random.default_rng(0),
    )
    (store.folder / "runs").mkdir()
    detail = json.dumps(origin.detail(template))
    for run in plan.runs():
        record = Record(
            run.id,
            run,
            template.summary | {"metrics": {"rmse": random.uniform(10, 30), "score": random.uniform(500, 5000)}},
        )
        (store.folder / "runs" / f"{run.id}.jsonl").write_text(record.line() + detail)
    return ["--algos", *algos, "--dataset", "demo-rul", "--seeds", str(plan.seeds), "--steps", "200"]


def _waits(data_dir: str | None, scratch: Path) -> Iterator[Timing]:
    cache = {"SEABENCH_CACHE": str(scratch / "cache")}
    yield "seabench --help", _command("--help")
    yield "seabench list", _command("list")
    if data_dir:
        for when in ("first", "cached"):
            yield (
                f"C-MAPSS, {when} load: a whole --dry-run",
                _command("run", "--data-dir", data_dir, "--dry-run", **cache),
            )
    one_run = ["run", "--algos", "SEA++", "--scenarios", "1:2", "--seeds", 1, "--steps", 2, "--no-mlflow"]
    one_run += ["--data-dir", data_dir] if data_dir else ["--dataset", "demo-rul"]
    for index, (title, mode) in enumerate(
        (("not compiled", "off"), ("first compilation", "on"), ("cached compilation", "on"))
    ):
        yield (
            f"A two-step run, {title}",
            _command(*one_run, "--compile", mode, "--out", scratch / f"run{index}", **cache),
        )

    plan = _random_plan("cmapss", ["SEA++"], 1)
    [(model, _)] = jobs.train(plan.runs(), plan.dataset)
    yield "Evaluating 250 C-MAPSS-shaped windows", _timed(lambda: evaluation.evaluate(model, plan.dataset))
    for count in (2_500, 25_000):
        store = Store(scratch / f"grid{count}")
        grid = _fill(store, count)
        records = store.records()
        yield f"Resuming {len(records):,} finished runs", _command("run", *grid, "--out", store.folder, "--no-mlflow")
        yield f"Tables and report of {len(records):,} runs", _command("tables", "--out", store.folder, "--no-mlflow")
    if "MLFLOW_TRACKING_URI" not in os.environ:  # invented runs must not reach a real server
        some = list(records.values())
        yield "MLflow: a new database and one run", _timed(lambda: tracking.synchronise(store, some[:1]))
        yield "MLflow: 100 more runs", _timed(lambda: tracking.synchronise(store, some[:101]))


def _cores(data_dir: str | None, scratch: Path) -> Iterator[Timing]:
    cores = loky.cpu_count()
    data = ["--data-dir", data_dir] if data_dir else ["--dataset", "demo-rul"]
    grid = ["run", "--algos", "SEA++", *data, "--scenarios", "1:2", "--steps", 1500, "--no-mlflow"]
    _command(*grid, "--seeds", 1, "--out", scratch / "compile")
    for workers in sorted({1, cores}):
        seconds = _command(*grid, "--seeds", 6 * cores, "--workers", workers, "--out", scratch / f"workers{workers}")
        yield f"{6 * cores} quick SEA++ runs, --workers {workers}", seconds


def benchmark(
    yardstick: str | None = None,
    algos: Sequence[str] = ("all",),
    shapes: Sequence[str] = tuple(SHAPES),
    parts: Sequence[str] = ("steps", "waits", "cores"),
    seconds: float = 1.0,
    data_dir: str | None = None,
    out: str | None = None,
) -> None:
    if yardstick and not Path(yardstick).is_file():
        raise UsageError(f"There is no file {yardstick}.")
    timers: dict[str, Any] = {"waits": _waits, "cores": _cores}
    for part in parts:
        if part == "steps":
            table = _steps(shapes, algos, yardstick, seconds)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    rows = [[Cell(name), Cell(f"{value:.2f}")] for name, value in timers[part](data_dir, Path(scratch))]
                except subprocess.CalledProcessError as error:
                    raise UsageError(f"A timed command failed: {error.stderr.decode()[-500:]}") from None
            table = Table(part.capitalize(), _machine().partition("; ")[2], ["What", "Seconds"], rows)
        print(formats.terminal(table), end="\n\n", flush=True)
        if out:
            Store(out).write(f"{part}.md", formats.markdown([table]))
