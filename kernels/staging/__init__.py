"""Write a kernel as ordinary Python that runs once, at compile time, inside a Numba intrinsic.

Arithmetic on `Lanes` emits instructions rather than computing, so the same source compiles to
vectors of any width, 1 included. Python's own `if`, classes and calls choose what is emitted and
cost nothing at run time; `when`, `loop` and `repeat` are the branches and loops that remain.
"""

from .emitter import Code, has_avx512, has_feature, in_prologue, native_width, recalled, remembered
from .flow import Variable, either, loop, repeat, set_bits, when, which
from .lanes import (
    BOOL,
    FLOAT,
    FLOAT32,
    INT,
    INT32,
    Lanes,
    Operand,
    fma,
    maximum,
    minimum,
    sums,
    where,
)
from .memory import Array
from .program import Inputs, Program, Several, call, call_address
from .stages import (
    MAX_LANES,
    Field,
    Fleet,
    alone,
    current_lane,
    cut,
    each,
    in_any_lane,
    is_alone,
    only,
    rounds,
)
from .subroutine import subroutine

__all__ = [
    "BOOL",
    "FLOAT",
    "FLOAT32",
    "INT",
    "INT32",
    "MAX_LANES",
    "Array",
    "Code",
    "Field",
    "Fleet",
    "Inputs",
    "Lanes",
    "Operand",
    "Program",
    "Several",
    "Variable",
    "alone",
    "call",
    "call_address",
    "current_lane",
    "cut",
    "each",
    "either",
    "fma",
    "has_avx512",
    "has_feature",
    "in_any_lane",
    "in_prologue",
    "is_alone",
    "loop",
    "maximum",
    "minimum",
    "native_width",
    "only",
    "recalled",
    "remembered",
    "repeat",
    "rounds",
    "set_bits",
    "subroutine",
    "sums",
    "when",
    "where",
    "which",
]
