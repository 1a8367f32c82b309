"""Random numbers: Doty-Humphrey's SFC64, seeded through SplitMix64."""

from enum import IntEnum

from .block import Block
from .elementary import log, sin_pi
from .staging import FLOAT, INT, Lanes, Operand, loop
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

    def start_run(self, lane: Block) -> None:
        seed = self.job.seeds[self.space.seed_index[lane]]
        stream = self.job.round * len(Purpose) + self._purpose.value
        *words, counter = self._words
        for position, word in enumerate(words):
            word[lane] = _splitmix(seed, stream * 3 + position)
        counter[lane] = 1
        for _ in loop(12):
            self.bits(lane)

    def peek(self, lanes: Block) -> Lanes:
        """What `bits` will give next."""
        a, b, _, counter = (word[lanes] for word in self._words)
        return a + b + counter

    def bits(self, lanes: Block) -> Lanes:
        """Draw 64 bits."""
        output, (_, b, c, counter) = self.peek(lanes), (word[lanes] for word in self._words)
        advanced = b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + output, counter + 1
        for word, value in zip(self._words, advanced, strict=True):
            word[lanes] = value
        return output

    def normal(self, lanes: Block) -> Lanes:
        """Draw from N(0, 1) by Box and Muller's method."""
        radius = (-2.0 * log(1.0 - uniform(self.bits(lanes)))).sqrt()
        return radius * sin_pi(uniform(self.bits(lanes)) - 0.5)


def uniform(bits: Lanes) -> Lanes:
    """A float in [0, 1) from the high 52 bits."""
    return ((bits >> 12) | (1023 << 52)).view(FLOAT) - 1.0


def below(bits: Lanes, count: Operand) -> Lanes:
    """An integer in [0, count) from the low 32 bits."""
    low = 2**32 - 1
    return ((bits & low) * (Lanes.of(low) & count)) >> 32


def _splitmix(seed: Lanes, position: Lanes) -> Lanes:
    """The output at `position` of SplitMix64 started from `seed`."""
    z = seed + (position + 1) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)
