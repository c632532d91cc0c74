from seabench.algorithms.core.base import register
from seabench.algorithms.core.learners import KernelRidge
from seabench.algorithms.core.shallow import Shallow


@register
class Kernel(Shallow):
    """Kernel ridge regression on window features, with no adaptation and no backbone. A member of Auto."""

    name = "Kernel"
    paper = "Williams and Seeger, NeurIPS 2000"
    learner = KernelRidge
