"""exp, log and sin from IEEE arithmetic alone, since maths libraries differ in their last bits."""

from collections.abc import Sequence
from math import factorial, inf, nan, pi

from ..staging import FLOAT, INT, Lanes, fma, maximum, where

ROUGH_ERROR = 6e-5
"""The relative error of `rough_exp`."""

_LN2, _LN2_REST = 0.6931471805599453, 2.3190468138462996e-17
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, which lands in the low bits.
_LARGEST_EXPONENT = 709.782712893384
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def _polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """Horner's rule, with the constant term first."""
    result = Lanes.of(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def exp(x: Lanes) -> Lanes:
    """eˣ = 2ᵏ eʳ, where x = k ln 2 + r, for x ≤ 709. It is 0 below -700."""
    shifted = fma(maximum(x, -700.0), 1 / _LN2, _ROUNDER)
    k = shifted - _ROUNDER
    r = fma(k, -_LN2_REST, fma(k, -_LN2, x))
    series = _polynomial(r, [1 / factorial(n) for n in range(13)])
    return where(x >= -700.0, (series.view(INT) + (shifted.view(INT) << 52)).view(FLOAT), 0.0)


def rough_exp(x: Lanes) -> Lanes:
    """`exp` in half the instructions, to within ROUGH_ERROR of its size or of e⁻⁷⁰⁰."""
    x = maximum(x, -700.0)
    shifted = fma(x, 1 / _LN2, _ROUNDER)
    series = _polynomial(fma(shifted - _ROUNDER, -_LN2, x), [1 / factorial(n) for n in range(5)])
    return (series.view(INT) + (shifted.view(INT) << 52)).view(FLOAT)


def log(x: Lanes) -> Lanes:
    """ln x = k ln 2 + 2 artanh((m - 1) / (m + 1)), where x = 2ᵏ m > 0 and m is near 1."""
    biased = (x.view(INT) + ((1023 << 52) - _SQRT_HALF_BITS)).shifted_down(52)
    m = (x.view(INT) - ((biased - 1023) << 52)).view(FLOAT)
    s = (m - 1.0) / (m + 1.0)
    series = s * _polynomial(s * s, [2 / (2 * n + 1) for n in range(10)])
    return fma(biased.count_to_float() - 1023.0, _LN2, series)


def any_exp(x: Lanes) -> Lanes:
    """`exp` for every x, as NumPy gives it."""
    return where(x <= _LARGEST_EXPONENT, exp(x), x + inf)


def any_log(x: Lanes) -> Lanes:
    """`log` for every x, as NumPy gives it."""
    is_tiny = x < 2.0**-1000
    finite = log(where(is_tiny, x * 2.0**100, x)) - where(is_tiny, 100 * _LN2, 0.0)
    return where(x > 0.0, where(x < inf, finite, inf), where(x == 0.0, -inf, nan))


def power(x: Lanes, y: Lanes) -> Lanes:
    """xʸ, which for x < 0 needs a whole y."""
    size = where((y == 0.0) | (abs(x) == 1.0), 1.0, any_exp(y * any_log(abs(x))))
    odd_or_not_whole = where(y.floor() == y, -size, where(x == -inf, size, nan))
    signed = where((y * 0.5).floor() == y * 0.5, size, odd_or_not_whole)
    return where(x < 0.0, signed, size)


def sin_pi(x: Lanes) -> Lanes:
    """sin(πx) for |x| ≤ 1/2."""
    angle = x * pi
    return angle * _polynomial(angle * angle, [(-1) ** n / factorial(2 * n + 1) for n in range(11)])
