"""Runs the checks on the methods that the user names, and says what they find."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from seabench.algorithms import ALGORITHMS, Algorithm
from seabench.backbones import BACKBONES
from seabench.checking import checks
from seabench.checking.specimen import Specimen
from seabench.errors import UsageError
from seabench.execution import tracebacks
from seabench.planning import plugins as plugin_loader
from seabench.planning.methods import names_meant_by, select_methods
from seabench.training.divergence import GradientNotFinite
from seabench.training.machine import repeatable


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "note", "FAILED"]
    text: str = ""


def _finding(name: str, specimen: Specimen) -> Finding:
    try:
        with repeatable(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "There is a performance drop")  # of `vmap`, on a CPU
            fault = checks.CHECKS[name](specimen)
    except (UsageError, GradientNotFinite) as error:
        fault = str(error)
    except Exception as error:
        if name == "stacks":  # the runner meets the same error, and then trains the runs apart
            return Finding(name, "note", f"It will train one run at a time on a GPU: {str(error).splitlines()[0]}")
        fault = tracebacks.described(error).rstrip()
    return Finding(name, "FAILED" if fault else "ok", fault)


def findings(specimen: Specimen) -> Iterator[Finding]:
    """Those of each check, but for the checks that an earlier failure would make meaningless."""
    for name in checks.CHECKS:
        if name == "sees no target label" and ALGORITHMS[specimen.method].trains_on_target:
            yield Finding(name, "note", "It trains on the target's labels, so tables show it as a bound.")
            continue
        yield (finding := _finding(name, specimen))
        if finding.verdict == "FAILED" and name in ("trains", "predicts", "repeats"):
            return


def _backbone_for(method: type[Algorithm]) -> str:
    candidates = [BACKBONES["gnn-lstm"], *BACKBONES]
    return next((each for each in candidates if method.needs <= each.provides), candidates[0]).name


def _specimens(algos: Sequence[str], backbone: str | None) -> Iterator[Specimen]:
    for text in algos:
        if not (names := names_meant_by(text)):
            raise UsageError(f"{text} is no method, nor a file that has one. Decorate the class with @register.")
        for name in names:
            chosen = BACKBONES[backbone or _backbone_for(ALGORITHMS[name])]
            [method] = select_methods([name], chosen, None)
            yield from (Specimen(name, task, chosen.name) for task in method.tasks)


def check(
    algos: str | Path | Sequence[str | Path], *, backbone: str | None = None, plugins: Sequence[str | Path] = ()
) -> bool:
    """Check methods on a tiny problem of each of their tasks, print the findings, and return whether all passed.

    Args:
        algos: `.py` files, or methods' names.
        backbone: the encoder. By default `gnn-lstm`, or else the first that has what a method needs.
        plugins: further files to load, such as a backbone's.
    """
    plugin_loader.load(plugins)
    texts = [str(text) for text in ([algos] if isinstance(algos, str | Path) else algos)]
    failures = 0
    for specimen in list(_specimens(texts, backbone)):
        print(f"{specimen.method}, {specimen.task}, on {specimen.backbone}")
        for name, verdict, text in findings(specimen):
            print(f"  {verdict:6}  {name}", *([textwrap.indent(text, " " * 12)] if text else []), sep="\n")
            failures += verdict == "FAILED"
    print(f"Failed checks: {failures}." if failures else "All checks passed.")
    return not failures
