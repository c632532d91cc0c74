"""Saved models, predictions for unlabelled targets, and plug-ins."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import command, plan, process, sensor_table

import seabench
from seabench.algorithms import ALGORITHMS
from seabench.execution import jobs
from seabench.storage.store import Store

COLUMNS = {"domain_column": "site", "group_column": "unit", "time_column": "time", "window": 8}
QUIET = {"seeds": 1, "mlflow": False, "workers": 1, "save_models": True}
TABLE = sensor_table()


@pytest.mark.parametrize(("label", "other"), [("state", "wear"), ("wear", "state")])
def test_an_unlabelled_target_trains_the_same_and_its_model_repeats_the_predictions(label, other, tmp_path, capsys):
    table, rows = TABLE.drop(columns=other), {}
    for name, own in (("with", table), ("without", table.assign(**{label: table[label].where(table.site == "north")}))):
        own.to_csv(tmp_path / f"{name}.csv", index=False)
        options = {"label_column": label, "steps": 150, "settings": {"learning_rate": 0.01}, **COLUMNS, **QUIET}
        rows[name] = seabench.run(
            ["Coral", "Target"], tmp_path / f"{name}.csv", scenarios="north:south", out=tmp_path, **options
        )
    assert "Label-free ranking, north→south" in capsys.readouterr().out
    [run] = rows["without"].itertuples()
    assert (run.committee, run.dev) == (rows["with"].committee[0], rows["with"].dev[0])

    south = table[table.site == "south"]
    south.iloc[::-1, ::-1].drop(columns=["site", label]).rename(columns=str.upper).to_csv(
        tmp_path / "new.csv", index=False, sep=";"
    )
    done = process("predict", tmp_path / run.model, tmp_path / "new.csv")
    found, stored = pd.read_csv(io.StringIO(done.stdout)), pd.read_csv(tmp_path / run.predictions)
    pd.testing.assert_frame_equal(found, stored.drop(columns="site"))
    truth = found.merge(south)[label]
    assert (
        (found.prediction == truth).mean() > 0.8 if label == "state" else (found.prediction - truth).abs().mean() < 10
    )
    twin = seabench.load_model(tmp_path / rows["with"].model[0])
    assert twin.predict(south).prediction.tolist() == pytest.approx(found.prediction.tolist())

    south.drop(columns="heat").to_csv(tmp_path / "new.csv", index=False)
    assert command("predict", tmp_path / run.model, tmp_path / "new.csv") == 2
    assert "no column 'heat'" in capsys.readouterr().err


@pytest.mark.parametrize("name", [algorithm.name for algorithm in ALGORITHMS if not algorithm.variant_of])
def test_every_methods_saved_model_repeats_its_test_predictions(name, tmp_path):
    made = plan([name], backbone="cnn" if name == "AdaBN" else "gnn-lstm", steps=12)
    [result] = jobs.perform(jobs.Job((jobs.Training(tuple(made.runs())),), save_models=True), made.dataset)
    (tmp_path / "model.safetensors").write_bytes(result.model)
    target = made.dataset.domains["2"]
    raw = target.test.values() * np.array(target.scaler.scales).T + np.array(target.scaler.offsets).T
    predicted = seabench.load_model(tmp_path / "model.safetensors").predict(raw)
    assert predicted.tolist() == [made.dataset.classes[int(index)] for index in result.detail.predicted]


def test_a_cmapss_model_reads_nasas_own_file(real_data, tmp_path):
    rows = seabench.run(
        "Source", "cmapss", data_dir=real_data("cmapss"), scenarios="1:2", steps=50, out=tmp_path, **QUIET
    )
    path = zipfile.ZipFile(real_data("cmapss") / "CMAPSSData.zip").extract("test_FD002.txt", tmp_path)
    last = seabench.load_model(tmp_path / rows.model[0]).predict(path).groupby("engine", sort=False).prediction.last()
    [record] = Store(tmp_path).records().values()
    np.testing.assert_allclose(last, Store(tmp_path).detail(record).predicted, atol=1e-3)


def test_a_file_that_is_no_model_is_a_clear_error(tmp_path, capsys):
    (tmp_path / "model.safetensors").write_text("weights")
    assert command("predict", tmp_path / "model.safetensors", "data.csv") == 2
    assert "as a seabench model" in capsys.readouterr().err


PLUGIN = """
from torch import nn
from seabench import algorithms, backbones

@backbones.register
class Flat(backbones.Backbone):
    name, width = "flat", 4
    def __init__(self, sensors, length, settings):
        super().__init__(sensors, length, settings)
        self.layer = nn.Linear(sensors * length, self.width)
    def forward(self, windows, wanted=frozenset()):
        return backbones.Features(self.layer(windows.flatten(1)))

@algorithms.register
class Small(algorithms.Algorithm):
    name = "Small"
    def losses(self, batch):
        features = self.embed(batch.windows)
        return {"task": self.source_loss(features, batch), "size": 0.1 * features.mean()}
"""


def test_plug_ins_reach_the_workers_and_an_edit_makes_new_runs(tmp_path, monkeypatch):
    grid = ["run", "--algos", "small", "--backbone", "flat", "--dataset", "demo-har", "--scenarios", "1:2"]
    grid += ["--steps", 3, "--seeds", 2, "--workers", 2, "--no-mlflow", "--save-models"]
    (tmp_path / "mine.py").write_text(PLUGIN)
    (listing := tmp_path / "mine-1.dist-info").mkdir()
    (listing / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (listing / "entry_points.txt").write_text("[seabench.plugins]\nmine = mine\n")
    (work := tmp_path / "work").mkdir()
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path))
        assert process(*grid, cwd=work).returncode == 0

    (tmp_path / "mine.py").write_text(PLUGIN.replace("0.1", "0.2"))
    assert process(*grid, "--plugin", tmp_path / "mine.py", cwd=work).returncode == 0
    assert pd.read_csv(work / "out" / "runs.csv").status.tolist() == ["ok"] * 4
    assert (work / "out" / "tables" / "table2.md").read_text().count("| Small ") == 2  # the new one, in each metric

    np.savez(work / "new.npz", X=np.zeros((3, 6, 24)))
    predict = ["predict", next(work.glob("out/models/*")), work / "new.npz"]
    assert "--plugin" in process(*predict).stderr
    assert len(process(*predict, "--plugin", tmp_path / "mine.py").stdout.splitlines()) == 4
