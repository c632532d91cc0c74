"""Optimisers and schedules, against a plain loop with PyTorch's own schedulers."""

import json

import pytest
import torch
from support import N, build, command, double_examples, quick_run, weights
from torch.optim import lr_scheduler

import seabench
from seabench.algorithms import Batch
from seabench.training.batches import Batches
from seabench.training.settings import TrainingSettings
from seabench.training.trainer import Trainer

STEPS = 9
OPTIMISERS = {
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "sgd": lambda *arguments, **options: torch.optim.SGD(*arguments, momentum=0.9, **options),
}
SCHEDULERS = {
    "constant": lambda optimiser: lr_scheduler.ConstantLR(optimiser, 1),
    "cosine": lambda optimiser: lr_scheduler.CosineAnnealingLR(optimiser, STEPS),
    "step": lambda optimiser: lr_scheduler.StepLR(optimiser, STEPS // 3),
    "inverse": lambda optimiser: lr_scheduler.LambdaLR(optimiser, lambda step: (1 + 10 * step / STEPS) ** -0.75),
}


@pytest.mark.parametrize("schedule", SCHEDULERS)
@pytest.mark.parametrize("name", OPTIMISERS)
def test_training_equals_a_plain_loop(name, schedule):
    settings = TrainingSettings(batch_size=N, learning_rate=0.01, weight_decay=0.1, optimiser=name, schedule=schedule)
    ours, plain = (build("Source", steps=STEPS).double() for _ in range(2))
    Trainer([ours], [double_examples(ours)], [0], settings).train()

    optimiser = OPTIMISERS[name](plain.parameters(), lr=0.01, weight_decay=0.1)
    scheduler = SCHEDULERS[schedule](optimiser)
    for windows, labels in Batches([double_examples(plain)], [0], settings, "cpu").take(STEPS):
        optimiser.zero_grad()
        plain.losses(Batch(windows[0], labels[0], None, None))["task"].backward()
        optimiser.step()
        scheduler.step()
    torch.testing.assert_close(weights(ours), weights(plain), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("method", ["MCD", "CtsADA"])
def test_sgd_and_a_schedule_work_with_several_updates_or_stages(method, tmp_path):
    assert quick_run(method, tmp_path, steps=8, settings={"optimiser": "sgd", "schedule": "cosine"}).rmse.notna().all()


def test_a_method_may_train_in_its_own_way_within_one_table(tmp_path):
    rows = quick_run(["Source", "Coral"], tmp_path, settings={"Coral.optimiser": "sgd", "Coral.schedule": "step"})
    assert rows.changed.tolist() == ["", "optimiser=sgd schedule=step"]
    assert "Coral [optimiser=sgd schedule=step]" in (tmp_path / "tables" / "table1.md").read_text()


def test_tuning_searches_training_options_and_an_oracles_choice_is_marked(tmp_path):
    options = {"scenarios": "1:2", "seeds": 1, "steps": 3, "workers": 1, "mlflow": False, "out": tmp_path}
    search = {"learning_rate": [0.01, 0.1], "optimiser": ["adamw", "sgd"], "schedule": None}
    rows = seabench.sweep("Source", "demo-rul", tune=True, trials=6, search=search, select="few-shot", **options)
    rates = rows.changed.str.extract(r"learning_rate=(\S+)")[0].astype(float)
    assert rates.between(0.01, 0.1).all()
    assert rates.nunique() > 1
    assert set(rows.changed.str.extract(r"optimiser=(\w+)")[0]) == {"adamw", "sgd"}

    path = tmp_path / "studies" / "tuned_demo-rul_few-shot.json"
    assert set(json.loads(path.read_text())["settings"]) == {f"Source.{key}" for key in search}
    tuned = seabench.run(["Source", "Coral"], "demo-rul", settings_file=path, **options)
    assert tuned.changed[0] == rows.sort_values("few-shot").changed.iloc[0]
    assert tuned.tuned_with_target_labels.tolist() == [True, False]


@pytest.mark.parametrize(
    ("search", "said"),
    [("batch_size", "cannot tune"), ("learning_rate=0.1", "lowest and its highest"), ("schedule=fast", "'cosine'")],
)
def test_a_bad_search_is_refused(search, said, tmp_path, capsys):
    assert command("sweep", "--tune", "--search", search, "--dataset", "demo-rul", "--out", tmp_path) == 2
    assert said in capsys.readouterr().err
