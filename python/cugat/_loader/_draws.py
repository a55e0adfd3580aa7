"""Draws without replacement, in integer arithmetic, so that every device gives the same."""

import torch
from torch import Tensor

# SplitMix64's constants, as signed integers.
_STEP = 0x9E3779B97F4A7C15 - 2**64
_ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1))


def mix(keys: Tensor, values: Tensor | int) -> Tensor:
    """A new random key for each pair of a key and a value."""
    bits = keys + values * torch.tensor(_STEP)
    for shift, factor in _ROUNDS:
        bits = (bits ^ ((bits >> shift) & (2 ** (64 - shift) - 1))) * factor
    return bits


def choose(keys: Tensor, sizes: Tensor, count: int) -> Tensor:
    """[rows, count]: different numbers below each row's size, which is at least `count`.

    This is Floyd's algorithm with all its steps at once. Step i draws from 0 to size - count + i,
    and takes that upper end if an earlier step has taken the number drawn.
    """
    steps = torch.arange(count, device=keys.device)
    spare = sizes[:, None] - count
    drawn = (mix(keys[:, None], steps) & (2**63 - 1)) % (spare + steps + 1)
    rising, order = drawn.sort(dim=1, stable=True)
    taken = torch.zeros_like(drawn, dtype=torch.bool)
    taken.scatter_(1, order[:, 1:], rising[:, 1:] == rising[:, :-1])
    # A number is also taken if it is the upper end of an earlier step that fell back on it.
    is_end, step = drawn >= spare, (drawn - spare).clamp(min=0)
    while not torch.equal(taken, more := taken | (is_end & taken.gather(1, step))):
        taken = more
    return torch.where(taken, spare + steps, drawn)
