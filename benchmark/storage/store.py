"""An output folder. Each run is one file, written atomically: its record on line 1 and its detail on line 2."""

import json
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import TypeAdapter

from seabench.datasets.disk import holds_results, replacing
from seabench.errors import UsageError
from seabench.storage import format_1, index
from seabench.storage.record import Detail, Finished, Record
from seabench.storage.run import digest

FORMAT = 2
PACKED = "packed.jsonl"
WRITTEN = ("runs.csv", "runs", "tables", "predictions", "studies")
"""Where in a folder seabench writes files that could have the names of a user's data."""
_RECORD, _DETAIL = TypeAdapter(Record), TypeAdapter(Detail)


def _line(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")) + "\n"


def record_line(record: Record) -> str:
    return _line({"format": FORMAT, **_RECORD.dump_python(record)})


def detail_line(detail: Detail) -> str:
    return _line(_DETAIL.dump_python(detail, exclude_defaults=True))


def read_records(path: Path, first_line_only: bool = False) -> Iterator[Record]:
    """The records in a run file or a packed file. What is damaged is reported and skipped, and so trained again."""
    try:
        with path.open("rb") as file:
            lines = [file.readline()] if first_line_only else file.readlines()
    except OSError as error:
        print(f"Ignoring {path}: {error.strerror}.", file=sys.stderr)
        return
    for line in lines:
        try:
            stored = json.loads(line)
            if (version := stored["format"]) > FORMAT:
                raise UsageError(f"{path} was stored by a newer seabench (format {version}). Upgrade to open it.")
            yield _RECORD.validate_python(format_1.upgraded_record(stored) if version == 1 else stored)
        except UsageError:
            raise
        except ValueError, KeyError, TypeError, AttributeError:
            print(f"Ignoring a damaged result in {path}.", file=sys.stderr)


def _merged(earlier: Record, later: Record) -> Record:
    """One record for a run that the folder holds twice. A failure never hides a result."""
    kept = later if later.ok or not earlier.ok else earlier
    return replace(kept, listed=earlier.listed or later.listed, oracle=earlier.oracle or later.oracle)


def _position(record: Record) -> tuple[Any, ...]:
    run = record.run
    return run.dataset, run.algorithm, run.sources, run.target, run.seed, record.id


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()

    def check_apart_from(self, data: str | Path) -> None:
        """Refuse a folder whose results could replace some of the user's `data`, or be read back as part of it."""
        path, folder = Path(data).resolve(), self.folder.resolve()
        if path == folder or any(path.is_relative_to(folder / name) for name in WRITTEN):
            raise UsageError(f"The results in {self.folder} could overwrite your data, {data}. Choose another --out.")
        if folder.is_relative_to(path) and folder.is_dir() and any(folder.iterdir()) and not holds_results(folder):
            raise UsageError(f"{self.folder} is part of your data, {data}. Choose another --out.")

    def check_writable(self) -> None:
        try:
            if (listing := self.folder / "runs.csv").is_file() and not index.is_index(listing):
                raise UsageError(f"seabench did not write {listing}, and would overwrite it. Choose another --out.")
            (self.folder / "runs").mkdir(parents=True, exist_ok=True)
            for folder in (self.folder, self.folder / "runs"):
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(f"Cannot write to {self.folder}: {error.strerror}. Choose another --out.") from None

    def lock(self) -> FileLock:
        """Held while files that summarise the folder are rewritten, so that the last writer has seen every run."""
        return FileLock(self.folder / ".lock")

    def write(self, name: str, content: str | bytes) -> Path:
        """Write the file `name`, a path within the folder, whole or not at all."""
        try:
            with replacing(self.folder / name) as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except OSError as error:
            raise UsageError(f"Cannot write {self.folder / name}: {error.strerror}. Stored runs are safe.") from None
        return self.folder / name

    def put(self, record: Record, detail: Detail) -> None:
        self.write(f"runs/{record.id}.jsonl", record_line(record) + detail_line(detail))

    def mark(self, record: Record, flag: Literal["listed", "oracle"]) -> Record:
        """Turn on a flag of a stored run, which a later request has earned it. The result's own file never changes."""
        self.write(f"runs/{record.id}.{flag}", "")
        return replace(record, listed=True) if flag == "listed" else replace(record, oracle=True)

    def _packed_files(self) -> list[Path]:
        return [*self.folder.glob(PACKED), *sorted(self.folder.glob("packed/[!.]*.jsonl"))]

    def records(self, only: Collection[str] | None = None) -> dict[str, Record]:
        """The stored runs by ID: all of them, or those among the IDs `only`."""
        files = [path for path in self.folder.glob("runs/[!.]*") if only is None or path.stem in only]
        copies = [record for path in self._packed_files() for record in read_records(path)]
        for path in files:
            if path.suffix == ".jsonl":
                copies += read_records(path, first_line_only=True)

        found: dict[str, Record] = {}
        for record in copies:
            if only is None or record.id in only:
                found[record.id] = _merged(found[record.id], record) if record.id in found else record
        for path in files:
            if path.suffix == ".listed" and path.stem in found:
                found[path.stem] = replace(found[path.stem], listed=True)
            elif path.suffix == ".oracle" and path.stem in found:
                found[path.stem] = replace(found[path.stem], oracle=True)
        return {record.id: record for record in sorted(found.values(), key=_position)}

    def has_detail(self, record: Record) -> bool:
        return not record.shipped and (self.folder / "runs" / f"{record.id}.jsonl").exists()

    def detail(self, record: Record) -> Detail:
        """A run's curves and predictions. They are empty if the run is only packed."""
        with suppress(OSError, ValueError, IndexError):
            line = (self.folder / "runs" / f"{record.id}.jsonl").read_bytes().splitlines()[1]
            return _DETAIL.validate_python(json.loads(line))
        return Detail()

    def write_index(self) -> dict[str, Record]:
        """Bring `runs.csv` up to date, and return the runs that it lists."""
        with self.lock():
            if records := self.records():
                self.write("runs.csv", index.as_csv(records.values()))
        return records

    def pack(self) -> Path:
        """Gather all records in one small file, which is enough to rebuild the tables and to resume."""
        with self.lock():
            return self._repack(self.records().values())

    def _repack(self, records: Iterable[Record]) -> Path:
        absorbed, text = self._packed_files(), "".join(map(record_line, records))
        # Copying two folders together overwrites one's packed.jsonl, but not this copy.
        written = self.write(f"packed/{digest(text)}.jsonl", text), self.write(PACKED, text)
        for path in set(absorbed) - set(written):
            path.unlink()
        return written[1]

    def remove(self, records: Collection[Record]) -> None:
        """Delete these runs, with their models and predictions."""
        ids = {record.id for record in records}
        finished = [record.outcome for record in records if isinstance(record.outcome, Finished)]
        products = {name for outcome in finished for name in (outcome.model, outcome.predictions)}
        with self.lock():
            if self._packed_files():
                self._repack(record for record in self.records().values() if record.id not in ids)
            doomed = [path for path in self.folder.glob("runs/*") if path.stem in ids]
            for kind in ("models", "predictions"):
                doomed += [path for path in self.folder.glob(f"{kind}/*") if f"{kind}/{path.name}" in products]
            for path in doomed:
                path.unlink()
