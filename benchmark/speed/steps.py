"""Training steps, beside those of a yardstick: a plain PyTorch script that prints its milliseconds per step."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch

from seabench.errors import UsageError
from seabench.execution import costs, scheduling
from seabench.planning.profiles import PROFILES
from seabench.reporting.tables.table import Cell, Table
from seabench.speed.problems import ADATIME, SHAPES, Shape, machine, random_plan, with_steps
from seabench.training import fitting
from seabench.training.machine import device_name
from seabench.training.replay import WARM_UP


@dataclass(frozen=True)
class Stopwatch:
    seconds: float
    """The length of each timing."""
    rounds: int
    device: str

    def ours(self, shape: Shape, name: str, compiled: bool) -> float:
        """Milliseconds per step and run. On a GPU the runs train as a stack of the default size."""
        plan = random_plan(shape, [name])
        [run], dataset = plan.runs(), plan.dataset
        if self.device == "cpu":
            stack, estimate, untimed = 1, costs.pass_seconds(run, dataset), int(compiled)
        else:
            stack = scheduling.stack_size(run, dataset, torch.cuda.mem_get_info(self.device)[0])
            estimate, untimed = costs.gpu_seconds(run, dataset, stack), WARM_UP + 1
        steps = max(24, round(self.seconds / estimate))
        seeds = PROFILES["paper"].seeds
        runs = [replace(run, steps=steps, seed=index % seeds, scored_every=0) for index in range(stack)]
        model, log = fitting.train(runs, dataset, self.device, compiled)[0]
        return 1000 * log.seconds / (steps - untimed * len(model.algorithm.stages()))

    def yardstick(self, command: Sequence[str], shape: Shape) -> float:
        plan = random_plan(shape, ["Source"])
        estimate = 2 * costs.pass_seconds(plan.runs()[0], plan.dataset) if self.device == "cpu" else 0.005
        line = [*command, "--steps", str(max(4, round(self.seconds / estimate))), "--device", self.device]
        done = subprocess.run([sys.executable, *line], capture_output=True, text=True)
        try:
            return float(done.stdout)
        except ValueError:
            raise UsageError(f"`{' '.join(line)}` must print milliseconds per step. {done.stderr[-300:]}") from None

    def medians(self, shape: Shape, names: Sequence[str], main: str, yardstick: Sequence[str]) -> dict[str, float]:
        """By row. The method `main` is the yardstick's, and is also timed without compiling."""
        timers = {"yardstick": partial(self.yardstick, yardstick, shape)} if yardstick else {}
        for name in sorted(names, key=lambda name: name != main):
            timers[name] = partial(self.ours, shape, name, scheduling.has_compiler())
            if name == main:
                timers[f"{name}, not compiled"] = partial(self.ours, shape, name, False)
        rounds = [[timer() for timer in timers.values()] for _ in range(self.rounds)]
        return dict(zip(timers, map(statistics.median, zip(*rounds))))

    def table(self, what: str, main: str, columns: dict[str, dict[str, float]]) -> Table:
        rows: dict[str, list[Cell]] = {}
        for medians in columns.values():
            for name, median in medians.items():
                ratio = f"{medians['yardstick'] / median:.2f}" if "yardstick" in medians else ""
                rows.setdefault(name, [Cell(name)]).extend([Cell(f"{median:.4g}"), Cell(ratio)])
        header = ["Method", *(title for column in columns for title in (f"{column} ms", f"{column} ratio"))]
        notes = f"Medians of {self.rounds} rounds in turn. A ratio is the yardstick's time for {main} over the row's."
        where = "one core" if self.device == "cpu" else f"{device_name(self.device)}, per run"
        return Table(f"A step of {what} on {where}", f"random data; {machine()}", header, list(rows.values()), notes)


def of_the_graph_network(watch: Stopwatch, shapes: Sequence[str], algos: Sequence[str], yardstick: str | None) -> Table:
    names = with_steps(algos, SHAPES[shapes[0]])
    columns = {}
    for shape in shapes:
        columns[shape] = watch.medians(SHAPES[shape], names, "SEA++", [yardstick, shape] if yardstick else [])
    return watch.table("gnn-lstm", "SEA++", columns)


def of_adatimes_network(watch: Stopwatch, yardstick: str | None) -> Table:
    medians = watch.medians(ADATIME, ["DANN"], "DANN", [yardstick] if yardstick else [])
    return watch.table("adatime-cnn", "DANN", {"ucihar": medians})
