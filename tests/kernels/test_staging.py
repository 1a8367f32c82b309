"""Each operator of the staging layer against NumPy, at each width, and its stages and inputs."""

import operator

import numpy as np
import pytest

from fasttd.kernels.runtime import elementary
from fasttd.kernels.staging import (
    FLOAT,
    INT,
    Field,
    Fleet,
    Lanes,
    Program,
    Variable,
    alone,
    each,
    fma,
    in_any_lane,
    loop,
    maximum,
    minimum,
    only,
    rounds,
    when,
    where,
)

SIZE = 96
RNG = np.random.default_rng(0)
INTS = RNG.integers(-50, 50, SIZE), RNG.choice([-7, -2, -1, 1, 2, 3, 16], SIZE)
INTS[0][:4], INTS[1][:4] = [-4, 5, -(2**62), 2**62], [2, -2, 3, -7]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -2.0, 1e-310]
FLOATS = tuple(
    np.append(spread(SPECIAL, 8), RNG.normal(size=32) * 30) for spread in (np.repeat, np.tile)
)
COMPARISONS = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne
ARITHMETIC = operator.add, operator.sub, operator.mul, lambda x, _: -x, lambda x, _: abs(x)
LOW = 2**32 - 1


def same(function):
    return function, function


ON_INTS = [
    *map(same, (*ARITHMETIC, *COMPARISONS, operator.floordiv, operator.mod)),
    *map(same, (operator.and_, operator.or_, operator.xor, lambda x, _: ~x, lambda x, _: 3 - x)),
    same(lambda x, y: x << (y & 7)),
    same(lambda x, y: x >> (y & 7)),
    same(lambda x, y: ((x > 0) & ~(y > 0)) | ((x == 0) ^ (y == 1))),
    (lambda x, _: x.shifted_down(3), lambda x, _: (x.view(np.uint64) >> 3).view(np.int64)),
    (Lanes.times_low_half, lambda x, y: (x & LOW) * (y & LOW)),
    (lambda x, _: x.bit_count(), lambda x, _: np.bitwise_count(x.view(np.uint64))),
    (lambda _, y: y.lowest_bit(), lambda _, y: np.log2(y & -y)),
    (lambda _, y: abs(y).highest_bit(), lambda _, y: np.log2(abs(y)) // 1),
    (lambda x, _: x.to(FLOAT), lambda x, _: x.astype(float)),
    (lambda _, y: abs(y).count_to_float(), lambda _, y: abs(y)),
    (maximum, np.maximum),
    (minimum, np.minimum),
]
ON_FLOATS = [
    *map(same, (*ARITHMETIC, *COMPARISONS, operator.truediv, lambda x, _: 2 / x)),
    (lambda x, _: x.sqrt(), lambda x, _: np.sqrt(x)),
    (lambda x, _: x.floor(), lambda x, _: np.floor(x)),
    (lambda x, y: where(x < y, x, 1.0), lambda x, y: np.where(x < y, x, 1)),
    (maximum, lambda x, y: np.where(x > y, x, y)),
    (minimum, lambda x, y: np.where(x < y, x, y)),
    (lambda x, y: fma(x, 4.0, y), lambda x, y: x * 4 + y),
    (
        lambda x, _: where(abs(x) < 99.0, x, 0.0).to(INT),
        lambda x, _: np.trunc(np.where(abs(x) < 99, x, 0)),
    ),
]


def results(functions, operands, width):
    """One program works out every function, as compiling takes longer than the rest."""
    dtype = FLOAT if operands[0].dtype == float else INT

    def body(inputs):
        for first in loop(SIZE, step=width):
            x, y = (inputs.array(name, dtype).load(first, width) for name in "xy")
            for row, function in enumerate(functions):
                result = function(x, y)
                bits = result.view(INT) if result.is_float else result.to(INT)
                inputs.array("out", INT).store(first + row * SIZE, bits)
                inputs.array("is_float", INT)[row] = int(result.is_float)

    out, is_float = np.zeros((len(functions), SIZE), np.int64), np.zeros(len(functions), np.int64)
    given = {"x": operands[0], "y": operands[1], "out": out, "is_float": is_float}
    Program(body, "operators", cache=False)(given)
    return [row.view(float) if real else row for row, real in zip(out, is_float, strict=True)]


@pytest.mark.parametrize("width", [1, 2, 4, 8, 12, 16])
@pytest.mark.parametrize(("cases", "operands"), [(ON_INTS, INTS), (ON_FLOATS, FLOATS)])
def test_operators_mean_what_numpys_do(cases, operands, width):
    found = results([staged for staged, _ in cases], operands, width)
    for position, (_, plain) in enumerate(cases):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(found[position], plain(*operands), f"case {position}")


def test_elementary_functions_take_any_number():
    cases = [
        (lambda x, _: elementary.any_exp(x * 8.0), lambda x, _: np.exp(x * 8)),
        (lambda x, _: elementary.any_log(x), lambda x, _: np.log(x)),
        (elementary.power, np.power),
        (lambda x, y: elementary.power(x, y.floor()), lambda x, y: x ** np.floor(y)),
    ]
    found = results([staged for staged, _ in cases], FLOATS, 4)
    for row, (_, plain) in zip(found, cases, strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(row, plain(*FLOATS), rtol=1e-12, atol=1e-300)


def test_rough_exp_keeps_its_bound():
    x = -np.log(2) * (
        np.arange(SIZE) / 2 + 1e-9
    )  # Its error is largest halfway between powers of 2.
    (found,) = results([lambda x, _: elementary.rough_exp(x)], (x, x), 4)
    assert 0.5 * elementary.ROUGH_ERROR < abs(found / np.exp(x) - 1).max() < elementary.ROUGH_ERROR


def test_reductions_across_lanes():
    x = INTS[1].reshape(-1, 8)
    spread = [lambda x, _: Lanes.of(x.sum(), width=8), lambda x, _: x.running_sum()]
    spread += [lambda x, _: Lanes.of((x > 0).bits(), width=8)]
    total, running, bits = (row.reshape(-1, 8) for row in results(spread, INTS[::-1], 8))
    np.testing.assert_array_equal(total[:, 0], x.sum(1))
    np.testing.assert_array_equal(running, x.cumsum(1))
    np.testing.assert_array_equal(bits[:, 0], (x > 0) @ 2 ** np.arange(8))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x, y: x + 0.5,
        lambda x, y: x / y,
        lambda x, y: x + y.to(FLOAT),
        lambda x, y: (x > 0) + (y > 0),
        lambda x, y: x if x > y else y,
    ],
)
def test_what_would_be_a_silent_trap_is_a_type_error(mistake):
    with pytest.raises(TypeError):
        results([mistake], INTS, 4)


