"""What a model file holds, and what a model does with data or weights that it should not trust."""

import json
import warnings

import numpy as np
import pytest
import safetensors.torch
from support import command, quick_run

import seabench
from seabench.training.familiar import UnfamiliarData


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("models")
    rows = quick_run(["CLUDA", "Source"], out, "demo-har", save_models=True)
    return {row.algorithm: out / row.model for row in rows.itertuples()}


def test_a_file_holds_no_discriminator_or_queue(saved):
    assert {name.partition(".")[0] for name in safetensors.torch.load_file(saved["CLUDA"])} == {"encoder", "head"}


def test_probabilities_agree_with_the_predictions(saved):
    model, windows = seabench.load_model(saved["Source"]), np.random.default_rng(0).normal(size=(40, 6, 24))
    probabilities = model.predict_proba(windows)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert model.classes[probabilities.argmax(1)].tolist() == model.predict(windows).tolist()


@pytest.mark.parametrize("damage", ["a flipped bit", "NaN, with no checksum", "a lost tensor", "cut short"])
def test_a_damaged_model_is_refused(saved, damage, tmp_path, capsys):
    content, tensors = saved["Source"].read_bytes(), safetensors.torch.load_file(saved["Source"])
    with safetensors.safe_open(saved["Source"], "pt") as file:
        unchecked = {"seabench": json.dumps(json.loads(file.metadata()["seabench"]) | {"checksum": None})}
    (tmp_path / "model").write_bytes(
        {
            "a flipped bit": content[:-1] + bytes([content[-1] ^ 1]),
            "NaN, with no checksum": safetensors.torch.save(
                tensors | {"head.bias": tensors["head.bias"] * np.nan}, unchecked
            ),
            "a lost tensor": safetensors.torch.save({k: v for k, v in tensors.items() if k != "head.bias"}, unchecked),
            "cut short": content[:-9],
        }[damage]
    )
    np.savez(tmp_path / "new.npz", X=np.zeros((3, 6, 24)))
    assert command("predict", tmp_path / "model", tmp_path / "new.npz") == 2
    assert "Cannot open" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("sensor", "converted"),
    [
        (0, lambda celsius: 1.8 * celsius + 32),
        (1, lambda g: 9.81 * g),
        (1, lambda g: g / 9.81),
        (2, lambda bar: 0 * bar),
    ],
)
def test_other_units_are_named_and_more_of_the_same_data_is_not(sensor, converted):
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    source, target, later = (
        random.normal([[20], [0], [3]], [[1], [0.5], [0.1]], (3, 200, 3, 16)) + labels[:, None, None] / 3
    )
    model = seabench.Adapter("Source", steps=1).fit(source, labels, target).model_
    with warnings.catch_warnings(action="error"):
        for part in (later, later[::2], later[:1]):
            model.predict(part)
    later[:, sensor] = converted(later[:, sensor])
    with pytest.warns(UnfamiliarData, match=rf"saw: sensor{sensor + 1}\. "):
        model.predict(later)
