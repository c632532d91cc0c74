"""The command line: a thin layer on the Python functions."""

import atexit
import errno
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from seabench.errors import UsageError
from seabench.options import build_parser

# Named, not imported, so that `seabench --help` does not wait for PyTorch.
_COMMANDS = {
    "run": "api.run_to_records",
    "sweep": "api.sweep",
    "tables": "api.tables",
    "prune": "api.prune",
    "check": "checking.command.check",
    "list": "listing.listing",
    "adapt": "adapting.command.adapt",
    "predict": "adapting.predicting.print_predictions",
    "export": "adapting.exporting.export",
    "measure": "adapting.measure.command.measure",
    "speed": "speed.command.benchmark",
}


def _pairs(texts: Sequence[str], values_needed: bool = True) -> dict[str, str]:
    for text in texts:
        if values_needed and "=" not in text:
            raise UsageError(f"--set takes KEY=VALUE, not {text!r}.")
    return {key: value for key, _, value in (text.partition("=") for text in texts)}


def _labels(texts: Sequence[str]) -> dict[str, str]:
    """A row's name may hold `=` within its brackets."""
    labels = {}
    for text in texts:
        if not (parts := re.fullmatch(r"([^=\[]+(?:\[.*?\])?)=(.+)", text)):
            raise UsageError(f"--label takes ROW=TEXT, not {text!r}.")
        labels[parts[1]] = parts[2]
    return labels


def _keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The parser's options, with the lists of `KEY=VALUE` as the mappings that the Python functions take."""
    if "settings" in options:
        options["settings"] = _pairs(options["settings"])
    if options["command"] == "tables":
        options["labels"] = _labels(options.get("labels", ()))
    for name in options.keys() & {"vary", "search"}:
        options[name] = {key: text.split(",") if text else None for key, text in _pairs(options[name], False).items()}
    return options


def _perform(command: str, **options: Any) -> int:
    """Returns the exit status."""
    module, _, function = _COMMANDS[command].rpartition(".")
    result = getattr(import_module(f"seabench.{module}"), function)(**options)
    if command in ("list", "export"):
        print(result)
    if command in ("run", "sweep"):
        statuses = [record.status for record in result] if command == "run" else list(result.get("status", ()))
        if failures := statuses.count("failed"):
            print(f"seabench: {failures} of {len(result)} runs failed; runs.csv gives each cause.", file=sys.stderr)
            return 1
    return 1 if command == "check" and not result else 0


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # Triton would print a long list of the objects that this leaves uncollected
        gc.freeze()


def _become_a_program() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a polite kill ends as cleanly as Ctrl-C
    # The collector would go through all of PyTorch's objects again and again, and once more at exit.
    gc.set_threshold(200_000)
    atexit.register(_skip_the_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Buffered even under PYTHONUNBUFFERED, where a write that a full disk cuts short would go unnoticed.
        sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115


def _discard_output() -> None:
    """Or Python would try again at exit, and print its own error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        if arguments is None:
            _become_a_program()
        status = _perform(**_keywords(vars(build_parser().parse_args(arguments))))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("seabench: interrupted. Finished runs are stored; the same command resumes.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        _discard_output()
        return 141
    except UsageError as error:
        print(f"seabench: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(f"seabench: The output is incomplete: {error.strerror}.", file=sys.stderr)
        if arguments is None:
            _discard_output()
        return 2
