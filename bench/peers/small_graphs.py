"""Generated small graphs, for layers that get a new one at every step."""

import torch
from torch import Tensor

ATOMS = 20
NEIGHBOURS = 10
BATCHES = 16


def _molecule(generator: torch.Generator) -> Tensor:
    """A tree in which each atom joins one of the three before it, and up to three rings."""
    later = torch.arange(1, ATOMS)
    earlier = (later - torch.randint(1, 4, later.shape, generator=generator)).clamp(min=0)
    rings = int(torch.randint(4, (), generator=generator))
    first = torch.randperm(ATOMS - 5, generator=generator)[:rings]
    bonds = torch.stack([torch.cat([earlier, first]), torch.cat([later, first + 5])])
    return torch.cat([bonds, bonds.flip(0)], dim=1)


def _molecules(nodes: int, generator: torch.Generator) -> Tensor:
    return torch.cat([_molecule(generator) + first for first in range(0, nodes, ATOMS)], dim=1)


def _sampled(nodes: int, generator: torch.Generator) -> Tensor:
    """Each node draws its sources, as a sampler with a fixed fan-out does."""
    targets = torch.arange(nodes).repeat_interleave(NEIGHBOURS)
    return torch.stack([torch.randint(nodes, targets.shape, generator=generator), targets])


FAMILIES = {"molecules": _molecules, "sampled": _sampled}


def node_count(source: str) -> int:
    """N for FAMILY:N, and 0 for any other source of data."""
    family, _, count = source.partition(":")
    if family not in FAMILIES:
        return 0
    if not count.isdecimal() or int(count) == 0 or int(count) % ATOMS:
        raise ValueError(f"{family}:N needs a multiple of {ATOMS} nodes, not {count!r}")
    return int(count)


def batches(source: str) -> list[Tensor]:
    """Different edge_index tensors on the same number of nodes."""
    generator, draw = torch.Generator().manual_seed(0), FAMILIES[source.partition(":")[0]]
    return [draw(node_count(source), generator) for _ in range(BATCHES)]
