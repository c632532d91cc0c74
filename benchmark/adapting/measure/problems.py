"""The fixed problems: which domains teach, which is predicted, and what the target lacks."""

from typing import Literal, NamedTuple

Kind = Literal["same classes", "skewed shares", "fewer classes", "whole lives", "young"]
DEVELOPMENT = ("ucihar", "dsads", "arm", "cmapss-1-3")
"""Auto's constants and the default rule are chosen on these data sets. The others are held out."""


class Problem(NamedTuple):
    data: str
    kind: Kind
    sources: tuple[str, ...]
    target: str

    @property
    def name(self) -> str:
        return f"{self.data} {'+'.join(self.sources)}:{self.target} {self.kind}"

    @property
    def part(self) -> str:
        return "development" if self.data in DEVELOPMENT else "held out"


_SCENARIOS: dict[str, dict[Kind, str]] = {
    "ucihar": {
        "same classes": "6:23 9:18 12:16 24+28+30:8",
        "skewed shares": "20:5",
        "fewer classes": "2:11 7:13 18:27",
    },
    "dsads": {"same classes": "1:2", "skewed shares": "4:1", "fewer classes": "2:3"},
    "arm": {"same classes": "s1:s2 s2:s3", "skewed shares": "s1+s2:s3", "fewer classes": "s3:s1"},
    "cmapss-1-3": {"whole lives": "1:3", "young": "1:3 3:1"},
    "wisdm": {
        "same classes": "7:18 20:30 35:31 6:19 2+5+17:32",
        "skewed shares": "5:26",
        "fewer classes": "17:23 2:11 33:12 28:4",
    },
    "bearings": {"same classes": "0hp:3hp", "skewed shares": "3hp:0hp", "fewer classes": "0hp:2hp"},
    "cmapss-2-4": {"whole lives": "4:2", "young": "2:4 4:2"},
    "batteries": {"whole lives": "2C:3C NCA:NCM 2C+3C+R2.5:R3", "young": "R2.5:R3 NCM:NCA"},
}
PROBLEMS = [
    Problem(data, kind, tuple(sources.split("+")), target)
    for data, kinds in _SCENARIOS.items()
    for kind, scenarios in kinds.items()
    for sources, target in (scenario.split(":") for scenario in scenarios.split())
]
