"""exp, log and sin from IEEE arithmetic alone, since maths libraries differ in their last bits."""

from collections.abc import Sequence
from math import factorial, pi

from .staging import FLOAT, INT, Lanes, fma, maximum, where

_LN2, _LN2_REST = 0.6931471805599453, 2.3190468138462996e-17
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, which lands in the low bits.
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def _polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """Horner's rule, with the constant term first."""
    result = Lanes.of(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def exp(x: Lanes) -> Lanes:
    """eˣ = 2ᵏ eʳ, where x = k ln 2 + r, for x ≤ 0. It is 0 below -700."""
    shifted = fma(maximum(x, -700.0), 1 / _LN2, _ROUNDER)
    k = shifted - _ROUNDER
    r = fma(k, -_LN2_REST, fma(k, -_LN2, x))
    series = _polynomial(r, [1 / factorial(n) for n in range(13)])
    return where(x >= -700.0, (series.view(INT) + (shifted.view(INT) << 52)).view(FLOAT), 0.0)


def log(x: Lanes) -> Lanes:
    """ln x = k ln 2 + 2 artanh((m - 1) / (m + 1)), where x = 2ᵏ m > 0 and m is near 1."""
    biased = (x.view(INT) + ((1023 << 52) - _SQRT_HALF_BITS)) >> 52
    m = (x.view(INT) - ((biased - 1023) << 52)).view(FLOAT)
    s = (m - 1.0) / (m + 1.0)
    series = s * _polynomial(s * s, [2 / (2 * n + 1) for n in range(10)])
    return fma((biased - 1023).to(FLOAT), _LN2, series)


def sin_pi(x: Lanes) -> Lanes:
    """sin(πx) for |x| ≤ 1/2."""
    angle = x * pi
    return angle * _polynomial(angle * angle, [(-1) ** n / factorial(2 * n + 1) for n in range(11)])
