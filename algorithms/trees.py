from seabench.algorithms.core.base import register
from seabench.algorithms.core.learners import ExtraTrees
from seabench.algorithms.core.shallow import Shallow


@register
class Trees(Shallow):
    """Extremely randomised trees on window features, with no adaptation and no backbone. A member of Auto."""

    name = "Trees"
    paper = "Geurts, Ernst and Wehenkel, Machine Learning 2006"
    learner = ExtraTrees
