"""What makes each method itself: who learns from what, and when."""

import copy
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import LENGTH, SENSORS, N, batch_for, build, fit, gradient, weights
from torch import nn

from seabench.algorithms import Part, Stage, TrainingData, Update
from seabench.training.optimisers import Optimiser
from seabench.training.settings import TrainingSettings
from seabench.training.stack import Stack
from seabench.training.step import Step


def stepper(method, stage=0):
    """Applies one of a stage's updates, by its index, under one Adam."""
    stage, stack = method.stages()[stage], Stack([method], [torch.Generator().manual_seed(0)])
    parts = [(Part([method]), list(method.parameters()))]
    optimiser = Optimiser(parts, TrainingSettings(learning_rate=1e-2), "cpu", replay=False)

    def apply(batch, index=0):
        stacked = batch._replace(windows=batch.windows[None], labels=batch.labels[None])
        return Step(stack, stage, stage.updates[index])(stacked, optimiser)

    return apply


def test_dann_reverses_only_the_encoders_gradient():
    method = build("DANN", reversal=0.5)
    batch = batch_for(method, progress=0.1)
    logits = method.discriminator(method.embed(batch.windows))[:, 0]
    plain = F.binary_cross_entropy_with_logits(logits, (torch.arange(2 * N) < N).float())
    term = method.losses(batch)["domain"]
    torch.testing.assert_close(gradient(term, method.discriminator), gradient(plain, method.discriminator))
    torch.testing.assert_close(
        gradient(term, method.encoder), -0.5 * 0.462117 * gradient(plain, method.encoder), rtol=1e-3, atol=1e-8
    )


def test_the_trainer_passes_the_progress_and_splits_one_budget():
    method, seen = build("Source", steps=20), []

    def watch(stage):
        return Stage(
            [Update(method.losses)],
            [Part([method])],
            1 + 2 * stage,
            after_step=lambda batch: seen.append((stage, batch.progress.item())),
        )

    method.stages = lambda: [watch(0), watch(1)]
    fit(method)
    assert [stage for stage, _ in seen] == [0] * 5 + [1] * 15
    assert [progress for _, progress in seen] == pytest.approx(np.arange(20) / 20)


def test_codats_has_a_larger_discriminator_at_twice_the_rate():
    for name, reach in (("CoDATS", 2e-3), ("DANN", 1e-3)):
        method = build(name, steps=1)
        before = nn.utils.parameters_to_vector(method.discriminator.parameters())
        fit(method)
        moved = nn.utils.parameters_to_vector(method.discriminator.parameters()) - before
        assert moved.abs().max().item() == pytest.approx(reach, rel=1e-3)
        assert (len(moved) == 500 * method.width + 253_002) == (name == "CoDATS")


@pytest.mark.parametrize(("name", "term"), [("LMMD", "lmmd"), ("CDAN", "domain")])
def test_predictions_that_only_weight_a_term_take_no_gradient(name, term):
    method = build(name)
    assert not gradient(method.losses(batch_for(method))[term], method.head).any()


def test_cdan_entropy_weights_are_even_for_even_predictions():
    plain, weighted = build("CDAN"), build("CDAN", entropy_weights=True)
    batch = batch_for(plain)
    assert plain.losses(batch)["domain"] != weighted.losses(batch)["domain"]
    for method in (plain, weighted):
        nn.init.zeros_(method.head.weight)
    torch.testing.assert_close(plain.losses(batch)["domain"], weighted.losses(batch)["domain"])


def test_sdat_without_ascent_is_dann():
    dann, sdat = build("DANN"), build("SDAT", rho=0)
    fit(dann)
    fit(sdat)
    torch.testing.assert_close(weights(sdat), weights(dann))


def test_sdat_applies_the_gradient_taken_after_the_ascent():
    method = build("SDAT", rho=0.5)
    batch, moved = batch_for(method), build("DANN")
    network = nn.ModuleList([moved.encoder, moved.head])
    ascent = gradient(moved.losses(batch)["task"], network)
    nn.utils.vector_to_parameters(
        nn.utils.parameters_to_vector(network.parameters()) + 0.5 * ascent / ascent.norm(), network.parameters()
    )
    stage = method.stages()[0]
    step = Step(Stack([method], [torch.Generator()]), stage, stage.updates[0])
    values, _ = step.terms(batch._replace(windows=batch.windows[None], labels=batch.labels[None]))
    torch.testing.assert_close(gradient(values.sum(), method), gradient(sum(moved.losses(batch).values()), moved))


