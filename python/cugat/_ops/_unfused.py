"""Attention in plain torch operations, for explainers and backward passes that no kernel serves.

Those are `create_graph=True`, batches of gradients, and the gradient of GATv2's or dot-product
attention's returned weights. They keep a message for every edge, as PyG does.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

Scores = tuple[Tensor, Tensor, Tensor | None]  # GAT's: of the sources, the targets and the edges.


def _softmax(logits: Tensor, target: Tensor, targets: int) -> Tensor:
    zeros = logits.new_zeros(targets, logits.size(1))
    rows = target.unsqueeze(1).expand_as(logits)
    highest = zeros.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)
    terms = (logits - highest[target]).exp()
    return terms / zeros.index_add(0, target, terms)[target]


def aggregate(weights: Tensor, messages: Tensor, target: Tensor, targets: int) -> Tensor:
    messages = weights.unsqueeze(2) * messages
    return messages.new_zeros(targets, *messages.shape[1:]).index_add(0, target, messages)


def gat_weights(scores: Scores, edges: Tensor, negative_slope: float) -> Tensor:
    (source, target), (source_scores, target_scores, edge_scores) = edges, scores
    logits = source_scores[source] + target_scores[target]
    logits = leaky_relu(logits if edge_scores is None else logits + edge_scores, negative_slope)
    return _softmax(logits, target, target_scores.size(0))


def gat_attention(
    values: Tensor, scores: Scores, edges: Tensor, negative_slope: float, factors: Tensor | float
) -> Tensor:
    """`factors` is what dropout multiplies the weights by."""
    weights = gat_weights(scores, edges, negative_slope) * factors
    return aggregate(weights, values[edges[0]], edges[1], len(scores[1])).to(values.dtype)


class Dynamic(NamedTuple):
    """The arrays of GATv2, which gives `attention`, or of dot products, which give `values`."""

    queries: Tensor
    keys: Tensor
    values: Tensor | None
    attention: Tensor | None
    edge_features: Tensor | None
    edge_projection: Tensor | None  # [features, heads * width]

    def _at_edges(self, rows: Tensor, source: Tensor) -> Tensor:
        """Each edge's source row plus its projected features, in float32."""
        gathered = rows.float()[source]
        if self.edge_features is None or self.edge_projection is None:
            return gathered
        return gathered + (self.edge_features @ self.edge_projection).view_as(gathered)

    def weights(self, edges: Tensor, negative_slope: float) -> Tensor:
        source, target = edges
        query, key = self.queries.float()[target], self._at_edges(self.keys, source)
        if self.attention is None:
            logits = (query * key).sum(2) * query.size(2) ** -0.5
        else:
            logits = (leaky_relu(query + key, negative_slope) * self.attention).sum(2)
        return _softmax(logits, target, self.queries.size(0))

    def messages(self, source: Tensor) -> Tensor:
        if self.values is None:
            return self.keys.float()[source]
        return self._at_edges(self.values, source)

    def output(self, edges: Tensor, negative_slope: float, factors: Tensor | float) -> Tensor:
        weights = self.weights(edges, negative_slope) * factors
        output = aggregate(weights, self.messages(edges[0]), edges[1], len(self.queries))
        return output.to(self.queries.dtype)


def gradients(
    function: Callable[..., Tensor], inputs: Sequence[Tensor | None], grad: Tensor
) -> list[Tensor | None]:
    """The gradients of function(inputs), one for each input.

    They can be differentiated in turn if gradients are enabled.
    """
    again = torch.is_grad_enabled()
    with torch.enable_grad(), torch.autocast(grad.device.type, enabled=False):
        # One input is often computed from another. Fresh views keep that path out of the result.
        views = [None if tensor is None else tensor.view_as(tensor) for tensor in inputs]
        wanted = [view for view in views if view is not None and view.requires_grad]
        result = function(views)
        if not result.requires_grad:  # Only inputs that it does not read want a gradient.
            return [None] * len(inputs)
        grads = torch.autograd.grad(result, wanted, grad, create_graph=again, allow_unused=True)
    found = iter(grads)
    return [next(found) if view is not None and view.requires_grad else None for view in views]


def add_gradients(
    first: Sequence[Tensor | None], second: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """None stands for zero."""
    pairs = zip(first, second, strict=True)
    return [b if a is None else a if b is None else a + b for a, b in pairs]
