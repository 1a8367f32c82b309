"""Read a value from a word of the command line. The library checks what it may be."""

import ast
from argparse import ArgumentTypeError

import fasttd as td

_SWITCHES = {"true": True, "false": False}


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        advice = "; put spaces between values, and a point in decimals" if "," in text else ""
        raise ArgumentTypeError(f"{text!r} is not a number{advice}") from None


def whole(text: str) -> int:
    """Read a whole number, which may be written as 1e6."""
    if not number(text).is_integer():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(float(text))


def switch(text: str) -> bool:
    if text.lower() not in _SWITCHES:
        raise ArgumentTypeError(f"{text!r} is neither true nor false")
    return _SWITCHES[text.lower()]


def number_or_call(text: str) -> object:
    """Read a number, or build a schedule or a distribution from its call, evaluating nothing."""
    if "(" not in text:
        return number(text)
    modules = td.schedules, td.distributions
    makers = {name: getattr(m, name) for m in modules for name in m.__all__ if name.islower()}
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(ast.Name(maker), positional, named) if maker in makers:
                values = [_literal(node) for node in positional]
                keywords = {str(node.arg): _literal(node.value) for node in named}
                return makers[maker](*values, **keywords)
    except SyntaxError as error:
        raise ArgumentTypeError(f"{text!r}: {error.msg}") from None
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{text!r}: {error}") from None
    raise ArgumentTypeError(f"{text!r} must be a number, or a call of one of {', '.join(makers)}")


def _literal(node: ast.expr) -> object:
    """A bare word stands for itself, since the shell eats the quotes in by='step'."""
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)
