"""Blackjack, dealt from an endless deck."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

from ..mdp.function import search
from ..mdp.mdp import MDP, from_draft

_CARDS = dict.fromkeys(range(1, 10), 1 / 13) | {10: 4 / 13}  # An ace is 1.
_NATURAL = 2  # Stands for "natural" while the states are sorted.

Hand = tuple[int, int]  # The total, and whether an ace in it counts 11.
State = tuple[int, int, int]


def blackjack(*, gamma: float = 1.0, max_steps: int | None = None) -> MDP:
    """S&B Example 5.1, with the rules of Gymnasium's Blackjack-v1. Actions are "stick" and "hit".

    A state is (the player's total, the dealer's card, whether the player has a usable ace). A
    natural, 21 from the first two cards, beats any other 21. It is therefore a state of its own,
    (21, the dealer's card, "natural").
    """
    start: dict[State, float] = defaultdict(float)
    for first, second, shown in product(_CARDS, repeat=3):
        total, ace = _add(_add((0, False), first), second)
        chance = _CARDS[first] * _CARDS[second] * _CARDS[shown]
        start[total, shown, _NATURAL if total == 21 else ace] += chance
    draft = search(_play, start, ["stick", "hit"], max_states=1000)
    states: Any = draft.state_labels
    labels = tuple((*state[:2], "natural") if state[2] == _NATURAL else state for state in states)
    return from_draft(draft._replace(state_labels=labels), gamma, max_steps)


def _play(state: State, action: str) -> Iterator[tuple[float, State, float, bool]]:
    total, shown, ace = state
    if action == "hit":
        for card, chance in _CARDS.items():
            now, usable = _add((total, ace), card)
            yield (
                (chance, state, -1, True) if now > 21 else (chance, (now, shown, usable), 0, False)
            )
    elif ace == _NATURAL:
        draw = _CARDS[11 - shown] if shown in (1, 10) else 0  # The dealer has a natural too.
        yield from [(draw, state, 0, True), (1 - draw, state, 1, True)]
    else:
        for dealer, chance in _dealer_scores(_add((0, False), shown)).items():
            yield chance, state, (total > dealer) - (total < dealer), True


def _add(hand: Hand, card: int) -> Hand:
    total, usable = hand
    least = total - 10 * bool(usable) + card
    usable = (bool(usable) or card == 1) and least <= 11
    return least + 10 * usable, usable


@cache
def _dealer_scores(hand: Hand) -> dict[int, float]:
    """The chance of each final total of a dealer who sticks from 17, with 0 for going bust."""
    if hand[0] >= 17:
        return {hand[0] if hand[0] <= 21 else 0: 1.0}
    scores: dict[int, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for score, then in _dealer_scores(_add(hand, card)).items():
            scores[score] += chance * then
    return scores
