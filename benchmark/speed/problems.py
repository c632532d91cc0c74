"""The random problems that are timed, and the machine that times them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import loky
import numpy as np
import torch

from seabench.datasets.domain import Dataset, build_domain
from seabench.datasets.windows import cut
from seabench.planning.plan import Plan, make_plan
from seabench.planning.request import Request
from seabench.storage.provenance import provenance


class Shape(NamedTuple):
    sensors: int
    length: int
    defaults: dict[str, Any]
    profile: str = "paper"


SHAPES = {
    "cmapss": Shape(14, 60, {"patch": 10}),
    "dsads": Shape(45, 125, {"patch": 25}),
    "opportunity": Shape(110, 128, {"patch": 16}),
}
ADATIME = Shape(9, 128, {}, "adatime")


def random_plan(shape: Shape, algos: Sequence[str]) -> Plan:
    """One scenario and seed, of one step."""
    random, domains = np.random.default_rng(0), {}
    for name in "12":
        signal = random.normal(size=(2000 + 10 * shape.length, shape.sensors))
        windows = cut(signal, [len(signal)], shape.length, 1, random.integers(4, size=len(signal)))
        domains[name] = build_domain(name, windows, windows[:250], "none")
    names = tuple(map(str, range(shape.sensors)))
    dataset = Dataset("random", "classification", names, domains, tuple("abcd"), defaults=shape.defaults)
    return make_plan(Request(algos, scenarios=["1:2"], seeds=1, steps=1, profile=shape.profile), dataset)


def with_steps(algos: Sequence[str], shape: Shape) -> list[str]:
    """Those that make steps of their own. Target's are Source's."""
    methods = random_plan(shape, algos).algorithms
    return [method.name for method in methods if method.has_network and not method.trains_on_target]


def machine() -> str:
    versions, vectors = provenance(), torch.backends.cpu.get_cpu_capability()
    return f"{loky.cpu_count()} cores, {vectors}; torch {versions['torch']}; revision {versions['revision']}"
