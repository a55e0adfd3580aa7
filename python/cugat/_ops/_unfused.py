"""Attention in plain torch operations, for explainers and backward passes that no kernel serves.

Those are `create_graph=True`, batches of gradients, and the gradient of GATv2's or dot-product
attention's returned weights. They keep a message for every edge, as PyG does.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu


def _softmax(logits: Tensor, target: Tensor, targets: int) -> Tensor:
    zeros = logits.new_zeros(targets, logits.size(1))
    rows = target.unsqueeze(1).expand_as(logits)
    highest = zeros.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)
    terms = (logits - highest[target]).exp()
    return terms / zeros.index_add(0, target, terms)[target]


def aggregate(weights: Tensor, messages: Tensor, target: Tensor, targets: int) -> Tensor:
    messages = weights.unsqueeze(2) * messages
    return messages.new_zeros(targets, *messages.shape[1:]).index_add(0, target, messages)


def gat_weights(
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edges: Tensor,
    negative_slope: float,
) -> Tensor:
    source, target = edges
    logits = source_scores[source] + target_scores[target]
    logits = leaky_relu(logits if edge_scores is None else logits + edge_scores, negative_slope)
    return _softmax(logits, target, target_scores.size(0))


def gat_attention(
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edges: Tensor,
    negative_slope: float,
    dropout_factors: Tensor | float,
) -> Tensor:
    weights = gat_weights(source_scores, target_scores, edge_scores, edges, negative_slope)
    output = aggregate(weights * dropout_factors, values[edges[0]], edges[1], len(target_scores))
    return output.to(values.dtype)


def _at_edges(
    rows: Tensor, source: Tensor, features: Tensor | None, projection: Tensor | None
) -> Tensor:
    """Each edge's source row plus its projected features, in float32."""
    gathered = rows.float()[source]
    if features is None or projection is None:
        return gathered
    return gathered + (features @ projection).view_as(gathered)


def dynamic_weights(
    queries: Tensor,
    keys: Tensor,
    values: Tensor | None,
    attention: Tensor | None,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    edges: Tensor,
    negative_slope: float,
) -> Tensor:
    source, target = edges
    query, key = queries.float()[target], _at_edges(keys, source, edge_features, edge_projection)
    if attention is None:
        logits = (query * key).sum(2) * queries.size(2) ** -0.5
    else:
        logits = (leaky_relu(query + key, negative_slope) * attention).sum(2)
    return _softmax(logits, target, queries.size(0))


def dynamic_messages(
    keys: Tensor,
    values: Tensor | None,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    source: Tensor,
) -> Tensor:
    if values is None:
        return keys.float()[source]
    return _at_edges(values, source, edge_features, edge_projection)


def dynamic_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor | None,
    attention: Tensor | None,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    edges: Tensor,
    negative_slope: float,
    dropout_factors: Tensor | float,
) -> Tensor:
    source, target = edges
    features = (edge_features, edge_projection)
    weights = dynamic_weights(queries, keys, values, attention, *features, edges, negative_slope)
    messages = dynamic_messages(keys, values, *features, source)
    return aggregate(weights * dropout_factors, messages, target, len(queries)).to(queries.dtype)


def gradients(
    function: Callable[..., Tensor],
    inputs: Sequence[Tensor | None],
    constants: Sequence[object],
    grad: Tensor,
) -> list[Tensor | None]:
    """The gradients of function(*inputs, *constants), one for each input.

    They can be differentiated in turn if gradients are enabled.
    """
    again = torch.is_grad_enabled()
    with torch.enable_grad(), torch.autocast(grad.device.type, enabled=False):
        # One input is often computed from another. Fresh views keep that path out of the result.
        views = [None if tensor is None else tensor.view_as(tensor) for tensor in inputs]
        wanted = [view for view in views if view is not None and view.requires_grad]
        result = function(*views, *constants)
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