@pytest.mark.parametrize(
    ("width", "capacity", "count"), [(1, 1, 1), (4, 4, 3), (4, 64, 9), (8, 64, 64)]
)
def test_stages_do_what_a_loop_over_lanes_would(width, capacity, count):
    def body(inputs):
        fleet, table, out = (
            Fleet(width, capacity, count),
            inputs.array("table"),
            inputs.array("out"),
        )
        lane, total, n_visits = Field(INT), Field(), Variable(0)
        for position in loop(capacity):
            with fleet.lane(position):
                lane.value = position
        with fleet.together():
            first, second, third = table.at(lane.value * 3).columns(3)
            for number in rounds(3):
                with only(lane.value > number):
                    total.value += first
            with alone(second > 0.0):
                n_visits.value += 1
            doubled = each(lambda: third * 2.0, condition=third > 0.0)
            anywhere = in_any_lane(lane.value >= count - 1) & ~in_any_lane(lane.value >= count)
            with only(lane.value < count):
                out[lane.value] = (
                    total.value + where(third > 0.0, doubled, 0.0) + anywhere.to(FLOAT)
                )
        out[64] = n_visits.value.to(FLOAT)

    table, out = RNG.integers(-9, 9, (64, 3)).astype(float), np.zeros(65)
    Program(body, "stages", cache=False)({"table": table, "out": out})
    first, second, third = table[:count].T
    expected = np.minimum(np.arange(count), 3) * first + 2 * third.clip(0) + 1
    np.testing.assert_array_equal(out[:64], np.pad(expected, (0, 64 - count)))
    assert out[64] == (second > 0).sum()


def test_a_stage_cannot_end_inside_a_branch():
    def body(inputs):
        with Fleet(4, 64, 8).together(), when(inputs.integer("flag") > 0), alone():
            pass

    with pytest.raises(TypeError, match="use `only` or `rounds`"):
        Program(body, "branch", cache=False)


def test_an_input_that_is_missing_unused_or_of_another_type_raises():
    def body(inputs):
        inputs.array("out")[0] = inputs.integer("number").to(FLOAT)

    program, out = Program(body, "inputs", cache=False), np.zeros(2)
    for given, message in [
        ({"out": out}, "lack {'number'}"),
        ({"out": out, "number": 1, "spare": 2}, "unused: {'spare'}"),
        ({"out": out, "number": 1.5}, "number must be integer"),
        ({"out": out.astype(np.float32), "number": 1}, "out must be float64"),
        ({"out": np.zeros(4)[::2], "number": 1}, "out must be float64"),
    ]:
        with pytest.raises(TypeError, match=message):
            program(given)
    program({"out": out, "number": 7})
    assert out[0] == 7
    assert "ret" in program.assembly()
