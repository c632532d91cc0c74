"""The checks. Each returns what is wrong, or nothing. The built-in methods' tests run the same ones."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from seabench.checking.specimen import Specimen
from seabench.training import fitting
from seabench.training.model import Model, load_model

PATIENCE = 200
"""The steps within which a term must act."""


def _outputs(model: Model, specimen: Specimen) -> np.ndarray:
    return model.apply(model.algorithm, specimen.target)


def _weights(model: Model) -> torch.Tensor:
    return torch.nn.utils.parameters_to_vector(model.algorithm.parameters()).detach()


def trains(specimen: Specimen) -> str:
    return specimen.trained.log.error


def predicts(specimen: Specimen) -> str:
    model, windows = specimen.trained.model, specimen.target
    outputs, expected = _outputs(model, specimen), (len(windows), len(model.labels.classes or [0]))
    if outputs.shape != expected:
        return f"`forward` gives the shape {outputs.shape} for {len(windows)} windows, and must give {expected}."
    if not np.isfinite(outputs).all():
        return "Its outputs are not finite."
    alone = model.apply(model.algorithm, windows[:1])
    if alone.shape != outputs[:1].shape or not np.allclose(alone, outputs[:1], rtol=1e-3, atol=1e-3):
        return "A window's outputs depend on the windows that are predicted with it."
    return ""


def each_term_acts(specimen: Specimen) -> str:
    """A term may wait for a confident model, so an idle one gets a longer training."""
    if specimen.trained.idle_terms and (idle := replace(specimen, steps=PATIENCE).trained.idle_terms):
        return f"No weight gets a gradient from: {', '.join(idle)}. Look for a `detach`, an `argmax` or a threshold."
    return ""


def repeats(specimen: Specimen) -> str:
    if not specimen.trained_with().equals(specimen.trained):
        return "One seed gives two results. Draw random numbers from `seabench.backbones.noise`."
    return ""


def uses_the_targets_windows(specimen: Specimen) -> str:
    method, target = specimen.trained.model.algorithm, specimen.target
    other = specimen.trained_with(target=replace(target, signal=np.abs(target.signal)))
    if method.uses_target and other.equals(specimen.trained):
        return "Other target windows give the same weights, so it adapts nothing. If that is meant, set `uses_target`."
    return ""


def sees_no_target_label(specimen: Specimen) -> str:
    """Nor a test window, whose rows are made unreadable."""
    target = specimen.target
    signal = np.where(target.covered()[:, None], target.signal, np.nan)
    other = specimen.trained_with(target=replace(target, signal=signal, labels=target.labels[::-1]))
    if not other.equals(specimen.trained):
        return "The target's labels or test windows change its weights."
    return ""


def survives_constant_input(specimen: Specimen) -> str:
    """A stuck sensor or a collapsed encoder makes distances and variances 0."""
    for level in (0, 1):
        flat = replace(specimen.target, signal=np.full_like(specimen.target.signal, level))
        trained = specimen.trained_with(source=flat, target=flat)
        if trained.log.error or not np.isfinite(_outputs(trained.model, specimen)).all():
            return trained.log.error or "Its outputs are not finite."
    return ""


def reloads(specimen: Specimen) -> str:
    model = specimen.trained.model
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.safetensors")).write_bytes(model.to_bytes())
        reloaded = load_model(path)
    if not np.allclose(_outputs(reloaded, specimen), _outputs(model, specimen), rtol=1e-5, atol=1e-6):
        return "Saved and opened again, it predicts otherwise. Keep all that it learns in parameters and buffers."
    return ""


def stacks(specimen: Specimen) -> str:
    if not specimen.run.has_network:
        return ""
    # Adam would magnify the rounding errors in which the two differ.
    run = replace(specimen, settings={**specimen.settings, "optimiser": "sgd", "learning_rate": 1e-3}).run
    initial = _weights(fitting.untrained(run, specimen.dataset)[0])
    alone, together = (
        _weights(fitting.train(runs, specimen.dataset)[0][0]) for runs in ([run], [run, replace(run, seed=1)])
    )
    if (together - alone).norm() > 0.02 * (alone - initial).norm():
        return "In a stack it learns something else. Keep its state in buffers, and draw from `backbones.noise`."
    return ""


CHECKS: dict[str, Callable[[Specimen], str]] = {
    "trains": trains,
    "predicts": predicts,
    "each term acts": each_term_acts,
    "repeats": repeats,
    "uses the target's windows": uses_the_targets_windows,
    "sees no target label": sees_no_target_label,
    "survives constant input": survives_constant_input,
    "reloads": reloads,
    "stacks": stacks,
}
