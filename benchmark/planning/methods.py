"""From the names in `--algos` to methods that fit the task and the backbone."""

from collections.abc import Sequence

from seabench.algorithms import ALGORITHMS, Algorithm
from seabench.backbones import BACKBONES, Backbone
from seabench.errors import UsageError
from seabench.planning import paper, plugins


def _group(name: str) -> list[type[Algorithm]]:
    groups = {
        "all": [algorithm.name for algorithm in ALGORITHMS if not algorithm.variant_of],
        "paper": [*paper.BOUNDS, *paper.BASELINES, *paper.PROPOSED],
        "ablations": [*paper.ABLATIONS, "SEA++"],
    }
    return [ALGORITHMS[member] for member in groups.get(name.casefold(), [])]


def names_meant_by(text: str) -> list[str]:
    """The methods that a group, a `.py` file or another spelling stands for. Empty for an unknown name."""
    if text.endswith(".py"):
        return plugins.load([text])
    members = [ALGORITHMS[text]] if text in ALGORITHMS else _group(text)
    return [algorithm.name for algorithm in members]


def objection(algorithm: type[Algorithm], backbone: type[Backbone], task: str | None) -> str:
    """Why the method cannot run on this backbone and task, if it cannot."""
    if task and task not in algorithm.tasks:
        fitting = ", ".join(other.name for other in _group("all") if task in other.tasks)
        return f"{algorithm.name} does only {algorithm.tasks[0]}, and this is {task}. Choose from: {fitting}."
    if missing := algorithm.needs - backbone.provides:
        fitting = ", ".join(other.name for other in BACKBONES if algorithm.needs <= other.provides)
        lacking = "sensor graphs" if missing & {"sensors", "edges"} else " and ".join(sorted(missing))
        return f"{algorithm.name} needs {lacking}, which {backbone.name} lacks. Choose a --backbone from: {fitting}."
    return ""


def select_methods(names: Sequence[str], backbone: type[Backbone], task: str | None) -> tuple[type[Algorithm], ...]:
    """A group gives its members that fit. A method that is named, or defined in a named file, must fit.

    Args:
        names: of methods, groups or `.py` files.
        backbone: the encoder that they will share.
        task: None while the data is unread.
    """
    chosen: list[type[Algorithm]] = []
    for name in names:
        if group := _group(name):
            chosen += [algorithm for algorithm in group if not objection(algorithm, backbone, task)]
            continue
        for member in plugins.load([name]) if name.endswith(".py") else [name]:
            if reason := objection(ALGORITHMS[member], backbone, task):
                raise UsageError(reason)
            chosen.append(ALGORITHMS[member])
    if not chosen:
        raise UsageError(f"--algos names no registered method that runs on {backbone.name}.")
    return tuple(dict.fromkeys(chosen))
