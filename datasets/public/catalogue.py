"""The built-in data sets, by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from seabench.datasets.domain import Dataset, Task
from seabench.datasets.public import adatime, cmapss, dsads, opportunity, simulators


class Entry(NamedTuple):
    task: Task
    about: str
    settings: type[BaseModel]
    load: Callable[[Path, Any], Dataset]


def _of_adatime(dataset: adatime.AdaTimeSet, about: str) -> Entry:
    return Entry("classification", f"{about}; AdaTime's split", adatime.Settings, dataset.load)


DATASETS = {
    "cmapss": Entry("regression", "remaining life of turbofan engines; 14 sensors", cmapss.Settings, cmapss.load),
    "opportunity": Entry(
        "classification", "4 kinds of locomotion; 110 sensors", opportunity.Settings, opportunity.load
    ),
    "dsads": Entry("classification", "19 daily and sports activities; 45 sensors", dsads.Settings, dsads.load),
    "ucihar": _of_adatime(adatime.UCIHAR, "6 activities; 9 sensors"),
    "wisdm": _of_adatime(adatime.WISDM, "6 activities; 3 sensors"),
    "hhar": _of_adatime(adatime.HHAR, "6 activities; 3 sensors"),
    "sleep-edf": _of_adatime(adatime.SLEEP_EDF, "5 sleep stages; 1 EEG channel"),
    "mfd": _of_adatime(adatime.MFD, "3 states of a bearing; 1 vibration sensor"),
    "demo-rul": Entry("regression", "simulated wear; 6 sensors", simulators.Settings, simulators.load_rul),
    "demo-har": Entry("classification", "simulated activities; 6 sensors", simulators.Settings, simulators.load_har),
}
