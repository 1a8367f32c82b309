"""Write a kernel as ordinary Python that runs once, at compile time, inside a Numba intrinsic.

Arithmetic on `Lanes` emits instructions rather than computing, so the same source compiles to
vectors of any width, 1 included. Python's own `if`, classes and calls choose what is emitted and
cost nothing at run time; `when`, `loop` and `repeat` are the branches and loops that remain.
"""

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
from .memory import Array, Floats, Ints
from .program import Arguments, Program, call, call_address, has_avx512
from .subroutine import subroutine

__all__ = [
    "BOOL",
    "FLOAT",
    "FLOAT32",
    "INT",
    "INT32",
    "Arguments",
    "Array",
    "Floats",
    "Ints",
    "Lanes",
    "Operand",
    "Program",
    "Variable",
    "call",
    "call_address",
    "either",
    "fma",
    "has_avx512",
    "loop",
    "maximum",
    "minimum",
    "repeat",
    "set_bits",
    "subroutine",
    "sums",
    "when",
    "where",
    "which",
]
