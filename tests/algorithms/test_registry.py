"""What must hold of every method, on every task and backbone that it supports."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from support import (
    CASES,
    ONE_BACKBONE,
    SMALL,
    N,
    batch_for,
    build,
    examples_for,
    fit,
    gradient,
    known,
    plan,
    trained,
    weights,
)
from torch import nn

from seabench.algorithms import ALGORITHMS
from seabench.algorithms.core.settings import search_ranges
from seabench.backbones import BACKBONES
from seabench.training.stack import Stack
from seabench.training.trainer import Step

DATASET = {"classification": "demo-har", "regression": "demo-rul"}
every_case = pytest.mark.parametrize(("name", "task", "backbone"), CASES)
ADAPT_NOTHING = {"Source", "Boosting", "Kernel", "Trees"}
TRAIN_A_DISCRIMINATOR = {(name, "domain") for name in ("ADARUL", "CtsADA", "SLARDA", "DIRT-T", "ACON")}


def all_terms(method, batch):
    stack = Stack([method], [torch.Generator().manual_seed(0)])
    batch = batch._replace(windows=batch.windows[None], labels=batch.labels[None])
    for stage in method.stages():
        for update in stage.updates:
            step = Step(stack, stage, update)
            values, _ = step.terms(batch)
            moved = nn.ModuleList(update.only or [module for part in stage.parts for module in part.modules])
            yield from ((name, value, set(moved.modules())) for name, value in zip(step.names, values[0]))


@every_case
def test_each_term_reaches_the_encoder(name, task, backbone):
    if not ALGORITHMS[name].has_network:
        pytest.skip("it has no encoder")
    method = build(name, task, backbone, confidence=0)
    fit(method)
    if task == "regression" and name in ("BNM", "MCD"):
        method.head.bias.data += 0.5 - method.head(method.embed(batch_for(method).target)).mean()  # inside the clamp
    for term, value, moved in all_terms(method.train(), batch_for(method)):
        if method.encoder not in moved and (name, term) not in TRAIN_A_DISCRIMINATOR:
            continue
        pull = gradient(value, method.discriminator if (name, term) in TRAIN_A_DISCRIMINATOR else method.encoder)
        assert pull.isfinite().all(), term
        assert pull.abs().max() > 0, term


@every_case
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_constant_input_stays_finite(name, task, backbone, level):
    method = build(name, task, backbone, steps=4)
    source, labels, target = examples_for(method)
    source = source._replace(signal=np.full_like(source.signal, level))
    log = fit(method, examples_for(method)._replace(source=source, labels=labels, target=target and source))
    assert not log.error
    assert weights(method).isfinite().all()


def altered(made, **changes):
    """The same plan, with parts of the target replaced."""
    domains = made.dataset.domains | {"2": replace(made.dataset.domains["2"], **changes)}
    return plan(
        made.request.algos,
        data=replace(made.dataset, domains=domains),
        backbone=made.request.backbone,
        settings=made.request.settings,
    )


@every_case
def test_only_the_targets_training_windows_matter(name, task, backbone):
    sizes = known(BACKBONES[backbone].Settings, SMALL) | known(ALGORITHMS[name].Settings, {"queue": 30, "rounds": 2})
    made = plan([name], DATASET[task], backbone=backbone, settings=sizes | {"batch_size": N, "learning_rate": 0.02})
    target, before = made.dataset.domains["2"], weights(trained(made).algorithm)

    signal = target.train.signal.copy()
    signal[target.test.covered()] = np.nan
    hidden = replace(target.train, signal=signal, labels=np.roll(target.train.labels[::-1], 1))
    assert weights(trained(altered(made, train=hidden)).algorithm).equal(before) == (name != "Target")

    other = replace(target.train, signal=np.abs(target.train.signal))
    assert weights(trained(altered(made, train=other)).algorithm).equal(before) == (name in ADAPT_NOTHING)


@pytest.mark.parametrize("task", DATASET)
@pytest.mark.parametrize("backbone", ["gnn-lstm", "cnn"])
def test_no_two_methods_give_the_same_weights(task, backbone):
    found = {}
    names = [case[0] for case in CASES if case[1:] == (task, backbone) and case[0] != "Target"]
    for name in (name for name in names if ALGORITHMS[name].has_network):
        method = build(name, task, backbone, lambda_exo=0.123)  # at one weight, the Exo ablation is Coral
        fit(method)
        found[name] = weights(method.encoder)
    assert [(a, b) for a, b in combinations(found, 2) if found[a].equal(found[b])] == []


@pytest.mark.parametrize(("name", "task", "backbone"), ONE_BACKBONE)
def test_every_weight_belongs_to_a_term(name, task, backbone):
    method = build(name, task, backbone)
    terms = {f"lambda_{term}" for term, _, _ in all_terms(method, batch_for(method))}
    assert {key for key, value in method.settings if key.startswith("lambda_") and value} <= terms


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("CoDATs", "CoDATS"),
        ("CADA", "CtsADA"),
        ("dsan", "LMMD"),
        ("Deep Coral", "Coral"),
        ("sea++", "SEA++"),
        ("sea", "SEA"),
        ("dirt_t", "DIRT-T"),
        ("exo+isca", "w/ Exo + iSCA"),
    ],
)
def test_other_spellings(spelling, name):
    assert ALGORITHMS[spelling].name == name


AUTHORS_VALUES = {
    "DDC.lambda_mmd": [0.25],
    "Coral.lambda_coral": [1],
    "DANN.reversal": [1],
    "CoDATS.reversal": [1],
    "CDAN.reversal": [1],
    "SDAT.reversal": [1],
    "SDAT.rho": [0.005, 0.05],
    "BNM.lambda_nuclear": [1],
    "LMMD.lambda_lmmd": [0.5],
    "AdvSKM.reversal": [1],
    "CtsADA.lambda_nce": [0.001, 0.2],
    "CtsADA.adapt_rate": [0.05, 0.3],
    "SLARDA.lambda_pseudo": [0.1],
    "SLARDA.adapt_rate": [0.05],
    "CLUDA.reversal": [1],
    "CLUDA.lambda_contrast": [0.05],
    "CLUDA.lambda_neighbour": [0.1],
    "ConsDANN.lambda_consistency": [1],
    "HoMM.lambda_moments": [10_000],
    "DIRT-T.lambda_confusion": [0.01, 0.2],
    "DIRT-T.lambda_entropy": [0.01, 0.125],
    "DIRT-T.lambda_target": [0.01, 0.8],
    "DIRT-T.lambda_teacher": [0.01],
    "SASA.lambda_attention": [10],
    "CoTMix.own_share": [0.52, 0.9],
    "MCD.lambda_discrepancy": [1],
    "Raincoat.lambda_transport": [1],
    "Raincoat.lambda_reconstruction": [1e-4],
    "ACON.lambda_confusion": [1],
}


@pytest.mark.parametrize(("setting", "values"), AUTHORS_VALUES.items())
def test_tuning_can_reach_the_authors_values(setting, values):
    name, key = setting.split(".")
    low, high = search_ranges(ALGORITHMS[name].Settings, "classification")[key]
    assert low <= min(values) <= max(values) <= high
