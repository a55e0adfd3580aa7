"""Which nodes of a two-sided graph are its sources. A node's side is 1, -1 for a target, or 0."""

import json

import torch
from torch import Tensor

from cugat._model._link_graph import LinkGraph

SOURCE, TARGET = 1, -1


def sides_in_file(metadata: dict[str, str], node_ids: list[str]) -> Tensor | None:
    """Those of the model's own nodes. Their ids show them if the two sides shared some ids."""
    prefixes = json.loads(metadata.get("cugat_encoding", "{}")).get("side_prefixes")
    if not prefixes or not node_ids:
        return None
    source, target = prefixes
    return torch.tensor([each.startswith(source) - each.startswith(target) for each in node_ids])


def _by_row(ends: Tensor, nodes: int) -> Tensor:
    """0 for a node that is in both rows, or in neither."""
    sources, targets = (row.bincount(minlength=nodes).sign() for row in ends[:, ends[0] != ends[1]])
    return torch.sub(sources, targets)


def _spread(sides: Tensor, graph: LinkGraph) -> Tensor:
    """Gives each node that a path joins to one with a side the side that this implies."""
    own, other = graph.entries
    sides = sides.clone()
    while (reached := (sides[own] == 0) & (sides[other] != 0)).any():
        sides[own[reached]] = -sides[other[reached]]
    return sides


def find_sides(graph: LinkGraph, known: Tensor | None, pairs: Tensor) -> Tensor:
    """By the edges' direction; failing that by the `known` sides, and then by the pairs' order."""

    def separates(sides: Tensor) -> bool:
        return bool((sides[graph.entries].prod(0) == SOURCE * TARGET).all())

    sides = _by_row(graph.edges, graph.nodes)
    if known is not None:
        if (known[graph.entries].prod(0) > 0).any():
            raise ValueError(
                "edge_index joins two nodes of one side, by model.node_ids; "
                "if the rows of x are in another order, nodes= must give their places"
            )
        sides = torch.where(known != 0, known, sides)
    if separates(sides):
        return sides
    sides = torch.zeros_like(sides) if known is None else _spread(known, graph)
    sides = _spread(torch.where(sides != 0, sides, _by_row(pairs, graph.nodes)), graph)
    if not separates(sides):
        raise ValueError(
            "this model is of a two-sided graph, but edge_index has a node in both of its rows, "
            "and the pairs do not settle every node's side; list each edge once, "
            "from its source, such as a user, to its target"
        )
    return sides


def oriented(pairs: Tensor, sides: Tensor) -> tuple[Tensor, Tensor]:
    """The pairs with the source first, and whether each lies within one side."""
    first, second = sides[pairs]
    return torch.where(first < second, pairs.flip(0), pairs), first * second > 0
