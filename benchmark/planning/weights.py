"""Refuses a loss weight that would weigh nothing, as when `lambda_moment` is declared for the term `moments`."""

from dataclasses import replace

from seabench.algorithms import ALGORITHMS
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.planning.source_code import SourceCode
from seabench.storage.run import Run
from seabench.training.fitting import train

PREFIX = "lambda_"
REHEARSAL_STEPS = 20
"""Enough for every stage to make a step."""


def check_weights(run: Run, dataset: Dataset) -> None:
    """A weight is in use if the code names its term or reads the weight, or if a rehearsal gives its term."""
    words = SourceCode(ALGORITHMS[run.algorithm]).words
    weights = [key for key in run.settings if key.startswith(PREFIX)]
    doubtful = [key for key in weights if not words & {key, key.removeprefix(PREFIX), PREFIX}]
    if not doubtful:
        return
    try:
        [(_, log)] = train([replace(run, steps=REHEARSAL_STEPS)], dataset)
    except Exception:
        return  # the run itself will report this
    for key in doubtful:
        if key.removeprefix(PREFIX) not in log.curves and not log.error:
            raise UsageError(
                f"{run.algorithm} declares {key}, but has no loss term {key.removeprefix(PREFIX)!r} for it to weigh. "
                f"Its terms are: {', '.join(log.curves)}."
            )
