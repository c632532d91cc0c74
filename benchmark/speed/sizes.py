"""How a step's time and memory grow with the window and the sensors, and how good the memory's estimate is."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import loky
import psutil

from seabench.execution import costs
from seabench.reporting.tables.table import Cell, Table
from seabench.speed.problems import Shape, machine, random_plan, with_steps
from seabench.training import fitting

LENGTHS = (1280, 5120)
MANY_SENSORS = Shape(200, 64, {"patch": 16})


def _training(shape: Shape, name: str) -> tuple[float, float, float]:
    """Milliseconds per step, and the megabytes that training added and that were expected. It needs a new process."""
    plan, process = random_plan(shape, [name]), psutil.Process()
    run, before, peak = replace(plan.runs()[0], steps=4, scored_every=0), process.memory_info().rss, 0
    with ThreadPoolExecutor(1) as thread:
        training = thread.submit(fitting.train, [run], plan.dataset)
        while not wait([training], timeout=0.02).done:  # it frees nothing until it ends, so sampling finds the peak
            peak = max(peak, process.memory_info().rss - before)
    [(_, log)] = training.result()
    return 1000 * log.seconds / run.steps, peak / 2**20, costs.step_bytes(run, plan.dataset) / 2**20


def growth(algos: Sequence[str]) -> Table:
    shapes = [*(Shape(1, length, {"patch": 16}) for length in LENGTHS), MANY_SENSORS]
    rows = []
    for name in with_steps(algos, shapes[0]):
        figures: list[float] = []
        for shape in shapes:
            with loky.ProcessPoolExecutor(1) as process:
                figures += process.submit(_training, shape, name).result()
        rows.append([Cell(name), *(Cell(f"{figure:.0f}") for figure in figures)])
    header = [f"{shape.sensors} x {shape.length}: {what}" for shape in shapes for what in ("ms", "MB", "MB expected")]
    notes = "Sensors x steps, with patches of 16. Four steps, not compiled."
    return Table("Long windows and many sensors", f"random data; {machine()}", ["Method", *header], rows, notes)
