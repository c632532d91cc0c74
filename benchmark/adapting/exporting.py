"""A model as an ONNX graph, from raw windows to predictions. Running it needs neither seabench nor PyTorch."""

import importlib.util
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from seabench import __version__
from seabench.adapting.graph_scaling import GraphScaling
from seabench.datasets.disk import replacing
from seabench.datasets.scaling import Scaler
from seabench.errors import UsageError
from seabench.training.machine import repeatable
from seabench.training.model import Model, load_model

OPSET = 18


class _Graph(nn.Module):
    def __init__(self, model: Model, scaler: Scaler) -> None:
        super().__init__()
        self.scaling, self.algorithm, self.labels = GraphScaling(scaler), model.algorithm, model.labels

    def forward(self, windows: Tensor, conditions: Tensor | None = None) -> Tensor:
        outputs = self.algorithm(self.scaling(windows, conditions))
        return outputs.softmax(1) if self.labels.classes else self.labels.in_units(outputs)


def _traced(model: Model, scaler: Scaler) -> Any:
    problem, count = model.algorithm.problem, torch.export.Dim("n")
    inputs = {"windows": torch.zeros(3, problem.sensors, problem.length)}
    if len(scaler.conditions) > 1:
        inputs["conditions"] = torch.zeros(3, problem.length, dtype=torch.long)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the libraries that it could also serve
    with repeatable(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Graph(model, scaler).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["probabilities" if model.labels.classes else "value"],
            dynamic_shapes=[{0: count}] * len(inputs),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def export(
    model: str | Path, file: str | Path, *, domain: str | None = None, plugins: Sequence[str | Path] = ()
) -> Path:
    """Write a saved model as an ONNX graph, and return its path.

    Args:
        model: a .safetensors file.
        file: the .onnx file to write.
        domain: whose scaling the graph has. By default, the target's.
        plugins: the files that define the model's method or backbone, if those are not built in.
    """
    if not importlib.util.find_spec("onnxscript"):
        raise UsageError("Exporting needs the onnx extra. Install it with: pip install onnx onnxscript")
    if (path := Path(file)).suffix.lower() != ".onnx":
        raise UsageError(f"The file to write must end in .onnx, and is {path.name}.")
    loaded = load_model(model, plugins)
    domain = domain or next(iter(loaded.scalers))
    if domain not in loaded.scalers:
        raise UsageError(f"The model has no scaling for {domain!r}. Choose from: {', '.join(loaded.scalers)}.")
    scaler = loaded.scalers[domain]
    try:
        graph = _traced(loaded, scaler)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UsageError(f"{loaded.run.algorithm} on {loaded.run.backbone} cannot be exported: {cause}") from None

    if graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value:
        raise UsageError(
            f"{loaded.run.algorithm} on {loaded.run.backbone} cannot be exported for any number of windows. "
            "Its code must take that number as `windows.shape[0]`, and not as `len(windows)`."
        )
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    names = {"sensors": loaded.sensors, "classes": loaded.classes.tolist(), "conditions": scaler.conditions}
    for key, value in (names | {"domain": domain, "method": loaded.run.algorithm, "seabench": __version__}).items():
        graph.metadata_props.add(key=key, value=json.dumps(value))
    try:
        with replacing(path) as written:
            written.write(graph.SerializeToString())
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return path
