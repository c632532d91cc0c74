"""The committed measurements belong to today's code."""

import json

import pytest
from support import ROOT

from seabench.algorithms import ALGORITHMS
from seabench.planning.configuration import method_settings
from seabench.reporting import outputs
from seabench.storage.runs import NUMERICS
from seabench.storage.store import PACKED, Store

FOLDERS = sorted(path.parent for path in ROOT.glob(f"results/*/{PACKED}") if (path.parent / "tables").exists())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_runs_used_todays_defaults_and_give_the_committed_tables(folder, tmp_path):
    records = Store(folder).records().values()
    for key, run, summary in records:
        assert (run.id, run.numerics) == (key, NUMERICS)
        assert run.settings == method_settings(
            ALGORITHMS[run.algorithm], run.dataset, summary["task"], summary["changed"]
        )
    written = outputs.write_tables(Store(tmp_path), records)
    assert written
    assert all(path.read_bytes() == (folder / "tables" / path.name).read_bytes() for path in written)


def test_the_shipped_defaults_are_the_studies_winners():
    winners = {}
    for path in ROOT.glob("results/tuning/**/tuned_*.json"):
        study = json.loads(path.read_text())
        winners.setdefault(study["dataset"], {}).update(
            {key: value for key, value in study["settings"].items() if "." in key}
        )
    assert winners
    assert json.loads((ROOT / "benchmark" / "planning" / "defaults.json").read_text()) == winners
