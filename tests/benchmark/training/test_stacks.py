"""Stacks, compiled or replayed, against the same runs trained one by one as written."""

import pytest
import torch
from support import ONE_BACKBONE, N, build, double_examples, results, weights

import seabench
from seabench.backbones import BACKBONES
from seabench.backbones.runtime import compiling
from seabench.execution import scheduling
from seabench.training.machine import repeatable
from seabench.training.settings import TrainingSettings
from seabench.training.trainer import Trainer

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
every_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop")
SEEDS, STEPS = (0, 1, 0), 16
TRAINING = TrainingSettings(batch_size=N, learning_rate=1e-2, jitter=0.3)


@pytest.fixture
def replays(monkeypatch):
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(replay(graph)))
    return seen


def members(name, task, backbone="gnn-lstm", dropout=0.2):
    """Three runs that differ in all that a stack allows."""
    steps = STEPS // 2 if backbone == "resnet18" else STEPS  # on such small batches, its rounding errors grow quickly
    usual = build(name, task, backbone)
    weighted = {key: value for key, value in usual.settings if key.startswith("lambda_") or key in usual.as_buffers}
    scaled = ({key: value / (1 + index) for key, value in weighted.items()} for index in range(3))
    return [
        build(name, task, backbone, steps, seed, dropout=dropout, rounds=2, **own).double()
        for seed, own in zip(SEEDS, scaled)
    ]


def one_by_one(methods, device):
    return [
        Trainer([method.to(device)], [double_examples(method, index)], [seed], TRAINING, device).train()[0]
        for index, (method, seed) in enumerate(zip(methods, SEEDS))
    ]


def stacked(methods, device, compiled=False):
    data = [double_examples(method.to(device), index) for index, method in enumerate(methods)]
    return Trainer(methods, data, SEEDS, TRAINING, device).train(compiled, replay=device != "cpu")


def assert_same(methods, others):
    for one, other in zip(methods, others, strict=True):
        rtol, atol = (1e-4, 1e-5) if weights(one).is_cuda else (1e-5, 1e-6)
        torch.testing.assert_close(weights(one).cpu(), weights(other).cpu(), rtol=rtol, atol=atol)


@every_device
@pytest.mark.parametrize(
    ("name", "task", "backbone"), ONE_BACKBONE + [("DANN", "classification", b.name) for b in BACKBONES]
)
def test_a_stack_equals_its_runs_one_by_one(name, task, backbone, device, replays):
    alone, together, initial = (members(name, task, backbone) for _ in range(3))
    with repeatable(device):
        expected, found = one_by_one(alone, device), stacked(together, device)
    assert not any(log.error for log in found)
    assert not any(weights(one).cpu().equal(weights(other)) for one, other in zip(alone, initial))
    assert_same(together, alone)
    for one, other in zip(expected, found):
        assert one.gradients.keys() == other.gradients.keys()
        assert all(other.gradients[term][-1] == pytest.approx(own[-1], 1e-2) for term, own in one.gradients.items())
    steps, stages = initial[0].problem.steps, len(initial[0].stages())
    assert len(replays) == (device == "cuda") * (steps - 2 * stages) * bool(stages)


@every_device
@pytest.mark.slow
@pytest.mark.skipif(not scheduling.has_compiler(), reason="needs a C++ compiler")
def test_a_compiled_stack_equals_its_runs_one_by_one(device):
    alone, together = (members("SEA++", "regression") for _ in range(2))
    with repeatable(device):
        one_by_one(alone, device)
        stacked(together, device, compiled=True)
    assert compiling.compiler_works()
    assert_same(together, alone)


@needs_gpu
@pytest.mark.parametrize("name", ["SEA++", "SDAT", "CtsADA"])
def test_without_noise_a_gpu_equals_the_cpu(name):
    on_cpu, on_gpu = (members(name, "regression", dropout=0) for _ in range(2))
    one_by_one(on_cpu, "cpu")
    stacked(on_gpu, "cuda")
    assert_same(on_gpu, on_cpu)


@needs_gpu
def test_a_step_that_waits_for_the_gpu_is_not_replayed(replays):
    method, seen = build("Coral").double().cuda(), []
    losses = method.losses
    method.losses = lambda batch: seen.append(batch.step.item()) or losses(batch)
    Trainer([method], [double_examples(method, 0)], [0], TRAINING, "cuda").train(replay=True)
    assert (set(seen), replays) == (set(range(8)), [])


@needs_gpu
def test_a_grid_on_a_gpu_repeats_and_names_its_device(tmp_path):
    for folder in "ab":
        options = {"scenarios": "dev", "seeds": 2, "steps": 20, "device": "cuda", "mlflow": False}
        seabench.run(["Boosting", "SEA-T"], "demo-har", out=tmp_path / folder, **options)
    rows = results(tmp_path / "a")
    assert rows.equals(results(tmp_path / "b"))
    assert set(zip(rows.algorithm, rows.device)) == {("Boosting", "cpu"), ("SEA-T", torch.cuda.get_device_name())}
