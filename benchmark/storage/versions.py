"""Which version of each plug-in is current in a folder: the last one that a command ran with success."""

from collections.abc import Iterable

from seabench.storage.record import Record
from seabench.storage.revisions import shipped_code_of
from seabench.storage.run import Run, digest
from seabench.storage.store import Store


def _marker(run: Run) -> str:
    """A run's code covers its method and its backbone, so each pair of them has its versions."""
    return f"versions/{digest([run.algorithm, run.backbone if run.has_network else ''])}"


def _of_plugins(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if shipped_code_of(record.run) is None]


def mark_current(store: Store, records: Iterable[Record]) -> None:
    """A version whose runs all failed takes no other's place."""
    for marker, code in {_marker(record.run): record.run.code for record in _of_plugins(records) if record.ok}.items():
        store.write(marker, code)


def outdated(store: Store, records: Iterable[Record]) -> list[Record]:
    """Those of a plug-in's other versions."""
    current = {f"versions/{path.name}": path.read_text() for path in store.folder.glob("versions/[!.]*")}
    return [each for each in _of_plugins(records) if current.get(_marker(each.run), each.run.code) != each.run.code]
