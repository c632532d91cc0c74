"""An output folder. Each run is one file, written atomically: a summary on its first line and details on its second."""

import csv
import functools
import io
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from seabench.datasets.disk import replacing
from seabench.datasets.metrics import METRICS
from seabench.errors import UsageError
from seabench.storage.runs import Run
from seabench.studies.selection import RULES

FORMAT = 1
PACKED = "packed.jsonl"


class Record(NamedTuple):
    id: str
    run: Run
    summary: dict[str, Any]

    @property
    def ok(self) -> bool:
        return self.summary["status"] == "ok"

    @property
    def metrics(self) -> dict[str, float]:
        return self.summary.get("metrics", {})

    @property
    def risks(self) -> dict[str, float]:
        return self.summary.get("risks", {})

    def line(self) -> str:
        return json.dumps({"format": FORMAT, "id": self.id, "run": self.run.values(), **self.summary}) + "\n"

    def row(self) -> dict[str, Any]:
        run, summary = self.run, self.summary
        shared = run.data_settings | run.backbone_settings | run.training
        return {
            "dataset": run.dataset,
            "algorithm": run.algorithm,
            "source": run.source,
            "target": run.target,
            "seed": run.seed,
            "steps": run.steps,
            "status": summary["status"],
            **{name: self.metrics.get(name) for name in METRICS[summary["task"]]},
            "train_seconds": summary.get("train_seconds"),
            **self.risks,
            "profile": summary["profile"],
            "split": run.split,
            "backbone": run.backbone,
            "changed": pairs(summary["changed"]),
            "settings": pairs(shared | run.settings),
            **{name: summary.get(name, "") for name in ("device", "caveat", "error", "model", "predictions")},
            "id": self.id,
        }


def pairs(settings: dict[str, Any]) -> str:
    """As `--set` takes them."""
    return " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def slug(*parts: object) -> str:
    """A file name's stem that is safe everywhere, whatever the users' text."""
    return "_".join(re.sub(r"[^A-Za-z0-9+-]+", "-", str(part)).strip("-")[:32] for part in parts)


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    risky = isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and not re.fullmatch(r"[+-]?[\d.]+", value)
    return f"'{value}" if risky else value


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def columns(rows: Sequence[dict[str, Any]]) -> list[str]:
    """All the rows' keys, with the metrics and risks together after `status`."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    known = [*(name for task in METRICS.values() for name in task), "train_seconds", *RULES, "effective-size"]
    return list(dict.fromkeys([*names[:7], *(name for name in known if name in names), *names]))


@functools.cache
def provenance() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("seabench", "torch", "numpy", "scikit-learn")}
    revision = "unknown"
    with suppress(OSError, KeyError, ValueError, subprocess.SubprocessError):
        checkout = Path(__file__).resolve().parents[2]
        if (checkout / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
            revision = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()
        else:
            origin = metadata.distribution("seabench").read_text("direct_url.json")
            revision = json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return {**versions, "python": sys.version.split()[0], "revision": revision}


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()

    def check_writable(self) -> None:
        try:
            (self.folder / "runs").mkdir(parents=True, exist_ok=True)
            for folder in (self.folder, self.folder / "runs"):
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(f"Cannot write to {self.folder}: {error.strerror}. Choose another --out.") from None

    def lock(self) -> FileLock:
        """Held while files that summarise the folder are rewritten, so that the last writer has seen every run."""
        return FileLock(self.folder / ".lock")

    def write(self, name: str, content: str | bytes) -> Path:
        try:
            with replacing(self.folder / name) as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except OSError as error:
            raise UsageError(f"Cannot write {self.folder / name}: {error.strerror}. Stored runs are safe.") from None
        return self.folder / name

    def put(self, record: Record, detail: dict[str, Any]) -> None:
        self.write(f"runs/{record.id}.jsonl", record.line() + json.dumps(detail, separators=(",", ":")) + "\n")

    def _parse(self, line: bytes, path: Path) -> Iterator[Record]:
        try:
            summary = json.loads(line)
            if (version := summary.pop("format")) <= FORMAT:
                run = summary.pop("run")
                yield Record(summary.pop("id"), Run(**run | {"sources": tuple(run["sources"])}), summary)
                return
        except (ValueError, KeyError, TypeError, AttributeError):
            print(f"Ignoring a damaged result in {path}.", file=sys.stderr)
            return
        raise UsageError(f"{path} was stored by a newer seabench (format {version}). Upgrade to open it.")

    def records(self, only: set[str] | None = None) -> dict[str, Record]:
        found: list[Record] = []
        if (packed := self.folder / PACKED).exists():
            found += [record for line in packed.read_bytes().splitlines() for record in self._parse(line, packed)]
        for path in (self.folder / "runs").glob("[!.]*.jsonl"):
            if only is None or path.stem in only:
                with path.open("rb") as file:
                    found += self._parse(file.readline(), path)
        found.sort(key=lambda r: (r.run.dataset, r.run.algorithm, r.run.sources, r.run.target, r.run.seed, r.id))
        return {record.id: record for record in found if only is None or record.id in only}

    def detail(self, record: Record) -> dict[str, Any]:
        """Curves and predictions. A packed run has none."""
        with suppress(OSError, ValueError, IndexError):
            return json.loads((self.folder / "runs" / f"{record.id}.jsonl").read_bytes().splitlines()[1])
        return {}

    def write_index(self, records: Iterable[Record]) -> None:
        rows = [record.row() for record in records]
        names = columns(rows)
        self.write("runs.csv", csv_text([names, *([row.get(name) for name in names] for row in rows)]))

    def pack(self) -> Path:
        """Gather all summaries in one small file, which is enough to rebuild the tables and to resume."""
        with self.lock():
            return self.write(PACKED, "".join(record.line() for record in self.records().values()))

    def studies(self) -> list[dict[str, Any]]:
        """The sensitivity studies."""
        found = []
        for path in sorted((self.folder / "studies").glob("sweep_*.json")):
            try:
                found.append(json.loads(path.read_bytes()))
            except ValueError:
                raise UsageError(f"{path} is damaged. Delete it, and run its sweep again.") from None
            if found[-1]["format"] > FORMAT:
                raise UsageError(f"{path} was stored by a newer seabench. Upgrade to open it.")
        return found
