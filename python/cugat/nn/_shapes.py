"""The shapes that PyG's layers take besides matrices.

They project the last axis of an input and flatten the others, and then broadcast the result.
"""

import math

import torch
from torch import Tensor


def check_features(x: Tensor, flattens: bool) -> None:
    if x.dim() != 2 and not (flattens and x.dim() > 0 and x.layout == torch.strided):
        raise ValueError(f"x must have shape [nodes, features], not {list(x.shape)}")


def node_count(x: Tensor) -> int:
    return x.size(0) if x.dim() == 2 else math.prod(x.shape[:-1])


def for_each_edge(attributes: Tensor, edge_index: Tensor) -> Tensor:
    """One row serves all edges."""
    if attributes.size(0) != 1:
        return attributes
    if edge_index.layout != torch.strided:
        return attributes.expand(edge_index._nnz(), -1)
    return attributes.expand(edge_index.size(-1), -1)
