"""From the text of `--scenarios` to scenarios."""

from collections.abc import Iterable, Sequence

from seabench.datasets.domain import Dataset, Scenario
from seabench.errors import UsageError


def parse_scenario(text: str, domains: Iterable[str]) -> Scenario:
    """`source:target`, or `a+b:target`. Names may themselves contain `:` and `+`."""
    names = list(domains)
    if all(name == name.lower() for name in names):  # as those from the keys of an .npz file are
        text = text.lower()

    def readings(sources: str) -> list[tuple[str, ...]]:
        if sources in names:
            return [(sources,)]
        heads = [name for name in names if sources.startswith(f"{name}+")]
        return [(head, *rest) for head in heads for rest in readings(sources[len(head) + 1 :])]

    found = [
        Scenario(tuple(name for name in names if name in sources), target)
        for target in names
        if text.endswith(f":{target}")
        for sources in readings(text.removesuffix(f":{target}"))
    ]
    if len(found) != 1:
        problem = "can be read in several ways" if found else "is not SOURCE:TARGET with known domains"
        raise UsageError(f"The scenario {text!r} {problem}. The domains are: {', '.join(names[:50])}.")
    if found[0].target in found[0].sources:
        raise UsageError(f"In the scenario {text!r} the target is also a source. The method Target gives that bound.")
    return found[0]


def select_scenarios(texts: Sequence[str], dataset: Dataset) -> tuple[Scenario, ...]:
    """Those that `texts` name, or the data set's usual ones if there are no texts."""
    if [text.casefold() for text in texts] in (["development"], ["dev"]):
        return dataset.development_scenarios()
    named = tuple(dict.fromkeys(parse_scenario(text, dataset.domains) for text in texts))
    for name in (name for scenario in named for name in scenario.sources):
        if not dataset.domains[name].has_labels:
            raise UsageError(f"The domain {name!r} has no labelled training window, so it cannot be a source.")
    if not (scenarios := named or dataset.all_scenarios()):
        raise UsageError(f"A scenario needs two domains, one with labels. Found: {', '.join(dataset.domains)}.")
    return scenarios