def test_advskm_kernel_raises_the_gap_and_the_encoder_lowers_it():
    method = build("AdvSKM", reversal=1).double()
    batch = batch_for(method)
    batch = batch._replace(windows=batch.windows.double())
    assert method.losses(batch._replace(windows=batch.source.repeat(2, 1, 1)))["mmd"].item() == pytest.approx(
        0, abs=1e-12
    )
    for part, direction in (("kernel", 1), ("encoder", -1)):
        twin = copy.deepcopy(method)
        before = -twin.losses(batch)["mmd"]
        (-before).backward()
        torch.optim.SGD(getattr(twin, part).parameters(), 1e-7).step()
        assert (-twin.losses(batch)["mmd"] - before).sign() == direction


@pytest.mark.parametrize("name", ["ADARUL", "CtsADA"])
def test_a_trained_source_model_is_adapted_slowly_and_keeps_its_head(name):
    first_stage, whole = build("Source", steps=16), build(name, steps=20, adapt_rate=0.05)
    fit(first_stage)
    log = fit(whole)
    assert weights(whole.source_encoder).equal(weights(first_stage.encoder))
    assert weights(whole.head).equal(weights(first_stage.head))
    assert 0 < (weights(whole.encoder) - weights(first_stage.encoder)).abs().max() < 3 * 1e-4
    assert log.curves["domain"][0][0] < log.curves["confusion"][0][0]  # the discriminator's head start

    terms = whole.adapt(batch_for(whole))
    assert not gradient(terms["domain"], whole.encoder).any()
    assert not gradient(terms["confusion"], whole.discriminator).any()


def test_ctsada_is_adarul_with_a_contrast_that_is_ln_n_without_information():
    adarul, ctsada = build("ADARUL", steps=20), build("CtsADA", steps=20, lambda_nce=0)
    fit(adarul)
    fit(ctsada)
    torch.testing.assert_close(weights(ctsada.encoder), weights(adarul.encoder))
    for parameter in ctsada.readers.parameters():
        nn.init.zeros_(parameter)
    assert ctsada.adapt(batch_for(ctsada))["nce"].item() == pytest.approx(math.log(N))


def test_consdann_holds_the_sources_features_near_the_pretrained_ones():
    first_stage, method = build("Source", steps=2), build("ConsDANN", steps=8)
    fit(first_stage)
    fit(method)
    assert weights(method.pretrained).equal(weights(first_stage.encoder))
    batch = batch_for(method, progress=0.25)
    terms = method.losses(batch)
    torch.testing.assert_close(
        terms["consistency"], F.l1_loss(method.embed(batch.source), first_stage.embed(batch.source))
    )
    assert not gradient(terms["domain"], method.encoder).any()  # the ramp starts with the second stage


def test_slarda_gives_the_labels_most_steps_and_divides_the_students_rate():
    stages = build("SLARDA", adapt_rate=0.2).stages()
    assert stages[1].share > 0.75 * sum(stage.share for stage in stages)
    assert [stage.parts[0].rate for stage in stages[2:]] == pytest.approx([0.2, 0.02, 0.002])
    assert [stage.begin is not None for stage in stages[2:]] == [True, False, False]


def test_on_regression_cludas_head_has_a_hidden_layer_and_learns_from_whole_windows():
    method = build("CLUDA", "regression")
    batch = batch_for(method)
    assert len(method.head) == 3
    torch.testing.assert_close(method.losses(batch)["task"], F.mse_loss(method(batch.source)[:, 0], batch.labels))


@pytest.mark.parametrize(
    ("name", "backbone", "apart"),
    [("DANN", "cnn", True), ("DANN", "tcn", True), ("CoDATS", "cnn", False), ("CoDATS", "adatime-cnn", True)],
)
def test_batch_norm_sees_each_domain_by_itself_where_the_authors_do(name, backbone, apart):
    method = build(name, backbone=backbone, dropout=0, first_dropout=0)
    twin, batch = copy.deepcopy(method), batch_for(method)
    two_passes = torch.cat([twin.embed(batch.source), twin.embed(batch.target)])
    assert method.embed(batch.windows).allclose(two_passes, atol=1e-5) == apart
    assert weights(method.encoder).allclose(weights(twin.encoder), atol=1e-5) == apart  # the running statistics


def test_slarda_teacher_and_discriminator():
    method = build("SLARDA")
    for network, value in ((method.teacher, 0), (method.student(), 1)):
        for parameter in network.parameters():
            nn.init.constant_(parameter, value)
    method.stages()[2].after_step(batch_for(method))
    assert weights(method.teacher).unique().tolist() == pytest.approx([0.004])
    sequence = torch.randn(4, 2, SENSORS * 6)
    assert not method.discriminator(sequence).allclose(method.discriminator(sequence.flip(0)))


