"""Recording the test metrics after each epoch."""

from dataclasses import replace

import pytest
from support import ONE_BACKBONE, SMALL, known, plan, quick_run, weights

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.execution.jobs import Job, Training, perform
from seabench.storage.store import Store
from seabench.training import fitting
from seabench.training.epochs import EpochScores

DATASET = {"classification": "demo-har", "regression": "demo-rul"}


def final_weights(runs, dataset, recorded):
    scores = EpochScores([[run] for run in runs], dataset)
    trained = fitting.train(runs, dataset, after_epoch=scores.record if recorded else None)
    assert all(bool(scores.of(run)) == (recorded and run.has_network) for run in runs)
    return [weights(model.algorithm) for model, _ in trained]


@pytest.mark.parametrize(
    ("name", "task", "backbone", "seeds"),
    [(*case, 1) for case in {case[0]: case for case in ONE_BACKBONE}.values()] + [("CLUDA", "regression", "cnn", 2)],
)
def test_recording_changes_no_weight(name, task, backbone, seeds):
    sizes = known(BACKBONES[backbone].Settings, SMALL | {"dropout": 0.2}) | known(ALGORITHMS[name].Settings, SMALL)
    made = plan([name], DATASET[task], backbone=backbone, seeds=seeds, steps=5, settings=sizes | {"jitter": 0.3})
    runs = [replace(run, scored_every=2) for run in made.runs()]
    plain, recorded = (final_weights(runs, made.dataset, recorded) for recorded in (False, True))
    assert all(one.equal(other) for one, other in zip(plain, recorded, strict=True))


def test_an_epochs_score_is_that_of_a_run_which_stops_there():
    def outcomes(epochs):
        made = plan(["Source"], scenarios=["1:2", "1:3"], steps=None, settings={"epochs": epochs, "batch_size": 200})
        return [result.outcome for result in perform(Job((Training(tuple(made.runs())),)), made.dataset)]

    for long, *short in zip(outcomes(3), outcomes(1), outcomes(2)):  # one model, tested on two targets
        assert long.earlier_epochs["accuracy"] == pytest.approx([each.metrics["accuracy"] for each in short], 1e-5)


@pytest.mark.parametrize(("dataset", "metric", "best"), [("demo-rul", "rmse", min), ("demo-har", "macro_f1", max)])
def test_the_index_has_the_last_epoch_and_the_best_under_an_oracles_name(dataset, metric, best, tmp_path):
    rows = quick_run("Source", tmp_path, dataset, steps=None, settings={"batch_size": 400, "learning_rate": 0.1})
    [record] = Store(tmp_path).records().values()
    curve = record.by_epoch[metric]
    assert len(curve) == 20
    assert (rows[metric].item(), rows[f"oracle_{metric}"].item()) == (curve[-1], best(curve))


def test_quick_records_no_epochs_and_its_runs_are_trained_again_where_they_are_wanted(tmp_path):
    before = quick_run("Source", tmp_path, profile="quick")
    assert "oracle_rmse" not in before
    after = quick_run("Source", tmp_path, profile="paper")
    assert (after.id.item(), after.oracle_rmse.item()) == (before.id.item(), before.rmse.item())


def test_a_validation_runs_epochs_are_scored_on_validation_data():
    def outcome(steps):
        made = plan(["Source"], "demo-rul", steps=steps)
        [run] = made.runs(tuning=True)
        return perform(Job((Training((replace(run, scored_every=2),)),)), made.dataset)[0].outcome

    assert outcome(4).earlier_epochs["rmse"] == pytest.approx([outcome(2).metrics["rmse"]], 1e-5)
