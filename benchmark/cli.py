"""The command line: a thin layer on `seabench.api`."""

import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any

from seabench.errors import UsageError
from seabench.options import build_parser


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


def _predict(model: str, file: str, plugins: Sequence[str] = (), **layout: Any) -> None:
    from seabench import load_model
    from seabench.storage.text import csv_text

    table = load_model(model, plugins).predict(file, **layout)
    sys.stdout.write(csv_text([table.columns, *table.itertuples(index=False)]))


def _dispatch(command: str, **options: Any) -> int:
    if "settings" in options:
        options["settings"] = _pairs(options["settings"])
    if command == "tables":
        options["labels"] = _labels(options.get("labels", ()))
    for name in options.keys() & {"vary", "search"}:
        options[name] = {key: text.split(",") if text else None for key, text in _pairs(options[name], False).items()}
    if command == "list":
        from seabench.listing import listing

        print(listing(**options))
    elif command == "predict":
        _predict(**options)
    elif command == "adapt":
        from seabench import adapt

        adapt(**options)
    elif command == "check":
        from seabench import check

        return int(not check(**options))
    elif command == "export":
        from seabench import export

        print(export(**options))
    elif command == "speed":
        from seabench.speed import benchmark

        benchmark(**options)
    else:
        from seabench import api

        rows = getattr(api, command)(**options)
        if command in ("run", "sweep") and len(rows) and (failures := (rows["status"] == "failed").sum()):
            print(f"seabench: {failures} of {len(rows)} runs failed; runs.csv gives each cause.", file=sys.stderr)
            return 1
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        if arguments is None:  # running as a program
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # a polite kill ends as cleanly as Ctrl-C
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
        return _dispatch(**vars(build_parser().parse_args(arguments)))
    except KeyboardInterrupt:
        print("seabench: interrupted. Finished runs are stored; the same command resumes.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except UsageError as error:
        print(f"seabench: {error}", file=sys.stderr)
        return 2
