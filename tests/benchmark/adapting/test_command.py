"""`seabench adapt`, on simulated files whose truth the tests know."""

import json

import numpy as np
import pandas as pd
import pytest
from support import command, quick_run

import seabench
from seabench.errors import UsageError

NAMES = np.array(["idle", "=run", "<b>jam</b>"])
TABLE = {"domain_column": "site", "group_column": "pump", "time_column": "time", "label_column": "wear", "window": 8}


def windows(classes, seed, gain=1.0):
    """Each class has its own frequency."""
    random = np.random.default_rng(seed)
    phases = random.uniform(0, 6.3, (len(classes), 2, 1))
    waves = np.sin((0.3 + 0.6 * classes[:, None, None]) * np.arange(24) + phases)
    return gain * (waves + random.normal(0, 0.2, waves.shape) + 1)


TRUTH = np.arange(60) % 3
SOURCE = {"X_old": windows(TRUTH, 0), "y_old": NAMES[TRUTH]}
TARGET = windows(TRUTH, 1, gain=30)


def saved(folder, **arrays):
    np.savez(folder / "data.npz", **arrays)
    return folder / "data.npz"


def fleet(site, pumps, seed, bias=0.0):
    """`wear` is `bias` higher than the sensors show."""
    random = np.random.default_rng(seed)
    wear = np.tile(np.linspace(0, 10, 40), pumps)
    times = pd.date_range("2026-03-13", periods=40, freq="h").strftime("%Y-%m-%d %H:%M:%S")
    sensors = {"heat": random.normal(wear, 1), "flow": random.normal(-wear, 1)}
    places = {"site": site, "pump": np.repeat([f"{pump:03}" for pump in range(pumps)], 40), "time": [*times] * pumps}
    return pd.DataFrame({**places, **sensors, "wear": wear + bias})


def truth_at(rows, table):
    return rows.merge(table, on=["pump", "time"], how="left")["wear"].to_numpy()


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    out = tmp_path_factory.mktemp("classes")
    assert command("adapt", saved(out, **SOURCE, X_new=TARGET), "--out", out, "--quiet") == 0
    return out


@pytest.fixture(scope="module")
def regressed(tmp_path_factory):
    out = tmp_path_factory.mktemp("values")
    pd.concat([fleet("north", 6, 0), fleet("south", 4, 1).assign(wear=np.nan)]).to_csv(out / "pumps.csv", index=False)
    return out, seabench.adapt(out / "pumps.csv", out, stride=2, quiet=True, **TABLE)


def test_classes_are_predicted_in_other_units_and_every_file_is_written(classified):
    predictions, asked = (pd.read_csv(classified / name) for name in ("predictions.csv", "to_label.csv"))
    assert list(predictions) == ["window", "prediction", "confidence"]
    assert predictions["window"].tolist() == list(range(60))
    assert predictions["prediction"].tolist() == np.array(["idle", "'=run", "<b>jam</b>"])[TRUTH].tolist()
    assert predictions["confidence"].between(0.5, 1).all()
    assert list(asked) == ["window", "label"]
    assert asked["label"].isna().all()
    assert asked["window"].nunique() == 9
    assert set(TRUTH[asked["window"]]) == {0, 1, 2}

    summary = json.loads((classified / "summary.json").read_text())
    assert summary["expected"]["metric"] == "accuracy"
    assert 70 < summary["expected"]["low"] < summary["expected"]["high"] == 100
    assert summary["sensors"][0]["spread"] == pytest.approx(30, rel=0.1)
    assert "Check their units" in summary["cautions"][0]
    report = (classified / "report.html").read_text()
    assert "&lt;b&gt;jam" in report
    assert "<b>" not in report


@pytest.mark.filterwarnings("error")
def test_the_model_repeats_the_predictions_and_still_serves_the_source(classified, tmp_path):
    model = seabench.load_model(classified / "model.safetensors")
    confidence = pd.read_csv(classified / "predictions.csv")["confidence"]
    np.testing.assert_allclose(model.predict_proba(TARGET).max(1), confidence, atol=1e-4)
    of_source = model.predict(saved(tmp_path, X=SOURCE["X_old"], domain=np.full(60, "old")))
    assert of_source["prediction"].tolist() == NAMES[TRUTH].tolist()


def test_values_get_intervals_and_a_range_that_hold(regressed):
    out, found = regressed
    rows = found.predictions
    assert list(rows) == ["site", "pump", "time", "prediction", "low", "high"]
    assert len(rows) == 4 * 17
    truth = truth_at(rows, fleet("south", 4, 1))
    rmse = np.sqrt(np.mean((truth - rows["prediction"]) ** 2))
    assert rmse < 0.6
    assert found.summary["expected"]["metric"] == "rmse"
    assert found.summary["expected"]["low"] < rmse < found.summary["expected"]["high"]
    assert ((rows["low"] < truth) & (truth < rows["high"])).mean() > 0.8
    assert len(found.to_label) == 20
    again = seabench.load_model(out / "model.safetensors").predict(fleet("south", 4, 1))
    pd.testing.assert_frame_equal(again, rows, atol=1e-4, check_dtype=False)


