"""What the user wants in the tables and figures: which rows, in what order, under which labels, and so on."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from seabench.errors import UsageError
from seabench.reporting.blocks import Block, with_contrasts
from seabench.reporting.rows import Row, scenario
from seabench.reporting.wording import Pair
from seabench.storage.text import pairs


@dataclass(frozen=True)
class Choice:
    """An empty field chooses everything."""

    algos: Sequence[str] = ()
    """`NAME` is all of a method's rows, `NAME[key=value]` the one with those changes, and `NAME[]` its defaults."""
    datasets: Sequence[str] = ()
    scenarios: Sequence[str] = ()
    metrics: Sequence[str] = ()
    backbones: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    """By the rows' names, as in `algos`."""
    against: str = ""
    """The row that the others are tested against."""


class _Selector(NamedTuple):
    methods: list[str]
    variant: set[str] | None
    """Its `key=value` words, or None for every variant."""

    def among(self, rows: Sequence[Row]) -> list[Row]:
        fitting = [row for row in rows if self.variant in (None, set(pairs(row.variant).split()))]
        return [row for method in self.methods for row in fitting if row.algorithm == method]


def _methods_called(name: str, stored: Iterable[str]) -> list[str]:
    if spelled := [method for method in stored if method.casefold() == name.casefold()]:
        return spelled
    from seabench.planning.methods import names_meant_by  # imports PyTorch, which is slow

    return names_meant_by(name)


def _selector(text: str, rows: Sequence[Row], option: str) -> _Selector:
    bracketed = re.fullmatch(r"(.*?) *\[(.*)\]", text)
    name, variant = (bracketed[1], set(bracketed[2].split())) if bracketed else (text, None)
    selector = _Selector(_methods_called(name, {row.algorithm for row in rows}), variant)
    if not selector.among(rows):
        known = dict.fromkeys(row.name for row in rows)
        raise UsageError(f"{option} {text} has no stored runs. Choose from: {', '.join(known)}.")
    return selector


def _known(option: str, wanted: Sequence[str], stored: Iterable[str]) -> list[str]:
    """`wanted` in the stored spellings. A name that is not stored is refused."""
    spellings = {name.casefold(): name for name in stored} | {name: name for name in stored}
    found = [spellings.get(name) or spellings.get(name.casefold()) for name in wanted]
    if None in found:
        known = ", ".join(dict.fromkeys(spellings.values()))
        raise UsageError(f"{option} {wanted[found.index(None)]} has no stored runs. Choose from: {known}.")
    return list(dict.fromkeys(filter(None, found)))


def _narrowed(block: Block, rows: Sequence[Row], scenarios: Sequence[Pair]) -> Block:
    """The block with only these rows and scenarios, in their order."""
    kept = []
    for row in rows:
        if runs := {place: record for place, record in row.runs.items() if scenario(record) in scenarios}:
            kept.append(replace(row, runs=runs))
    shown = {record.id for row in kept for record in row.runs.values()}
    records = [record for record in block.records if record.id in shown]
    present = set(map(scenario, records))
    return replace(block, records=records, rows=kept, all_scenarios=[pair for pair in scenarios if pair in present])


def _by_setting(found: list[Block], choice: Choice) -> list[Block]:
    if datasets := _known("--dataset", choice.datasets, [block.dataset for block in found]):
        found = [block for block in found if block.dataset in datasets]
    if backbones := _known("--backbone", choice.backbones, [block.run.backbone for block in found]):
        found = [block for backbone in backbones for block in found if block.run.backbone == backbone]
    if metrics := _known("--metric", choice.metrics, [metric for block in found for metric in block.metrics]):
        found = [replace(block, metrics=[metric for metric in metrics if metric in block.metrics]) for block in found]
    return [block for block in found if block.metrics]


def _by_scenario(found: list[Block], texts: Sequence[str]) -> list[Block]:
    if not texts:
        return found
    stored = {":".join(pair): pair for block in found for pair in block.all_scenarios}
    chosen = [stored[text] for text in _known("--scenarios", texts, stored)]
    return [_narrowed(block, block.rows, chosen) for block in found]


def _by_row(found: list[Block], texts: Sequence[str]) -> list[Block]:
    if not texts:
        return found
    selectors = [_selector(text, _rows(found), "--algos") for text in texts]
    narrowed = []
    for block in found:
        rows = dict.fromkeys(row for selector in selectors for row in selector.among(block.rows))
        narrowed.append(_narrowed(block, list(rows), block.all_scenarios))
    return narrowed


def _relabelled(block: Block, selector: _Selector, label: str) -> Block:
    """Where the label names several rows, each keeps the settings that tell it apart."""
    named, rows = selector.among(block.rows), []
    for row in block.rows:
        text = f"{label} [{pairs(row.variant)}]" if row.variant and len(named) > 1 else label
        rows.append(replace(row, renamed=text) if row in named else row)
    return replace(block, rows=rows)


def _rows(found: Sequence[Block]) -> list[Row]:
    return [row for block in found for row in block.rows]


def _with_reference(found: list[Block], text: str) -> list[Block]:
    """`text` is a name as in `--algos`, or a label."""
    if not text:
        return found
    labelled = [row for row in _rows(found) if row.renamed == text]
    selector = None if labelled else _selector(text, _rows(found), "--against")
    marked = []
    for block in found:
        named = selector.among(block.rows) if selector else [row for row in block.rows if row in labelled]
        if named and named[0].is_bound:
            raise UsageError(f"--against {text} trains on the target's labels, so it is not ranked. Choose another.")
        marked.append(replace(block, against=named[0].name if named else ""))
    return marked


def chosen(found: Sequence[Block], choice: Choice) -> list[Block]:
    """The blocks as `choice` wants them. A name that matches nothing stored is refused."""
    narrowed = _by_row(_by_scenario(_by_setting(list(found), choice), choice.scenarios), choice.algos)
    narrowed = [block for block in narrowed if block.rows]
    for text, label in choice.labels.items():
        selector = _selector(text, _rows(narrowed), "--label")
        narrowed = [_relabelled(block, selector, label) for block in narrowed]
    return with_contrasts(_with_reference(narrowed, choice.against))
