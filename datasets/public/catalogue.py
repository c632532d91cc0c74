"""The built-in data sets, by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from seabench.datasets.domain import Dataset, Task
from seabench.datasets.public import cmapss, dsads, opportunity, simulators, ucihar


class Entry(NamedTuple):
    task: Task
    about: str
    settings: type[BaseModel]
    load: Callable[[Path, Any], Dataset]


DATASETS = {
    "cmapss": Entry("regression", "remaining life of turbofan engines; 14 sensors", cmapss.Settings, cmapss.load),
    "opportunity": Entry(
        "classification", "4 kinds of locomotion; 110 sensors", opportunity.Settings, opportunity.load
    ),
    "dsads": Entry("classification", "19 daily and sports activities; 45 sensors", dsads.Settings, dsads.load),
    "ucihar": Entry("classification", "6 activities, in AdaTime's split; 9 sensors", ucihar.Settings, ucihar.load),
    "demo-rul": Entry("regression", "simulated wear; 6 sensors", simulators.Settings, simulators.load_rul),
    "demo-har": Entry("classification", "simulated activities; 6 sensors", simulators.Settings, simulators.load_har),
}