def test_neither_workers_nor_a_second_call_change_a_result(classified, tmp_path):
    seabench.adapt(classified / "data.npz", tmp_path, workers=3, quiet=True)
    for name in ("predictions.csv", "to_label.csv", "summary.json", "model.safetensors"):
        assert (tmp_path / name).read_bytes() == (classified / name).read_bytes()


@pytest.mark.parametrize("method", ["Auto", "SEA-T"])
def test_hidden_target_labels_change_nothing(method, tmp_path):
    """`run` hides a target's labels from training, and from the rules that rank."""
    found = []
    for number, labels in enumerate([{}, {"y_new": NAMES[TRUTH]}, {"y_new": np.where(TRUTH, "idle", "other")}]):
        out = tmp_path / str(number)
        [row] = quick_run(method, out, saved(tmp_path, **SOURCE, X_new=TARGET, **labels), scenarios="old:new").iloc
        found.append(((out / row["predictions"]).read_text(), row["committee"]))
    assert found[0] == found[1] == found[2]


def test_labels_teach_only_the_fit_to_the_target_and_alike_from_either_file(classified, tmp_path):
    """So a model that was trained beside the labels equals one that never saw them."""
    swapped = NAMES[[1, 0, 2]][TRUTH]
    asked = pd.read_csv(classified / "to_label.csv")
    asked.assign(label=swapped[asked["window"]]).to_csv(tmp_path / "filled.csv", index=False)
    options = {"labels": tmp_path / "filled.csv", "model": classified / "model.safetensors", "quiet": True}
    from_file = seabench.adapt(saved(tmp_path, X=TARGET), tmp_path / "a", **options)
    inside = np.where(np.isin(range(60), asked["window"]), swapped, "")
    from_data = seabench.adapt(saved(tmp_path, **SOURCE, X_new=TARGET, y_new=inside), tmp_path / "b", quiet=True)
    assert from_file.predictions["prediction"].tolist() == swapped.tolist()
    pd.testing.assert_frame_equal(from_file.predictions, from_data.predictions)
    assert not set(from_file.to_label["window"]) & set(asked["window"])


def test_a_fully_labelled_target_is_scored_before_its_labels_teach(classified, tmp_path):
    labels = NAMES[[1, 0, 2]][TRUTH]
    data = saved(tmp_path, X=TARGET, y=labels)
    found = seabench.adapt(data, tmp_path, model=classified / "model.safetensors", quiet=True)
    assert found.summary["score_without_labels"] == pytest.approx(100 / 3, abs=0.01)
    assert found.predictions["prediction"].tolist() == labels.tolist()
    assert found.to_label.empty


def test_labels_bring_a_class_that_the_source_lacks(classified, tmp_path):
    truth = np.arange(80) % 4
    labels = np.where(np.arange(80) < 8, np.append(NAMES, "burst")[truth], "")
    data = saved(tmp_path, X=windows(truth, 2), y=labels)
    found = seabench.adapt(data, tmp_path, model=classified / "model.safetensors", quiet=True)
    assert (found.predictions["prediction"] == np.append(NAMES, "burst")[truth]).mean() > 0.95
    assert "burst" in seabench.load_model(tmp_path / "model.safetensors").classes
    later = seabench.adapt(
        saved(tmp_path, X=TARGET), tmp_path / "later", model=tmp_path / "model.safetensors", quiet=True
    )
    assert sorted(later.model.classes) == sorted(NAMES)


def test_a_target_with_fewer_classes_is_not_given_the_others(classified, tmp_path):
    truth = np.arange(50) % 2
    options = {"model": classified / "model.safetensors", "quiet": True}
    free = seabench.adapt(saved(tmp_path, X=windows(truth, 3)), tmp_path, **options)
    assert free.predictions["prediction"].tolist() == NAMES[truth].tolist()
    assert "jam" in " ".join(free.summary["next"])
    told = seabench.adapt(saved(tmp_path, X=TARGET), tmp_path, classes=["IDLE", "=run"], **options)
    assert set(told.predictions["prediction"]) == {"idle", "=run"}
    assert len(told.to_label) == 6


def test_a_later_machine_gets_what_it_would_have_got_beside_the_source(regressed, tmp_path):
    out, found = regressed
    fleet("south", 4, 1).drop(columns="wear").to_csv(tmp_path / "later.csv", index=False)
    later = seabench.adapt(tmp_path / "later.csv", tmp_path, model=out / "model.safetensors", quiet=True, **TABLE)
    pd.testing.assert_frame_equal(later.predictions, found.predictions)


