"""`seabench speed`: training steps beside a plain PyTorch script, and the waits around them."""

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
import torch

from seabench import api
from seabench.algorithms import ALGORITHMS
from seabench.datasets.domain import Dataset, build_domain
from seabench.datasets.windows import cut
from seabench.errors import UsageError
from seabench.execution import costs, scheduling
from seabench.planning.plan import Plan, make_plan
from seabench.planning.profiles import PROFILES
from seabench.planning.request import Request
from seabench.reporting import formats
from seabench.reporting.tables.table import Cell, Table
from seabench.storage import tracking
from seabench.storage.provenance import provenance
from seabench.storage.record import Finished
from seabench.storage.store import Store, detail_line, record_line
from seabench.training import evaluation, fitting
from seabench.training.machine import check_device, device_name
from seabench.training.replay import WARM_UP

SHAPES = {"cmapss": (14, 60, 10), "dsads": (45, 125, 25), "opportunity": (110, 128, 16)}
"""Sensors, window and patch."""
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
    return make_plan(Request(algos, scenarios=["1:2"], seeds=1, steps=steps), dataset)


def _step_milliseconds(shape: str, name: str, seconds: float, device: str, compiled: bool) -> float:
    """Per run. On a GPU the runs train as a stack of the default size."""
    plan = _random_plan(shape, [name], 1)
    [run], dataset = plan.runs(), plan.dataset
    if device == "cpu":
        stack, estimate, untimed = 1, costs.seconds(run, dataset), int(compiled)
    else:
        stack = scheduling.stack_size(run, dataset, torch.cuda.mem_get_info(device)[0])
        estimate, untimed = costs.gpu_seconds(run, dataset, stack), WARM_UP + 1
    steps = max(24, round(seconds / estimate))
    runs = [replace(run, steps=steps, seed=index % PROFILES["paper"].seeds) for index in range(stack)]
    model, log = fitting.train(runs, dataset, device, compiled)[0]
    return 1000 * log.seconds / (steps - untimed * len(model.algorithm.stages()))


def _yardstick_milliseconds(script: str, shape: str, seconds: float, device: str) -> float:
    estimate = {"cmapss": 20, "dsads": 60, "opportunity": 600}[shape] if device == "cpu" else 5
    options = [shape, "--steps", str(max(4, round(seconds * 1000 / estimate))), "--device", device]
    done = subprocess.run([sys.executable, script, *options], capture_output=True, text=True)
    try:
        return float(done.stdout)
    except ValueError:
        message = f"`{script} {' '.join(options)}` must print milliseconds per step. {done.stderr[-300:]}"
        raise UsageError(message) from None


def _steps(
    shapes: Sequence[str], algos: Sequence[str], yardstick: str | None, seconds: float, device: str, rounds: int
) -> Table:
    compiled = scheduling.has_compiler()
    names = [algorithm.name for algorithm in _random_plan(shapes[0], algos, 1).algorithms]
    names = [name for name in names if name not in ("Boosting", "Target")]  # no steps; the same steps as Source
    rows = [(name, name, compiled) for name in names if name != "SEA++"]
    if "SEA++" in names:
        rows = [("SEA++", "SEA++", compiled), ("SEA++, not compiled", "SEA++", False), *rows]
    cells: dict[str, list[Cell]] = {}
    for shape in shapes:
        times: dict[str, list[float]] = {}
        for _ in range(rounds):
            if yardstick:
                times.setdefault("yardstick", []).append(_yardstick_milliseconds(yardstick, shape, seconds, device))
            for title, name, mode in rows:
                times.setdefault(title, []).append(_step_milliseconds(shape, name, seconds, device, mode))
        medians = {name: statistics.median(rounds) for name, rounds in times.items()}
        for name, median in medians.items():
            ratio = f"{medians['yardstick'] / median:.2f}" if yardstick else ""
            cells.setdefault(name, [Cell(name)]).extend([Cell(f"{median:.3g}"), Cell(ratio)])
    header = ["Method", *(title for shape in shapes for title in (f"{shape} ms", f"{shape} ratio"))]
    notes = f"Medians; alternating rounds: {rounds}. A ratio is the yardstick's time for SEA++ over this row's."
    title = "A training step on one core" if device == "cpu" else f"A step of one run on {device_name(device)}"
    return Table(title, _machine(), header, list(cells.values()), notes)


def _machine() -> str:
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
        make_plan(Request(algos, "demo-rul", seeds=round(count / 12 / len(algos)), steps=200)),
        np.random.default_rng(0),
    )
    (store.folder / "runs").mkdir()
    detail = detail_line(origin.detail(template))
    for run in plan.runs():
        outcome = Finished({"rmse": random.uniform(10, 30), "score": random.uniform(500, 5000)})
        record = replace(template, id=run.id, run=run, outcome=outcome, context=plan.context(run))
        (store.folder / "runs" / f"{run.id}.jsonl").write_text(record_line(record) + detail)
    return ["--algos", *algos, "--dataset", "demo-rul", "--seeds", str(len(plan.seeds)), "--steps", "200"]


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
    [(model, _)] = fitting.train(plan.runs(), plan.dataset)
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
    rounds: int = 3,
    device: str = "cpu",
    data_dir: str | None = None,
    out: str | None = None,
) -> None:
    check_device(device)
    if rounds < 1:
        raise UsageError(f"--rounds must be at least 1, not {rounds}.")
    if yardstick and not Path(yardstick).is_file():
        raise UsageError(f"There is no file {yardstick}.")
    timers: dict[str, Any] = {"waits": _waits, "cores": _cores}
    for part in parts:
        if part == "steps":
            table = _steps(shapes, algos, yardstick, seconds, device, rounds)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    rows = [[Cell(name), Cell(f"{value:.2f}")] for name, value in timers[part](data_dir, Path(scratch))]
                except subprocess.CalledProcessError as error:
                    raise UsageError(f"A timed command failed: {error.stderr.decode()[-500:]}") from None
            table = Table(part.capitalize(), _machine().partition("; ")[2], ["What", "Seconds"], rows)
        print(formats.terminal(table), end="\n\n", flush=True)
        if out:
            name = "gpu" if part == "steps" and device != "cpu" else part
            Store(out).write(f"{name}.md", formats.markdown([table]))
