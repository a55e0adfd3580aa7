"""cugat.Graph and cugat.gat_attention."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
from layers import assert_close, random_edges

import cugat
from cugat.nn import GATConv


def dense_attention(edge_index, values, source_scores, target_scores, edge_scores, factors):
    """In float64, over a [targets, edges] matrix of which edge enters which target."""
    source, target = edge_index
    logits = (source_scores[source] + target_scores[target] + edge_scores).double()
    terms = torch.where(logits > 0, logits, 0.1 * logits).exp()
    enters = torch.nn.functional.one_hot(target, len(target_scores)).T.double()
    weights = terms / (enters.T @ enters @ terms) * factors
    return torch.einsum("te,eh,ehw->thw", enters, weights, values[source].double()), weights


def problem(device, dtype=torch.float32, loops=False):
    graph = cugat.Graph(random_edges(11, 7, 60, device), (11, 7), add_self_loops=loops)
    shapes = [(11, 3, 8), (11, 3), (7, 3), (graph.edge_index.size(1), 3)]
    inputs = [torch.randn(shape, device=device) for shape in shapes]
    inputs[0] = inputs[0].to(dtype)
    return graph, [tensor.requires_grad_() for tensor in inputs]


def both_ways(graph, inputs, dropout):
    found = cugat.gat_attention(
        graph,
        *inputs[:3],
        edge_scores=inputs[3],
        negative_slope=0.1,
        dropout=dropout,
        return_weights=True,
    )
    factors = (found[1] != 0).double() / max(1 - dropout, 1e-9)
    expected = dense_attention(graph.edge_index, *inputs, factors)
    return found, [exact.to(like.dtype) for exact, like in zip(expected, found, strict=True)]


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("dropout", [0.0, 0.4, 1.0])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 4e-3), (torch.bfloat16, 4e-2)]
)
def test_against_a_dense_reference(device, loops, dropout, dtype, tolerance):
    graph, inputs = problem(device, dtype, loops)
    found, expected = both_ways(graph, inputs, dropout)
    assert found[0].dtype == dtype
    assert (found[1] == 0).float().mean().item() == pytest.approx(dropout, abs=0.12)
    assert_close(list(found), expected, tolerance)
    grads = [torch.randn_like(tensor) for tensor in found]
    assert_close(
        torch.autograd.grad(found, inputs, grads),
        torch.autograd.grad(expected, inputs, grads),
        tolerance,
    )


@pytest.mark.parametrize("dropout", [0.0, 0.4])
def test_second_derivatives(device, dropout):
    graph, leaves = problem(device, loops=True)
    inputs = [leaves[0], leaves[1] + leaves[0].mean(2), *leaves[2:]]
    runs = []
    for output, weights in both_ways(graph, inputs, dropout):
        loss = output.square().sum() + weights.square().sum()
        first = torch.autograd.grad(loss, leaves, create_graph=True)
        penalty = sum(grad.square().sum() for grad in first)
        runs.append([*first, *torch.autograd.grad(penalty, leaves, retain_graph=True)])
    assert_close(*runs)


def test_asking_for_weights_changes_no_bit(device):
    graph, inputs = problem(device)
    torch.manual_seed(1)
    output = cugat.gat_attention(graph, *inputs[:3], dropout=0.5)
    torch.manual_seed(1)
    again, _ = cugat.gat_attention(graph, *inputs[:3], dropout=0.5, return_weights=True)
    assert torch.equal(output, again)


def test_a_graph_is_a_copy(device):
    edge_index = torch.tensor([[0, 1, 2], [1, 1, 0]], device=device)
    graph = cugat.Graph(edge_index, (3, 2), add_self_loops=True)
    edge_index.zero_()
    graph.edge_index.zero_()
    values = torch.tensor([1.0, 2.0, 5.0], device=device).view(3, 1, 1)
    scores = torch.zeros(3, 1, device=device)
    for twin in graph, copy.deepcopy(graph), pickle.loads(pickle.dumps(graph)):
        assert (twin.num_sources, twin.num_targets) == (3, 2)
        assert twin.edge_index.tolist() == [[0, 2, 0, 1], [1, 0, 0, 1]]
        assert cugat.gat_attention(twin, values, scores, scores[:2]).flatten().tolist() == [3, 1.5]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"graph": torch.zeros(2, 3)}, TypeError, "cugat.Graph, not Tensor"),
        ({"values": torch.zeros(11, 24)}, ValueError, r"width\], not \[11, 24\]"),
        ({"values": torch.zeros(10, 3, 8)}, ValueError, r"\[11, 3, 8\], not \[10, 3, 8\]"),
        ({"values": torch.zeros(11, 3, 0)}, RuntimeError, "not 3 x 0"),
        ({"values": torch.zeros(11, 3, 8).double()}, TypeError, "not torch.float64"),
        ({"source_scores": torch.zeros(11, 2)}, ValueError, r"\[11, 3\], not \[11, 2\]"),
        ({"target_scores": torch.zeros(11, 3)}, ValueError, r"\[7, 3\], not \[11, 3\]"),
        ({"edge_scores": torch.zeros(59, 3)}, ValueError, r"\[60, 3\], not \[59, 3\]"),
        ({"dropout": 1.5}, ValueError, "not 1.5"),
        ({"dropout": float("nan")}, ValueError, "not nan"),
        ({"negative_slope": float("inf")}, ValueError, "not inf"),
    ],
)
def test_bad_arguments(device, change, error, message):
    graph, inputs = problem(device)
    good = dict(zip(["values", "source_scores", "target_scores"], inputs, strict=False))
    change = {name: v.to(device) if torch.is_tensor(v) else v for name, v in change.items()}
    with pytest.raises(error, match=message):
        cugat.gat_attention(**({"graph": graph} | good | change))
    assert cugat.gat_attention(graph, **good).isfinite().all()


@pytest.mark.parametrize("other", ["meta", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("moved", range(3))
def test_tensors_on_different_devices(other, moved):
    graph, inputs = problem("cpu")
    inputs[moved] = inputs[moved].to(other)
    with pytest.raises(ValueError, match=f"is on {other}.*, but the graph is on cpu"):
        cugat.gat_attention(graph, *inputs[:3])


@pytest.mark.parametrize(
    ("edge_index", "nodes", "error", "message"),
    [
        ([[0], [1]], 2, TypeError, "tensor, not list"),
        (torch.zeros(2, 3), 2, ValueError, "integers, not torch.float32"),
        (torch.zeros(3, 2).long(), 2, ValueError, r"\[2, edges\], not \[3, 2\]"),
        (torch.zeros(2, 3).long().to("meta"), 2, ValueError, "not meta"),
        (torch.zeros(2, 3).long(), -1, ValueError, "not -1"),
        (torch.zeros(2, 3).long(), 2**31, ValueError, "not 2147483648"),
        (torch.ones(2, 3).long(), (2, 1), IndexError, "target index 1"),
    ],
)
def test_bad_graphs(edge_index, nodes, error, message):
    with pytest.raises(error, match=message):
        cugat.Graph(edge_index, nodes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": torch.zeros(2, 9, 4)}, r"not \[2, 9, 4\]"),
        ({"edge_index": torch.zeros(40, 2).long()}, r"not \[40, 2\]"),
        ({"edge_index": torch.zeros(2, 40)}, "not torch.float32"),
        ({"edge_attr": torch.zeros(39, 3)}, "39 rows, but there are 40 edges"),
        ({"size": (9, 8)}, "9 target nodes, but the graph's size is 8"),
    ],
)
def test_bad_arguments_to_the_layer(change, message):
    good = {"x": torch.zeros(9, 4), "edge_index": random_edges(9, 9, 40)}
    with pytest.raises(ValueError, match=message):
        GATConv(4, 5, edge_dim=3)(**(good | change))


WITHOUT_PYG = """
import sys, torch
sys.modules["torch_geometric"] = None
import cugat
from cugat import *
graph = cugat.Graph(torch.tensor([[0], [1]]), 2)
print(cugat.gat_attention(graph, torch.ones(2, 1, 1), torch.ones(2, 1), torch.ones(2, 1)).sum())
accelerate(torch.nn.Identity())
"""


def test_only_the_layers_need_pyg():
    run = subprocess.run([sys.executable, "-c", WITHOUT_PYG], capture_output=True, text=True)
    assert run.stdout == "tensor(1.)\n"
    assert "pip install torch-geometric" in run.stderr.splitlines()[-1]
