"""Optuna's studies, and the journal files in which its own tools open them."""

import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from seabench.storage.store import Store


def new_study(
    name: str, direction: Literal["minimize", "maximize"], sampler: optuna.samplers.BaseSampler
) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(study_name=name, direction=direction, sampler=sampler)


def tell(study: optuna.Study, trial: optuna.Trial, values: Sequence[float | None]) -> None:
    """Report the mean of a trial's runs. With a failed run the trial fails: leaving that run out would flatter it."""
    if values and None not in values:
        study.tell(trial, statistics.fmean(value for value in values if value is not None))
    else:
        study.tell(trial, state=optuna.trial.TrialState.FAIL)


def _storage(path: Path) -> JournalStorage:
    # The default lock is a symbolic link, which Windows allows only to privileged users.
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))


def write_journal(store: Store, name: str, studies: Sequence[optuna.Study]) -> None:
    """Write `studies/NAME.journal`. Studies of other names that it already holds are kept."""
    path = store.folder / "studies" / f"{name}.journal"
    by_name = {}
    if path.exists():
        earlier = _storage(path)
        by_name = {
            key: optuna.load_study(study_name=key, storage=earlier) for key in optuna.get_all_study_names(earlier)
        }
    by_name |= {study.study_name: study for study in studies}
    with tempfile.TemporaryDirectory() as scratch:
        storage = _storage(Path(scratch, "journal"))
        for key, study in by_name.items():
            optuna.create_study(storage=storage, study_name=key, direction=study.direction).add_trials(study.trials)
        store.write(f"studies/{path.name}", Path(scratch, "journal").read_bytes())
