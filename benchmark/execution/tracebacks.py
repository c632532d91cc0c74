"""Where a method's exception came from, as text that can cross from a worker and go in a run's file."""

import traceback
from types import TracebackType

from seabench.errors import UsageError

_PLUMBING = ("seabench.execution", "seabench.training", "seabench.checking", "seabench.planning", "torch", "contextlib")


def _is_plumbing(trace: TracebackType) -> bool:
    module = trace.tb_frame.f_globals.get("__name__", "")
    return any(module == name or module.startswith(f"{name}.") for name in _PLUMBING)


def described(error: BaseException) -> str:
    """The traceback from the method's first frame on, or all of it if no method was running.

    It is empty for a `UsageError`, whose message says all.
    """
    if isinstance(error, UsageError):
        return ""
    trace = error.__traceback__
    while trace and _is_plumbing(trace):
        trace = trace.tb_next
    return "".join(traceback.format_exception(type(error), error, trace or error.__traceback__))
