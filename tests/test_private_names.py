"""The private names of PyTorch and scikit-learn that we rely on. If one moves, its test here says where to look."""

import importlib
import re

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from support import ROOT

PYTORCH = {
    "torch._dynamo.config.recompile_limit": "backbones/runtime/compiling.py",
    "torch._dynamo.config.accumulated_recompile_limit": "backbones/runtime/compiling.py",
    "torch._dynamo.exc.BackendCompilerFailed": "backbones/runtime/compiling.py",
    "torch._inductor": "backbones/runtime/compiling.py",
    "torch.utils._pytree.tree_flatten": "backbones/runtime/stacked.py",
    "torch.utils._pytree.tree_unflatten": "backbones/runtime/stacked.py",
    "torch.fx.experimental.proxy_tensor.make_fx": "backbones/runtime/stacked.py",
    "torch.cpu._is_amx_tile_supported": "benchmark/training/machine.py",
}


@pytest.mark.parametrize("name", PYTORCH)
def test_a_private_pytorch_name_is_where_we_look_for_it(name):
    module, _, attribute = name.rpartition(".")
    importlib.import_module("torch._inductor")
    assert hasattr(importlib.import_module(module), attribute), f"{name} has moved; mend {PYTORCH[name]}"


def test_the_compiler_still_has_our_options():
    from torch._inductor import list_options

    from seabench.backbones.runtime.compiling import _OPTIONS

    assert set(_OPTIONS) <= set(list_options()), "mend _OPTIONS in backbones/runtime/compiling.py"


def test_boosted_trees_are_where_we_copy_them_from():
    fitted = HistGradientBoostingRegressor(max_iter=1).fit(np.arange(50.0)[:, None], np.arange(50.0))
    advice = "scikit-learn has changed how it keeps boosted trees; mend the code that copies them to tensors"
    assert {"_baseline_prediction", "_predictors"} <= vars(fitted).keys(), advice
    wanted = {"feature_idx", "is_leaf", "left", "right", "num_threshold", "value"}
    assert wanted <= set(fitted._predictors[0][0].nodes.dtype.names), advice


def test_the_source_uses_no_other_private_pytorch_name():
    files = [
        path
        for folder in ("algorithms", "backbones", "benchmark", "datasets")
        for path in (ROOT / folder).rglob("*.py")
    ]
    used = {name for path in files for name in re.findall(r"\btorch(?:\.\w+)*\._[a-zA-Z][\w.]*", path.read_text())}
    assert used
    assert used <= PYTORCH.keys()
