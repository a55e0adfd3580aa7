"""Lets PyG's explainers see into a saved model.

They look for MessagePassing modules, whose messages they mask and whose attention weights they
read, with one row for each edge that the caller gave. A saved model has no such module, and attends
over other edges: reversed, merged and looped. A Probe stands for each of its layers.
"""

import itertools
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from cugat._ops import _unfused
from cugat._ops._attention import Graph


def _means_by_key(keys: Tensor, values: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """For each wanted key, the mean of the rows of `values` that have it, and their number."""
    different, places = torch.unique(torch.cat([keys, wanted]), return_inverse=True)
    had, asked = places.split([len(keys), len(wanted)])
    counts = had.bincount(minlength=len(different))[asked].unsqueeze(1)
    sums = values.new_zeros(len(different), values.size(1)).index_add(0, had, values)
    return sums[asked] / counts.clamp(min=1), counts


class Probe(MessagePassing):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(node_dim=0)

    def forward(
        self, given: Tensor, nodes: int, edges: Tensor, weights: Tensor, messages: Tensor
    ) -> Tensor:
        """One layer's output, [nodes, heads * width], from its weights and messages on `edges`."""
        keys, given_keys = edges[0] * nodes + edges[1], given[0] * nodes + given[1]
        alpha, _ = _means_by_key(keys, weights, given_keys)
        masks = self.propagate(given, alpha=alpha, size=(nodes, nodes))
        # An edge takes the mask of the given edges that it is, or else of those that it reverses.
        own, count = _means_by_key(given_keys, masks, keys)
        reverse, reverse_count = _means_by_key(given[1] * nodes + given[0], masks, keys)
        factors = torch.where(count > 0, own, torch.where(reverse_count > 0, reverse, 1))
        return _unfused.aggregate(weights * factors, messages, edges[1], nodes).flatten(1)

    # `propagate` returns these ones after an explainer has multiplied them by its mask.
    def message(self, alpha: Tensor) -> Tensor:
        return alpha.new_ones(alpha.size(0), 1)

    def aggregate(self, inputs: Tensor) -> Tensor:
        return inputs


class Probes(torch.nn.ModuleList):
    """Explainers count the MessagePassing modules to learn how far a node can see."""

    def __init__(self, layers: int) -> None:
        super().__init__(Probe() for _ in range(layers))

    def watch(self, graph: Graph, given: Any, hops: int | str) -> None:
        """If an explainer is at work, has each layer's attention pass through its Probe."""
        if not any(p.explain or p._forward_hooks or p._message_forward_hooks for p in self):
            return
        if not isinstance(given, Tensor):
            raise TypeError("an explainer needs edge_index as a tensor, not as a prepared graph")
        if hops != 1:
            raise ValueError(
                f"this model attends over {hops} hops, so its messages do not follow single edges: "
                "explain its nodes only, with edge_mask_type=None"
            )
        turns, nodes = itertools.cycle(self), graph.num_targets
        graph._observer = lambda *per_edge: next(turns)(given.long(), nodes, *per_edge)
