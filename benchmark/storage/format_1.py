"""Runs as seabench 0.1.0 stored them: how they are read today, and which of today's runs they answer."""

from typing import Any

from seabench.storage.run import Run, digest

_TUNED_DATASETS = ("cmapss", "dsads", "ucihar")
_TUNED_ON_UCIHAR_ALONE = ("ACON", "CDAN", "CoTMix", "DIRT-T", "HoMM", "MCD", "MMDA", "Raincoat", "SASA")
_TRAINING = {"batch_size", "learning_rate", "weight_decay", "jitter", "epochs"}
_FINISHED = ("metrics", "risks", "train_seconds", "device", "compiled", "stack", "model", "predictions")
_CONTEXT = ("task", "profile", "caveat", "changed", "development", "extended")


def upgraded_run(run: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only the fingerprint of the whole data set, not that of each domain."""
    kept = {name: value for name, value in run.items() if name != "fingerprint"}
    return kept | {"domains": {}, "has_network": run["algorithm"] != "Boosting"}


def upgraded_record(stored: dict[str, Any]) -> dict[str, Any]:
    run = stored["run"]
    if stored["status"] == "ok":
        outcome = {"kind": "finished", **{name: stored[name] for name in _FINISHED if name in stored}}
    else:
        outcome = {
            "kind": "diverged" if stored["error"].startswith("diverged") else "crashed",
            "error": stored["error"],
        }
    context = {name: stored[name] for name in _CONTEXT}
    return {
        "id": stored["id"],
        "run": upgraded_run(run),
        "outcome": outcome,
        "context": context | {"fingerprint": run["fingerprint"], "bound": run["algorithm"] == "Target"},
        "versions": stored["versions"],
        "listed": stored["listed"],
        "oracle": _had_tuned_defaults(run),
    }


def _had_tuned_defaults(run: dict[str, Any]) -> bool:
    """The defaults that 0.1.0 shipped for three data sets were chosen with target labels."""
    if run["algorithm"] in _TUNED_ON_UCIHAR_ALONE and run["dataset"] != "ucihar":
        return False
    return run["dataset"] in _TUNED_DATASETS and bool(run["settings"]) and not run["code"]


def former_id(run: Run, fingerprint: str) -> str:
    """The ID that 0.1.0 gave this run, on the data set with this `fingerprint`."""
    training = run.training.model_dump(include=_TRAINING) | run.training.model_dump(exclude_defaults=True)
    network = {"backbone": run.backbone, "backbone_settings": run.backbone_settings, "steps": run.steps}
    return digest(run.identity("domains", "has_network") | network | {"training": training, "fingerprint": fingerprint})
