"""Pictures of a result.

Each function draws on `ax`, or on a new figure, with a panel for every combination of the axes
that it has no other use for. It returns the Matplotlib axes: one, or an array of them.
"""

from .curves import learning_curves
from .policies import policy
from .settings import heatmap, sensitivity

__all__ = ["heatmap", "learning_curves", "policy", "sensitivity"]
