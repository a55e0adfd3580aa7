"""Builds matching layers and compares them."""

from unittest import mock

import pytest
import torch
import torch_geometric.nn
from torch_geometric.nn.aggr import Aggregation

import cugat.nn

KINDS = ["GATConv", "GATv2Conv", "TransformerConv"]
each_kind = pytest.mark.parametrize("kind", KINDS)


def classes(kind):
    """Ours and PyG's."""
    return getattr(cugat.nn, kind), getattr(torch_geometric.nn, kind)


def random_edges(sources, targets, count, device="cpu"):
    """Has duplicates and self loops, and leaves the last target without edges."""
    rows = [torch.randint(sources, (count,)), torch.randint(max(targets - 1, 1), (count,))]
    return torch.stack(rows).to(device)


def pair(*args, kind="GATConv", device="cpu", **kwargs):
    """Our layer and PyG's, with the same random parameters."""
    theirs = getattr(torch_geometric.nn, kind)(*args, **kwargs)
    if getattr(theirs, "bias", None) is not None:
        torch.nn.init.normal_(theirs.bias)
    ours = getattr(cugat.nn, kind)(*args, **kwargs)
    ours.load_state_dict(theirs.state_dict())
    return ours.to(device), theirs.to(device)


def assert_close(actual, expected, tolerance=1e-4):
    """Also compares shapes and dtypes, and fails on NaN."""
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


def results(layer, *args, leaves=(), **kwargs):
    """All that the layer returns, and the gradients of a fixed random function of it."""
    returned = layer(*args, **kwargs)
    found = {"output": returned}
    if isinstance(returned, tuple):
        output, (edges, weights) = returned
        found = {"output": output, "weights": weights}
    generator = torch.Generator().manual_seed(1)
    loss = sum(
        (tensor * torch.randn(tensor.shape, generator=generator).to(tensor)).sum()
        for tensor in found.values()
    )
    inputs = dict(layer.named_parameters()) | dict(enumerate(leaves))
    grads = torch.autograd.grad(loss, list(inputs.values()), materialize_grads=True)
    found |= {f"grad {name}": grad for name, grad in zip(inputs, grads, strict=True)}
    if isinstance(returned, tuple):
        edges = edges.as_tensor() if hasattr(edges, "as_tensor") else edges
        found["edges"] = edges.long() if edges.dtype == torch.int32 else edges
    return found


def aggregations():
    """A context that notes the calls which only PyG's path makes."""
    return mock.patch.object(Aggregation, "reduce", autospec=True, side_effect=Aggregation.reduce)


def assert_same(ours, theirs, *args, fused=True, **kwargs):
    """Compares results, and sees that PyG's path was taken only if it had to be."""
    with aggregations() as spy:
        actual = results(ours, *args, **kwargs)
    assert spy.called != fused
    assert_close(actual, results(theirs, *args, **kwargs))
