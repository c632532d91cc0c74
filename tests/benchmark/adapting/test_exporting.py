"""ONNX Runtime alone reproduces a model's predictions from raw windows."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import CASES, ROOT, SMALL, command, known, quick_run, sensor_table

import seabench
from seabench.adapting.graph_scaling import GraphScaling
from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.datasets.scaling import Scaler
from seabench.datasets.windows import fill_gaps

onnxruntime = pytest.importorskip("onnxruntime")
USUAL_BACKBONES = ("gnn-lstm", "adatime-cnn")
RANDOM = np.random.default_rng(0)
LABELS = np.arange(90) % 3
SOURCE, TARGET = (
    RANDOM.normal(LABELS[:, None, None], 1, (90, 3, 8)).astype("float32") * gain + 5 * gain for gain in (1, 40)
)


def distinct_ways_to_predict():
    """Most methods predict with the plain encoder and head, so one of those stands for them all."""
    ways = {}
    for name, task, backbone in sorted(CASES, key=lambda case: (case[0] != "Source", case[2] != "gnn-lstm")):
        method = ALGORITHMS[name]
        if name == "Source" and task == "classification":
            ways[backbone] = name, task, backbone
        way = (method.forward, method.embed) if method.has_network else (name,)
        ways.setdefault((*way, task if name == "Source" or not method.has_network else ""), (name, task, backbone))
    cases = sorted(set(ways.values()))
    usual = [case for case in cases if case[0] == "Source" and case[2] in USUAL_BACKBONES]  # Auto: test_command.py
    return [pytest.param(*case, marks=() if case in usual else pytest.mark.slow) for case in cases]


def session_of(model, folder, **options):
    return onnxruntime.InferenceSession(seabench.export(model, folder / "model.onnx", **options))


def saved(folder, name="Source", task="classification", backbone="gnn-lstm", **settings):
    sizes = known(BACKBONES[backbone].Settings, SMALL) | {"learning_rate": 0.01} | settings
    labels = LABELS if task == "classification" else 100 + 7.5 * LABELS
    seabench.Adapter(name, backbone=backbone, steps=12, settings=sizes).fit(SOURCE, labels, TARGET).save(
        folder / "model"
    )
    return folder / "model"


@pytest.mark.parametrize(("name", "task", "backbone"), distinct_ways_to_predict())
def test_the_graph_gives_the_models_predictions_for_any_number_of_windows(name, task, backbone, tmp_path):
    path = saved(tmp_path, name, task, backbone)
    model, session = seabench.load_model(path), session_of(path, tmp_path)
    output, predict = ("probabilities", model.predict_proba) if task == "classification" else ("value", model.predict)
    for windows in (TARGET, TARGET[:1]):
        [found] = session.run([output], {"windows": windows})
        np.testing.assert_allclose(found, predict(windows), atol=2e-4, rtol=1e-4)
    assert predict(TARGET).std(0).max() > 1e-3


@pytest.mark.parametrize("normalise", ["window", "minmax"])
def test_other_scalings_and_the_sources_scaling(normalise, tmp_path):
    path = saved(tmp_path, normalise=normalise)
    windows = np.where(np.random.default_rng(0).random(SOURCE.shape) < 0.2, np.nan, SOURCE)
    np.savez(tmp_path / "new.npz", X=windows, domain=["source"] * len(SOURCE))
    expected = seabench.load_model(path).predict_proba(tmp_path / "new.npz")[["0", "1", "2"]]
    session = session_of(path, tmp_path, domain="source")
    np.testing.assert_allclose(session.run(None, {"windows": windows})[0], expected, atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["0", "1", "2"]
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()


def test_operating_conditions_are_a_second_input(tmp_path):
    table = sensor_table().drop(columns="state")
    table["gear"] = np.where(table.index % 3, "low", "high")
    table["speed"] += 5000 * (table.gear == "high")
    table.to_csv(tmp_path / "plant.csv", index=False)
    columns = {"domain_column": "site", "label_column": "wear", "group_column": "unit", "condition_column": "gear"}
    rows = quick_run(
        "Source", tmp_path, tmp_path / "plant.csv", scenarios="north:south", window=8, save_models=True, **columns
    )
    session, window = session_of(tmp_path / rows.model[0], tmp_path), table.query("site == 'south'")[:8]
    names = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    inputs = {
        "windows": window[names["sensors"]].to_numpy("float32").T[None],
        "conditions": np.array([[names["conditions"].index(gear) for gear in window.gear]]),
    }
    expected = seabench.load_model(tmp_path / rows.model[0]).predict(window).prediction
    np.testing.assert_allclose(session.run(["value"], inputs)[0], expected, rtol=1e-5)


def test_the_model_itself_is_never_overwritten(tmp_path, capsys):
    path = saved(tmp_path)
    assert command("export", path, path) == 2
    assert "must end in .onnx" in capsys.readouterr().err


@given(st.integers(0, 999), st.integers(1, 40), st.floats(0, 1))
def test_gaps_are_filled_as_in_training(seed, length, share):
    random = np.random.default_rng(seed)
    signal = np.where(random.random((length, 2)) < share, np.nan, random.normal(size=(length, 2)))
    scaler = Scaler("zscore", ("",), [[1, -2]], [[3, 0.5]])
    found = GraphScaling(scaler)(torch.tensor(signal.T[None]))
    fill_gaps(signal, [length])
    np.testing.assert_allclose(found[0].T, scaler.apply(signal, length), atol=1e-5)


def test_spikes_go_and_long_excursions_stay_as_in_training():
    signal = np.random.default_rng(0).normal(size=(200, 1))
    signal[[0, 50, 51]], signal[100:112] = 500, -80
    scaler = Scaler("zscore", ("",), [[0]], [[1]], spike_limits=[10])
    found = GraphScaling(scaler)(torch.tensor(signal.T[None]))[0].T
    np.testing.assert_allclose(found, scaler.apply(signal, 200), atol=1e-5)
    assert (found.max() < 10, found.min()) == (True, -80)


def test_a_loggers_codes_are_gaps_as_in_training():
    scaler = Scaler("zscore", ("",), [[0, 0]], [[1, 1]], codes=[[888.8, -5], []])
    window = np.float32([[1, 888.8, 3, -5, 7], [1, 888.8, 3, -5, 7]])
    [found] = GraphScaling(scaler)(torch.from_numpy(window[None])).numpy()
    np.testing.assert_allclose(found, [[1, 2, 3, 5, 7], window[1]])
    np.testing.assert_allclose(scaler.apply(window.T, 5).T, found)
