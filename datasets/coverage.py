"""Which classes a scenario trains on, and which of them the target's labels can score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seabench.datasets.windows import Windows

MOST_NAMED = 20


class Coverage(NamedTuple):
    untrained: tuple[str, ...] = ()
    """The classes that no source has."""
    scored: tuple[str, ...] = ()
    unscored: tuple[str, ...] = ()
    """The sources' classes that no scored window has."""
    target_has_no_others: bool = False
    """Whether all of the target is labelled, with the scored classes alone."""

    @classmethod
    def of(cls, classes: Sequence[str], sources: Sequence[Windows], target: Windows, scored: Windows) -> Coverage:
        """`scored` is `target`, or a part of it. Without `classes`, as on regression, there is nothing to say."""
        if not classes:
            return cls()

        def classes_in(*parts: Windows) -> tuple[str, ...]:
            indices = np.unique(np.concatenate([part.labelled().labels for part in parts]))
            return tuple(classes[int(index)] for index in indices)

        trained, labelled = classes_in(*sources), classes_in(scored)
        return cls(
            untrained=tuple(name for name in classes if name not in trained),
            scored=labelled,
            unscored=tuple(name for name in trained if name not in labelled),
            target_has_no_others=len(target.labelled()) == len(target) and classes_in(target) == labelled,
        )

    @property
    def is_enough(self) -> bool:
        """Whether a mean over the scored classes is sound."""
        return len(self.scored) > 1 and (self.target_has_no_others or not self.unscored)

    def notes(self, sources: Sequence[str], target: str) -> list[str]:
        notes = []
        if self.untrained:
            names = ", ".join(self.untrained[:MOST_NAMED])
            notes.append(f"Classes absent from the source {'+'.join(sources)}, so never predicted: {names}")
        if self.scored and self.unscored:
            names = ", ".join(self.unscored[:MOST_NAMED])
            outcome = "macro-F1 leaves them out" if self.is_enough else "so there is no macro-F1"
            notes.append(f"Classes that no label of {target} can score: {names}; {outcome}")
        return notes
