"""The HTML report: one file, with its pictures inside and no script."""

import base64
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

import jinja2

from seabench import __version__
from seabench.reporting import contests
from seabench.reporting.blocks import Block
from seabench.reporting.finding import finding
from seabench.reporting.tables.table import Table

SECTIONS = {
    "paper": "Beside the paper",
    "adatime": "Beside AdaTime",
    "statistics": "Ranks and tests",
    "datasets": "Over data sets",
    "ranking": "Label-free ranking",
}


class Picture(NamedTuple):
    title: str
    png: bytes
    width: int
    """On the page, in pixels."""

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


class Scene(NamedTuple):
    """What the reader sees on picking a scenario."""

    name: str
    pictures: list[Picture]
    notes: str


class Gallery(NamedTuple):
    figures: list[Picture]
    scenes: list[Scene]
    left_out: int = 0
    """How many more scenarios have runs that could be drawn."""


def page(found: Sequence[Block], tables: Mapping[str, list[Table]], gallery: Gallery) -> str:
    template = resources.files("seabench.reporting").joinpath("page.html").read_text(encoding="utf-8")
    over_datasets = contests.over_datasets(found)
    return jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        version=__version__,
        datasets=list(dict.fromkeys(block.title for block in found)),
        findings=[finding(block) for block in found if not block.contrast],
        verdict=over_datasets.verdict() if over_datasets else "",
        runs=len({record.id for block in found for record in block.records}),
        failures=[record for block in found for record in block.records if not record.ok],
        tables={SECTIONS.get(name) or group[0].title.partition(":")[0]: group for name, group in tables.items()},
        gallery=gallery,
    )
