"""The HTML report: one file, with its pictures inside and no script."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources

import jinja2
from matplotlib.figure import Figure

from seabench import __version__
from seabench.reporting import figures
from seabench.reporting.blocks import Block
from seabench.reporting.formats import Table
from seabench.reporting.layouts import arrow
from seabench.storage.record import Detail
from seabench.storage.store import Store

MOST_BLOCKS = 8
MOST_PANELS = 30
SECTIONS = {"paper": "Beside the paper", "statistics": "Ranks and tests", "ranking": "Label-free ranking"}


def _single_runs(store: Store, block: Block) -> Iterator[tuple[str, Figure]]:
    """Plots of one scenario and seed, which is chosen by position and not by result."""
    rows = [row for row in block.rows if not row.is_ablation] or block.rows
    pairs = block.scenarios or block.all_scenarios
    pair = max(pairs[1:2] + pairs, key=lambda pair: sum((pair, 0) in row.runs for row in rows))
    details = {row.label: store.detail(row.runs[pair, 0]) for row in rows[:MOST_PANELS] if (pair, 0) in row.runs}
    title = f"{block.setup}. Shown: {arrow(pair)}, seed 0."

    if trained := {label: detail for label, detail in details.items() if detail.curves}:
        yield "Loss curves", figures.curves(trained, title)
    if scored := {label: detail for label, detail in details.items() if detail.true}:
        draw = figures.predicted_against_true if block.task == "regression" else figures.confusions
        yield "Predictions", draw(scored, title)
    if aligned := {
        label: detail for label, detail in details.items() if label.startswith("SEA") and detail.discrepancy
    }:
        first = next(iter(aligned.values()))
        series = {
            "before training": first.initial_discrepancy,
            "Source (no alignment)": details.get("Source", Detail()).discrepancy,
            **{f"after {label}": detail.discrepancy for label, detail in aligned.items()},
        }
        known = {name: values for name, values in series.items() if values}
        yield "Sensor alignment", figures.discrepancies(known, first.sensors, title)


def page(store: Store, found: Sequence[Block], tables: Mapping[str, list[Table]], drawn: Mapping[str, bytes]) -> str:
    pictures = {"Figures": list(drawn.items())} if drawn else {}
    for block in sorted(found, key=lambda block: -len(block.records))[:MOST_BLOCKS]:
        for section, figure in _single_runs(store, block):
            pictures.setdefault(section, []).append((figure.get_suptitle(), figures.to_bytes(figure)))
    template = resources.files("seabench.reporting").joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        version=__version__,
        datasets=list(dict.fromkeys(block.name for block in found)),
        runs=len({record.id for block in found for record in block.records}),
        failures=[record for block in found for record in block.records if not record.ok],
        tables={SECTIONS.get(name) or group[0].title.partition(":")[0]: group for name, group in tables.items()},
        pictures={
            name: [(text, base64.b64encode(png).decode()) for text, png in group] for name, group in pictures.items()
        },
    )
