"""The layers take the shapes that PyG's take."""

import pytest
import torch
from layers import assert_close, assert_same, each_kind, pair, random_edges

NODES, EDGES = 9, 40


def no_loops(kind):
    return {} if kind == "TransformerConv" else {"add_self_loops": False}


def assert_takes(layers, edges, shape, x=None):
    edge_attr = torch.randn(shape, device=edges.device, requires_grad=True)
    x = torch.randn(NODES, 4, device=edges.device) if x is None else x
    assert_same(*layers, x, edges, edge_attr, leaves=[edge_attr], return_attention_weights=True)


@each_kind
@pytest.mark.parametrize("shape", [(EDGES, 1, 3), (1, EDGES, 3), (1, 3), (1, 1, 3)], ids=str)
def test_edge_attr(device, kind, shape):
    layers = pair(4, 5, heads=2, edge_dim=3, kind=kind, device=device, **no_loops(kind))
    assert_takes(layers, random_edges(NODES, NODES, EDGES, device), shape)


@pytest.mark.parametrize("kind", ["GATConv", "GATv2Conv"])
@pytest.mark.parametrize("fill_value", ["mean", 0.5, torch.ones(1, 3), torch.ones(1, 1, 3)])
def test_edge_attr_with_loops(kind, fill_value):
    layers = pair(4, 5, heads=2, edge_dim=3, fill_value=fill_value, kind=kind)
    assert_takes(layers, random_edges(NODES, NODES, EDGES), (EDGES, 1, 3))


def test_a_vector_is_one_row_to_transformer_conv():
    layers = pair(4, 5, heads=2, edge_dim=3, kind="TransformerConv")
    assert_takes(layers, random_edges(NODES, NODES, EDGES), (3,))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((NODES, 1, 4), {}),
        ((1, NODES, 4), {}),
        ((1, NODES, 4), {"concat": False}),
        ((3, 3, 4), {"root_weight": False}),
    ],
    ids=str,
)
def test_transformer_convs_x(device, shape, options):
    layers = pair(4, 5, heads=2, kind="TransformerConv", device=device, **options)
    x = torch.randn(shape, device=device, requires_grad=True)
    assert_same(*layers, x, random_edges(NODES, NODES, EDGES, device), leaves=[x])


@each_kind
def test_the_targets_of_a_pair(kind):
    x = (torch.randn(NODES, 4), torch.randn(1, 6, 4))
    layers = pair(4, 5, heads=2, edge_dim=3, kind=kind)
    assert_takes(layers, random_edges(NODES, 6, EDGES), (EDGES, 3), x)


@pytest.mark.filterwarnings("ignore:Sparse")
@each_kind
@pytest.mark.parametrize("form", ["entries", "one row"])
def test_sparse_edge_index(kind, form):
    present = torch.rand(NODES, NODES) < 0.4
    adjacency, edge_attr = present.float().to_sparse(), torch.randn(1, 3)
    if form == "entries":
        entries = torch.randn(NODES, NODES, 1, 3) * present.view(NODES, NODES, 1, 1)
        adjacency, edge_attr = entries.to_sparse(2), None
    options = {} if form == "entries" else no_loops(kind)
    layers = pair(4, 5, heads=2, edge_dim=3, kind=kind, **options)
    assert_same(*layers, torch.randn(NODES, 4), adjacency, edge_attr)


def test_the_shapes_compile():
    ours, theirs = pair(4, 5, heads=2, edge_dim=3, kind="TransformerConv")
    given = (torch.randn(1, NODES, 4), random_edges(NODES, NODES, EDGES), torch.randn(1, 1, 3))
    ours.compile(backend="eager", fullgraph=True, dynamic=True)
    assert_close(ours(*given), theirs(*given))


def test_edge_attr_with_loops_is_exported():
    ours, theirs = pair(4, 5, heads=2, edge_dim=3)
    given = (torch.randn(NODES, 4), random_edges(NODES, NODES, EDGES), torch.randn(EDGES, 1, 3))
    assert_close(torch.export.export(ours, given, strict=False).module()(*given), theirs(*given))
