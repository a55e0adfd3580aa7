"""Attention in plain torch operations, for backward passes that are differentiated in turn.

Only `create_graph=True` comes here. It keeps a message for every edge, as PyG does.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu


def weights(
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edges: Tensor,
    negative_slope: float,
) -> Tensor:
    source, target = edges
    logits = source_scores[source] + target_scores[target]
    logits = leaky_relu(logits if edge_scores is None else logits + edge_scores, negative_slope)
    zeros = torch.zeros_like(target_scores)
    rows = target.unsqueeze(1).expand_as(logits)
    highest = zeros.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)
    terms = (logits - highest[target]).exp()
    return terms / zeros.index_add(0, target, terms)[target]


def attention(
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edges: Tensor,
    negative_slope: float,
    dropout_factors: Tensor | float,
) -> Tensor:
    kept = weights(source_scores, target_scores, edge_scores, edges, negative_slope)
    messages = (kept * dropout_factors).unsqueeze(2) * values[edges[0]]
    zeros = messages.new_zeros(target_scores.size(0), *values.shape[1:])
    return zeros.index_add(0, edges[1], messages).to(values.dtype)


def gradients(
    function: Callable[..., Tensor],
    inputs: Sequence[Tensor | None],
    constants: Sequence[object],
    grad: Tensor,
) -> list[Tensor | None]:
    """Differentiable gradients of function(*inputs, *constants), one for each input."""
    # The scores are often computed from the values. Fresh views keep that path out of the result.
    views = [None if tensor is None else tensor.view_as(tensor) for tensor in inputs]
    wanted = [view for view in views if view is not None and view.requires_grad]
    found = iter(torch.autograd.grad(function(*views, *constants), wanted, grad, create_graph=True))
    return [next(found) if view is not None and view.requires_grad else None for view in views]
