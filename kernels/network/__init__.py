"""A ReLU network in place of the table, in float32.

A call keeps one run in flight, so `Workspace.base` is 0, and vectors lie across a layer's units or
across a batch. Every sum has one logical order, whatever the processor's registers hold.
"""

from .descent import descent_for
from .values import NetworkValues

__all__ = ["NetworkValues", "descent_for"]