def test_cluda_queue_wraps_and_the_key_encoder_only_follows():
    method = build("CLUDA")
    for step in range(3):  # 36 keys into 30 places
        method.newest.fill_(step)
        method.enqueue(batch_for(method)._replace(step=torch.tensor(step)))
    assert method.queues[1, :, 0].tolist() == [2] * 6 + [0] * 6 + [1] * 12 + [2] * 6

    method = build("CLUDA")
    before = weights(method.key_encoder)
    for parameter in method.encoder.parameters():
        parameter.data += 1
    sum(method.losses(batch_for(method)).values()).backward()
    assert all(parameter.grad is None for parameter in method.key_encoder.parameters())
    torch.testing.assert_close(weights(method.key_encoder), before + 0.01, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("left_on", "name", "settings"),
    [
        ({"lambda_mmd": 1}, "DDC", {"mmd": "gaussian", "lambda_mmd": 1}),
        ({"lambda_coral": 1}, "Coral", {"lambda_coral": 1}),
    ],
)
def test_mmda_with_one_weight_is_that_method(left_on, name, settings):
    mmda, other = (
        build("MMDA", **{"lambda_mmd": 0, "lambda_coral": 0, "lambda_entropy": 0} | left_on),
        build(name, **settings),
    )
    fit(mmda)
    fit(other)
    torch.testing.assert_close(weights(mmda), weights(other), rtol=0, atol=1e-5)


def test_dirt_t_attacks_with_a_fixed_norm_and_refines_on_the_target_alone():
    method = build("DIRT-T")
    batch = batch_for(method)
    batch = batch._replace(probed=torch.autograd.grad(method.sensitivity(batch.windows), [method.nudge]))
    norms = method.attack(batch.windows, batch).norm(dim=(1, 2))
    assert norms.tolist() == pytest.approx([0.063 * math.sqrt(SENSORS * LENGTH)] * 2 * N)
    unmoved = build("DIRT-T", radius=0, dropout=0.5).double().losses(batch._replace(windows=batch.windows.double()))
    assert unmoved["source_smoothness"].abs() < 1e-12

    twins = build("DIRT-T"), build("DIRT-T")
    stepper(twins[0], 1)(batch)
    stepper(twins[1], 1)(batch._replace(windows=torch.cat([-batch.source, batch.target]), labels=batch.labels.flip(0)))
    assert weights(twins[0]).equal(weights(twins[1]))
    assert not weights(twins[0]).equal(weights(method))


def test_sasa_aligns_attention_that_ignores_a_sensors_own_patches():
    method = build("SASA")
    batch = batch_for(method)
    term = method.losses(batch)["attention"]
    assert all(gradient(term, part).any() for part in (method.query, method.key, method.encoder))
    _, within, between = method.attend(method.encoder(batch.windows, {"sensors"}).sensors)
    assert not between.unflatten(2, (SENSORS, -1)).diagonal(dim1=1, dim2=2).any()
    for attention in (within, between):
        torch.testing.assert_close(attention.sum(-1), torch.ones(2 * N, SENSORS))


def test_mcd_moves_the_heads_and_the_encoder_in_turn():
    method = build("MCD")
    apply, batch = stepper(method), batch_for(method)
    for _ in range(2):  # the second time, Adam has momentum for everything
        for index, moves in ((0, [True, True, True]), (1, [False, True, True]), (2, [True, False, False])):
            parts = method.encoder, method.head, method.second_head
            before = [weights(part) for part in parts]
            apply(batch, index)
            assert [not weights(part).equal(old) for part, old in zip(parts, before)] == moves
    assert len(method.stages()[0].updates) == 6

    method.head, method.second_head = nn.Identity(), nn.Linear(4, 4, bias=False)
    method.second_head.weight.data = torch.eye(4).roll(1, 0)
    assert method.discrepancy(99 * torch.eye(4)).item() == pytest.approx(0.5)


def test_acon_amplitudes_ignore_a_rotation_in_time():
    method = build("ACON")
    windows = batch_for(method).windows
    rotated = windows.unflatten(2, (2, -1)).roll(3, -1).flatten(2)
    torch.testing.assert_close(method.amplitudes(rotated), method.amplitudes(windows))


def test_adabn_undoes_an_affine_shift_and_changes_no_parameter():
    source, outputs = torch.randn(40, SENSORS, LENGTH), []
    for target in (source, 3 * source + 5):
        method = build("AdaBN", backbone="cnn")
        method.encoder.body.insert(0, nn.BatchNorm1d(SENSORS))
        before = nn.utils.parameters_to_vector(method.parameters())
        with torch.no_grad():
            method.eval().finish(TrainingData(None, None, lambda target=target: iter(target.split(16))))
        assert nn.utils.parameters_to_vector(method.parameters()).equal(before)
        torch.testing.assert_close(method.encoder.body[0].running_var, target.var((0, 2), correction=0))
        outputs.append(method(target))
    torch.testing.assert_close(*outputs, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", ["SDAT", "DIRT-T", "SLARDA", "SASA", "SEA++"])
def test_a_window_may_hold_one_patch(name):
    assert not fit(build(name, patch=LENGTH)).error
