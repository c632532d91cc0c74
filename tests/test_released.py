"""What earlier releases stored still opens. `SEABENCH_RELEASED` names a folder of samples, one folder a release."""

import json
import os
import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from support import command

import seabench

SAMPLES = Path(os.environ.get("SEABENCH_RELEASED", ""), "0.1.0")
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs stored samples: set SEABENCH_RELEASED")


@pytest.fixture
def out(tmp_path):
    folder = shutil.copytree(SAMPLES / "out", tmp_path / "out", copy_function=shutil.copyfile)
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)
    return folder


def test_every_run_reaches_the_index_and_the_tables(out):
    before = pd.read_csv(out / "runs.csv").set_index("id")
    assert command("tables", "--out", out, "--no-mlflow") == 0
    after = pd.read_csv(out / "runs.csv").set_index("id")
    assert len(after) == 40
    assert set(before.columns) <= set(after.columns)
    same = before.columns.drop("settings")
    pd.testing.assert_frame_equal(after.loc[before.index, same], before[same])

    tables = "".join(path.read_text() for path in out.glob("tables/*.md"))
    assert all(name in tables for name in before.query("dataset == 'pumps'").algorithm)
    assert (out / "figures" / "sweep_demo-rul_DANN_reversal.png").exists()


def test_the_settings_file_still_sets_its_method(out):
    path = out / "studies" / "tuned_demo-rul_dev.json"
    options = {"scenarios": "1:2", "seeds": 1, "steps": 2, "out": out, "mlflow": False}
    rows = seabench.run("Coral", "demo-rul", settings_file=path, **options)
    assert rows.changed.item() == f"lambda_coral={json.loads(path.read_text())['settings']['Coral.lambda_coral']}"


def test_the_journals_open(out):
    journals = [str(path) for path in out.glob("studies/*.journal")]
    assert len(journals) == 2
    for path in journals:
        storage = JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))
        assert len(optuna.load_study(study_name=None, storage=storage).trials) == 2


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("out/models/*")), ids=lambda path: path.stem)
def test_a_model_gives_the_predictions_that_it_gave(path):
    keys = ["site", "pump", "minute"]
    expected = pd.read_csv(SAMPLES / "predictions.csv", dtype=str).query("model == @path.name")
    found = seabench.load_model(path).predict(SAMPLES / "pumps.csv").astype(dict.fromkeys(keys, str))
    both = expected.merge(found, on=keys, suffixes=("_then", "_now"))
    assert len(both) == len(expected) > 0
    if both.prediction_now.dtype.kind == "f":
        assert both.prediction_now.tolist() == pytest.approx(both.prediction_then.astype(float).tolist(), abs=0.01)
    else:
        assert both.prediction_now.tolist() == both.prediction_then.tolist()
