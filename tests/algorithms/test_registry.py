"""What must hold of every method, on every task and backbone that it supports."""

from itertools import combinations

import pytest
from support import (
    CASES,
    ONE_BACKBONE,
    build,
    fit,
    known,
    weights,
)

from seabench.algorithms import ALGORITHMS
from seabench.algorithms.core.settings import search_ranges
from seabench.checking.checks import CHECKS
from seabench.checking.specimen import Specimen

ADAPT_NOTHING = {"Source", "Target", "Boosting", "Kernel", "Trees"}
TRAIN_A_DISCRIMINATOR = {(name, "domain") for name in ("ADARUL", "CtsADA", "SLARDA", "DIRT-T", "ACON")}


def specimen(name, task, backbone):
    """A threshold of 0 lets pseudo-labels act at once."""
    return Specimen(name, task, backbone, known(ALGORITHMS[name].Settings, {"confidence": 0, "queue": 30, "rounds": 2}))


@pytest.mark.parametrize(("name", "task", "backbone"), ONE_BACKBONE)
def test_the_shared_checks(name, task, backbone):
    """test_stacks.py has a stricter form of the one that is left out."""
    subject = specimen(name, task, backbone)
    faults = {title: fault for title, check in CHECKS.items() if title != "stacks" and (fault := check(subject))}
    assert list(faults) == (["sees no target label"] if name == "Target" else []), faults
    assert ALGORITHMS[name].uses_target == (name not in ADAPT_NOTHING)
    weighted = {key for key, value in subject.run.settings.items() if key.startswith("lambda_") and value}
    assert weighted <= {f"lambda_{term}" for term in subject.trained.moves}


def with_speed(case):
    return pytest.param(*case, marks=() if case in ONE_BACKBONE or case[0] == "DANN" else pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "task", "backbone"), [with_speed(case) for case in CASES if ALGORITHMS[case[0]].has_network]
)
def test_on_every_backbone_each_term_reaches_the_encoder(name, task, backbone):
    trained = specimen(name, task, backbone).trained
    assert not trained.log.error
    for term, networks in trained.moves.items():
        assert ("discriminator" if (name, term) in TRAIN_A_DISCRIMINATOR else "encoder") in networks, term


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("backbone", ["gnn-lstm", "cnn"])
def test_no_two_methods_give_the_same_weights(task, backbone):
    found = {}
    names = [case[0] for case in CASES if case[1:] == (task, backbone) and case[0] != "Target"]
    for name in (name for name in names if ALGORITHMS[name].has_network):
        method = build(name, task, backbone, lambda_exo=0.123)  # at one weight, the Exo ablation is Coral
        fit(method)
        found[name] = weights(method.encoder)
    assert [(a, b) for a, b in combinations(found, 2) if found[a].equal(found[b])] == []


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