def test_labels_as_a_spreadsheet_saves_them_mend_a_bias_and_are_never_overwritten(regressed, tmp_path):
    out, found = regressed
    biased = fleet("south", 4, 1, bias=5)
    filled = found.to_label.assign(label=truth_at(found.to_label, biased), pump=found.to_label["pump"].astype(int))
    filled["time"] = pd.to_datetime(filled["time"]).dt.strftime("%d.%m.%Y %H:%M")
    filled.to_csv(tmp_path / "to_label.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    before = (tmp_path / "to_label.csv").read_bytes()
    options = {"model": out / "model.safetensors", "labels": tmp_path / "to_label.csv", "quiet": True}
    rows = seabench.adapt(out / "pumps.csv", tmp_path, **options).predictions
    assert np.abs(rows["prediction"] - truth_at(rows, biased)).mean() < 0.5
    assert (tmp_path / "to_label.csv").read_bytes() == before
    assert len(pd.read_csv(tmp_path / "to_label-2.csv")) == 20


@pytest.mark.parametrize("later", [False, True])
def test_labels_that_the_stride_steps_over_teach_too(later, regressed, tmp_path):
    biased = fleet("south", 4, 1, bias=5)
    sparse = biased.assign(wear=biased["wear"].where(biased.index % 10 == 8))
    pd.concat([fleet("north", 6, 0), sparse]).to_csv(tmp_path / "pumps.csv", index=False)
    model = regressed[0] / "model.safetensors" if later else None
    found = seabench.adapt(tmp_path / "pumps.csv", tmp_path, model=model, stride=2, quiet=True, **TABLE)
    assert (found.summary["labels"], len(found.predictions)) == (16, 4 * 17)
    assert np.abs(found.predictions["prediction"] - truth_at(found.predictions, biased)).mean() < 0.5


@pytest.mark.filterwarnings("error")
def test_a_dead_sensor_is_left_out(tmp_path):
    dead = np.stack([np.full((60, 24), -7.0), TARGET[:, 1]], 1)
    found = seabench.adapt(saved(tmp_path, **SOURCE, X_new=dead), tmp_path, quiet=True)
    assert found.predictions["prediction"].tolist() == NAMES[TRUTH].tolist()
    assert [sensor["name"] for sensor in found.summary["sensors"]] == ["sensor2"]
    later = seabench.adapt(saved(tmp_path, X=dead), tmp_path / "b", model=tmp_path / "model.safetensors", target="c")
    assert later.summary["target"] == "c"


def test_a_source_too_small_to_try_gives_no_range(tmp_path):
    data = saved(tmp_path, X_old=SOURCE["X_old"][:4], y_old=SOURCE["y_old"][:4], X_new=TARGET[:1])
    found = seabench.adapt(data, tmp_path, quiet=True)
    assert found.summary["expected"] is None
    assert "no telling" in found.summary["verdict"]


@pytest.mark.parametrize(
    ("options", "labels", "cause"),
    [
        (["--target", "nowhere"], "", "Choose from: new, old"),
        (["--target", "old"], "", "nothing to learn from"),
        (["--classes", "idle", "walk"], "", "--classes 'walk' is not in the data"),
        (["--workers", "0"], "", "--workers"),
        (["--device", "tpu"], "", "not available"),
        (["--model", "absent"], "", "Cannot open"),
        (["--labels", "absent.csv"], "", "no file"),
        ([], "window,label\n3,\n", "no label yet"),
        ([], "window,label\n3,idle\n60,idle\n", "line 3: '60' in the column 'window' names no window"),
        ([], "window,label\n3,idle\n3,jam\n", "differs from another row's"),
        ([], "row,label\n3,idle\n", "no column 'window'"),
        (["--classes", "=run"], "window,label\n3,idle\n", "--classes leaves out"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(options, labels, cause, classified, tmp_path, capsys):
    if labels:
        (tmp_path / "labels.csv").write_text(labels)
        options = [*options, "--labels", tmp_path / "labels.csv"]
    assert command("adapt", classified / "data.npz", "--out", tmp_path / "out", *options) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_only_adapts_own_models_can_be_fitted_again(classified, tmp_path):
    [row] = quick_run("Trees", tmp_path, classified / "data.npz", scenarios="old:new", save_models=True).iloc
    with pytest.raises(UsageError, match="not a run's Trees"):
        seabench.adapt(classified / "data.npz", tmp_path, model=tmp_path / row["model"])


def test_onnx_runtime_alone_gives_the_predictions(classified, tmp_path):
    session = pytest.importorskip("onnxruntime").InferenceSession(
        seabench.export(classified / "model.safetensors", tmp_path / "model.onnx")
    )
    [probabilities] = session.run(None, {"windows": TARGET.astype("float32")})
    classes = np.array(json.loads(session.get_modelmeta().custom_metadata_map["classes"]))
    assert classes[probabilities.argmax(1)].tolist() == NAMES[TRUTH].tolist()
    confidence = pd.read_csv(classified / "predictions.csv")["confidence"]
    np.testing.assert_allclose(probabilities.max(1), confidence, atol=2e-4)
