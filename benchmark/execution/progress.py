"""What the user sees of a grid: its size, how long it will take, and each run as it ends."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from seabench.datasets.domain import Dataset
from seabench.execution import scheduling
from seabench.execution.estimates import expected_seconds
from seabench.execution.jobs import Job
from seabench.planning.plan import Plan
from seabench.planning.request import Execution
from seabench.storage.record import Crashed, Finished, Record
from seabench.storage.text import counted


def plain_console(quiet: bool) -> Console:
    """Prints users' text as it is."""
    return Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def announcement(plan: Plan, planned: int, jobs: Sequence[Job], workers: int, how: Execution) -> str:
    """The lines before a grid of `planned` runs, of which `jobs` are still to do."""
    dataset = plan.dataset
    name = f"{dataset.name} ({dataset.caveat})" if dataset.caveat else dataset.name
    stored = planned - sum(len(job.runs) for job in jobs)
    counts = f"{name}, profile {plan.request.profile}: {planned:,} runs, {stored:,} already stored."
    if not jobs:
        return counts
    seconds = expected_seconds(jobs, dataset, workers, how)
    where = counted(workers, "CPU worker") if how.device == "cpu" else f"a fast GPU, with {counted(workers, 'worker')}"
    lines = [f"{counts} Estimate: {duration(seconds)} on {where}."]
    if not workers:
        lines.append("The scheduler has no workers yet. Training starts when one joins.")
    if seconds > 3600 and plan.request.profile == "paper":
        lines.append("For a first look, add --profile quick. An interrupted grid resumes where it stopped.")
    if not (how.scheduler or scheduling.has_compiler()) and scheduling.wants_compiling(jobs[0].first, dataset, how):
        lines.append("No C++ compiler was found, so training runs eagerly and takes about half as long again.")
    return "\n".join(lines)


def about_shipped(standing_in: Sequence[Record], asked: bool) -> str:
    """Which shipped runs stand in, or would if the user `asked`."""
    names = ", ".join(dict.fromkeys(record.run.algorithm for record in standing_in))
    if not asked:
        return (
            f"seabench ships {counted(len(standing_in), 'run')} of these ({names}). --shipped takes them as they are."
        )
    if not standing_in:
        return "No shipped run matches the runs that are missing. `seabench list shipped` shows what there is."
    return f"Shipped with seabench, and taken in place of training: {counted(len(standing_in), 'run')} ({names})."


def summary(record: Record) -> str:
    figures = ", ".join(f"{name} {value:.2f}" for name, value in record.metrics.items())
    if isinstance(record.outcome, Finished) and record.outcome.scored_windows:
        figures += f" on {counted(record.outcome.scored_windows, 'window')}"
    return f"{record.run}: {record.error or figures or 'done'}"


@contextmanager
def progress(
    console: Console, planned: int, jobs: Sequence[Job], dataset: Dataset
) -> Iterator[Callable[[Record], None]]:
    """Gives the function to call as each run ends. A terminal shows a bar; a log gets a line per run."""
    seconds = {run.id: scheduling.seconds(job, dataset) / len(job.runs) for job in jobs for run in job.runs}
    done = planned - len(seconds)
    places_shown: set[str] = set()
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    has_bar = console.is_terminal and not console.quiet  # a bar takes over the output, and would hide a debugger's
    with Progress(*columns, console=console, transient=True, disable=not has_bar) as bar:
        task = bar.add_task(f"{done}/{planned} runs", total=sum(seconds.values()))

        def advance(record: Record) -> None:
            nonlocal done
            done += 1
            bar.update(task, advance=seconds[record.run.id], description=f"{done}/{planned} runs")
            if not (console.is_terminal and record.ok):
                console.print(f"[{done}/{planned}] {summary(record)}")
            if isinstance(record.outcome, Crashed) and (traceback := record.outcome.traceback):
                place = traceback.partition(record.error)[0]
                if place not in places_shown:  # once for all the runs that fail there
                    places_shown.add(place)
                    print(f"{record.run} failed:\n{traceback}", file=sys.stderr)

        yield advance
