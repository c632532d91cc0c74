"""The numbers that tests/golden.json records."""

import tempfile

import torch
from support import ONE_BACKBONE, ROOT, batch_for, build, double_examples, fit

import seabench
from seabench.backbones import BACKBONES

FILE = ROOT / "tests" / "golden.json"
CASES = sorted({" ; ".join(case) for case in ONE_BACKBONE} | {f"DANN ; classification ; {b.name}" for b in BACKBONES})
GRIDS = {
    "grid ; plain": {},
    "grid ; regularised": {"jitter": 0.5, "dropout": 0.2, "weight_decay": 0.01, "normalise": "minmax"},
}


def method_numbers(case):
    """Each term's curve over twelve steps, and the outputs after them. In float64, so that processors agree."""
    name, task, backbone = case.split(" ; ")
    method = build(name, task, backbone, steps=12, dropout=0.1, rounds=3).double()
    log = fit(method, double_examples(method), learning_rate=1e-2)
    numbers = {f"{term} at {step}": value for term, points in log.curves.items() for step, value in points}
    with torch.no_grad():
        outputs = method.eval()(batch_for(method).windows.double())
    return numbers | {"mean output": outputs.mean().item(), "spread of outputs": outputs.std().item()}


def grid_numbers(grid):
    """From the simulator to the metric, as a user runs it."""
    options = {"scenarios": ["1:2", "1+3:4"], "profile": "quick", "steps": 8, "seeds": 2, "settings": GRIDS[grid]}
    with tempfile.TemporaryDirectory() as out:
        rows = seabench.run(["Source", "Target", "SEA++"], "demo-rul", out=out, mlflow=False, quiet=True, **options)
    return {f"{row.algorithm} {row.source}:{row.target} seed {row.seed}": row.rmse for row in rows.itertuples()}
