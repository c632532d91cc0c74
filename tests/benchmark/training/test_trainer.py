import numpy as np
import pytest
import torch
from support import batch_for, build, command, gradient, plan

import seabench
from seabench.backbones.runtime import compiling
from seabench.execution import scheduling
from seabench.training import fitting
from seabench.training.batches import Batches, Examples, Unlabelled
from seabench.training.machine import repeatable
from seabench.training.settings import TrainingSettings


def test_batches_go_through_each_epoch_and_do_not_depend_on_the_method():
    source, target = (
        Unlabelled(np.arange(a, a + 40, dtype="float32").reshape(20, 2), np.arange(15), 3) for a in (0, 100)
    )
    labels = torch.arange(15)
    adapting = Batches([Examples(source, labels, target)], [7], TrainingSettings(batch_size=4), "cpu")
    drawn = [*adapting.take(3), *adapting.take(12)]
    seen = torch.cat([own[0] for _, own in drawn])
    assert seen.view(4, 15).sort().values.equal(labels.expand(4, 15))
    for (windows, own), (alone, _) in zip(
        drawn, Batches([Examples(source, labels, None)], [7], TrainingSettings(batch_size=4), "cpu").take(15)
    ):
        assert windows[0, :4].equal(2 * own[0, :, None, None] + torch.tensor([[0.0, 2, 4], [1, 3, 5]]))
        assert windows[0, :4].equal(alone[0])
        assert windows[0, 4:].min() >= 100


def test_jitter_shifts_whole_sensors_by_their_spread_alike_for_all_methods():
    random = np.random.default_rng(0)
    source, target = (
        Unlabelled(random.normal(0, spreads, (900, 2)).astype("float32"), np.arange(800), 5)
        for spreads in ([1, 10], [3, 0])
    )

    def drawn(other, jitter, *parts):
        batches = Batches([Examples(source, torch.arange(800), other)], [7], TrainingSettings(jitter=jitter), "cpu")
        return torch.cat([windows for steps in parts for windows, _ in batches.take(steps)])

    shifts = drawn(target, 0.5, 40) - drawn(target, 0, 40)
    assert shifts.std(-1).max() < 1e-5
    assert shifts.view(40, 2, 50, 2, 5).std((0, 2, 4)).flatten().tolist() == pytest.approx([0.5, 5, 1.5, 0], rel=0.1)
    assert drawn(None, 0.5, 15, 25).equal(drawn(target, 0.5, 40)[:, :50])


@pytest.mark.skipif(not scheduling.has_compiler(), reason="needs a C++ compiler")
def test_the_tuned_compiled_step_equals_plain_float64_and_compiles_once():
    exact = build("SEA++", lambda_mean=0.1).double()
    batch = batch_for(exact)
    expected = exact.losses(batch._replace(windows=batch.windows.double()))
    with repeatable(), compiling.compiling(True):
        method = build("SEA++", lambda_mean=0.1)
        found = method.losses(batch)
        with torch.compiler.set_stance("fail_on_recompile"):
            build("SEA++", seed=1, lambda_mean=0.7, lambda_sca=5).losses(batch)
    assert compiling.compiler_works()
    assert {name: term.item() for name, term in found.items()} == pytest.approx(
        {name: term.item() for name, term in expected.items()}, rel=1e-3
    )
    sum(found.values()).backward()
    pull, reference = (
        torch.cat([p.grad.flatten() for p in method.parameters()]),
        gradient(sum(expected.values()), exact),
    )
    assert (pull - reference).norm() < 1e-3 * reference.norm()


def test_without_a_compiler_it_trains_eagerly_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CXX", "no-such-compiler")
    options = ["--scenarios", "1:2", "--seeds", 1, "--steps", 2, "--no-mlflow", "--out", tmp_path]
    assert command("run", "--algos", "Coral", "--dataset", "demo-rul", "--compile", "on", *options) == 0
    assert "No C++ compiler" in capsys.readouterr().out


def test_training_leaves_the_callers_pytorch_as_it_was():
    def state():
        return torch.get_rng_state().tolist(), torch.backends.mkldnn.matmul.fp32_precision

    before, made = state(), plan(["all"])
    fitting.train(made.runs()[:1], made.dataset)
    assert state() == before


@pytest.mark.parametrize(("dataset", "metric", "gain"), [("demo-rul", "rmse", -5), ("demo-har", "accuracy", 5)])
def test_adaptation_helps_on_the_simulators(dataset, metric, gain, tmp_path):
    rows = seabench.run(
        ["Source", "SEA++"], dataset, profile="demo", scenarios="dev", workers=1, out=tmp_path, mlflow=False
    )
    means = rows.groupby("algorithm")[metric].mean()
    assert (means["SEA++"] - means["Source"]) / gain > 1


def test_on_real_cmapss_at_the_papers_weights_relative_terms_act_and_printed_ones_do_not(real_data):
    shares, weights = {}, {"lambda_exo": 1, "lambda_sca": 0.01, "lambda_sfa": 0.01}
    for scaling in ("relative", "printed"):
        made = plan(
            ["SEA++"], "cmapss", data_dir=real_data("cmapss"), steps=100, settings={"scaling": scaling, **weights}
        )
        [(_, log)] = fitting.train(made.runs(), made.dataset)
        shares[scaling] = [log.gradients[term][-1][1] / log.gradients["task"][-1][1] for term in ("sca", "sfa", "exo")]
    assert min(shares["relative"]) > 0.01
    assert max(shares["printed"][:2]) < 1e-4
