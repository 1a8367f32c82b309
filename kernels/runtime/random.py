"""Random numbers: Doty-Humphrey's SFC64, seeded through SplitMix64."""

from enum import IntEnum

from ..staging import FLOAT, INT, Lanes, Operand, loop
from .elementary import log, sin_pi
from .workspace import Part, Workspace


class Purpose(IntEnum):
    """Each purpose has its own stream, so that one seed is a fair pairing across settings."""

    ACTING = 0
    LEARNING = 1
    PLANNING = 2
    INITIAL_VALUES = 3


class Stream(Part):
    """One generator for each run, determined by the run's seed and the purpose."""

    def __init__(self, space: Workspace, purpose: Purpose) -> None:
        super().__init__(space)
        self._purpose = purpose
        self._words = [space.field(INT) for _ in range(4)]

    def start_run(self) -> None:
        seed = self.space.seeds[self.space.seed_index.value]
        stream = self.space.round * len(Purpose) + self._purpose.value
        *words, counter = self._words
        for position, word in enumerate(words):
            word.value = splitmix(seed, stream * 3 + position)
        counter.value = 1
        for _ in loop(12):
            self.bits()

    def bits(self) -> Lanes:
        """Draw 64 bits."""
        a, b, c, counter = (word.value for word in self._words)
        output, rotated = a + b + counter, (c << 24) | c.shifted_down(40)
        advanced = b ^ b.shifted_down(11), c + (c << 3), rotated + output, counter + 1
        for word, value in zip(self._words, advanced, strict=True):
            word.value = value
        return output

    def normal(self) -> Lanes:
        """Draw from N(0, 1) by Box and Muller's method."""
        radius = (-2.0 * log(1.0 - uniform(self.bits()))).sqrt()
        return radius * sin_pi(uniform(self.bits()) - 0.5)


def uniform(bits: Lanes) -> Lanes:
    """A float in [0, 1) from the high 52 bits."""
    return (bits.shifted_down(12) | (1023 << 52)).view(FLOAT) - 1.0


def below(bits: Lanes, count: Operand) -> Lanes:
    """An integer in [0, count) from the low 32 bits."""
    return bits.times_low_half(count).shifted_down(32)


def splitmix(seed: Lanes, position: Lanes | int) -> Lanes:
    """The output at `position` of SplitMix64 started from `seed`."""
    z = seed + (position + Lanes.of(1)) * 0x9E3779B97F4A7C15
    z = (z ^ z.shifted_down(30)) * 0xBF58476D1CE4E5B9
    z = (z ^ z.shifted_down(27)) * 0x94D049BB133111EB
    return z ^ z.shifted_down(31)
