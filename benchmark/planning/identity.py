"""The parts of a run's ID that stand for its code and its data."""

import numpy as np

from seabench.algorithms import Algorithm
from seabench.backbones import Backbone
from seabench.datasets.domain import Dataset
from seabench.planning.source_code import SourceCode
from seabench.storage import revisions
from seabench.storage.run import digest
from seabench.training.labels import Labels
from seabench.training.trainer import Trainer


def code_digests(algorithm: type[Algorithm], backbone: type[Backbone]) -> dict[str, str]:
    """Of the method, the backbone and the training loop, under their names in `revisions.json`."""
    names = revisions.parts(algorithm.name, backbone.name, algorithm.has_network)
    roots = [[algorithm], [backbone]] if algorithm.has_network else [[algorithm]]
    return {name: SourceCode(*root).digest for name, root in zip(names, [*roots, [Trainer, Labels]])}


def code_identity(algorithm: type[Algorithm], backbone: type[Backbone]) -> str:
    """Shipped code goes by its revision, so that its runs outlive a tidying. Any other goes by its digest."""
    digests = code_digests(algorithm, backbone)
    shipped = revisions.revisions()
    edited = {name: value for name, value in digests.items() if name not in shipped or shipped[name].digest != value}
    unedited = revisions.shipped_code(tuple(name for name in digests if name not in edited)) or ""
    return digest([edited, unedited])[:16] if edited else unedited


def domain_digests(dataset: Dataset) -> dict[str, str]:
    """Of each domain's data, with the names of its sensors and classes, which its models and predictions carry."""
    digests = {}
    for name, domain in dataset.domains.items():
        present = np.unique(domain.train.labelled().labels).astype(int) if dataset.classes else ()
        classes = [dataset.classes[index] for index in present]
        digests[name] = digest([domain.digest, dataset.task, dataset.sensors, classes])[:16]
    return digests
