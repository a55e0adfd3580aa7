"""cugat.gatv2_attention, cugat.dot_attention, and edge features in all three functions."""

import pytest
import torch
from layers import assert_close, random_edges

import cugat

FUNCTIONS = {"gat": cugat.gat_attention, "gatv2": cugat.gatv2_attention, "dot": cugat.dot_attention}
SOURCES, TARGETS, HEADS = 11, 7, 3
each_kind = pytest.mark.parametrize("kind", FUNCTIONS)


def problem(kind, device, features=2, dtype=torch.float32, width=8, loops=True, edges=60):
    """A bipartite graph, and the function's arrays by name."""
    edge_index = random_edges(SOURCES, TARGETS, edges, device)
    graph = cugat.Graph(edge_index, (SOURCES, TARGETS), add_self_loops=loops)
    at_sources, at_targets = (SOURCES, HEADS, width), (TARGETS, HEADS, width)
    shapes = {
        "gat": {
            "values": at_sources,
            "source_scores": at_sources[:2],
            "target_scores": at_targets[:2],
        },
        "gatv2": {"queries": at_targets, "keys": at_sources, "attention": (HEADS, width)},
        "dot": {"queries": at_targets, "keys": at_sources, "values": at_sources},
    }[kind]
    if features:
        shapes["edge_features"] = (graph.edge_index.size(1), features)
        shapes["edge_projection"] = (features, HEADS) if kind == "gat" else (features, HEADS, width)
    arrays = {}
    for name, shape in shapes.items():
        array = torch.randn(shape, device=device)
        if name in ("attention", "edge_projection"):
            array /= (width if name == "attention" else features) ** 0.5
        wide = name in ("queries", "keys", "values")
        arrays[name] = (array.to(dtype) if wide else array).requires_grad_()
    return graph, arrays


def reference(kind, graph, arrays, factors):
    """In float64, over a [targets, edges] matrix of which edge enters which target."""
    source, target = graph.edge_index
    a = {name: array.double() for name, array in arrays.items()}
    c = torch.tensordot(a["edge_features"], a["edge_projection"], 1) if "edge_features" in a else 0
    leaky = torch.nn.LeakyReLU(0.2)
    if kind == "gat":
        logits = leaky(a["source_scores"][source] + a["target_scores"][target] + c)
        messages = a["values"][source]
    elif kind == "gatv2":
        logits = (leaky(a["queries"][target] + a["keys"][source] + c) * a["attention"]).sum(2)
        messages = a["keys"][source]
    else:
        logits = (a["queries"][target] * (a["keys"][source] + c)).sum(2) / a["keys"].size(2) ** 0.5
        messages = a["values"][source] + c
    enters = (target == torch.arange(TARGETS, device=target.device).unsqueeze(1)).double()
    weights = logits.exp() / (enters.T @ enters @ logits.exp()) * factors
    return torch.einsum("te,eh,ehw->thw", enters, weights, messages), weights


def both_ways(kind, graph, arrays, dropout=0.0):
    found = FUNCTIONS[kind](graph, **arrays, dropout=dropout, return_weights=True)
    expected = reference(kind, graph, arrays, (found[1] != 0).double() / max(1 - dropout, 1e-9))
    return list(found), [exact.to(like.dtype) for exact, like in zip(expected, found, strict=True)]


def assert_right(kind, graph, arrays, dropout=0.0, tolerance=1e-5):
    """The results, and the gradients through the output and through the weights."""
    found, expected = both_ways(kind, graph, arrays, dropout)
    assert_close(found, expected, tolerance)
    leaves = [array for array in arrays.values() if array.requires_grad]
    for ours, exact in zip(found, expected, strict=True):
        options = {"retain_graph": True, "materialize_grads": True}
        grad = torch.randn_like(ours)
        grads = [torch.autograd.grad(y, leaves, grad, **options) for y in (ours, exact)]
        assert_close(*grads, tolerance)
    return found


@each_kind
@pytest.mark.parametrize(("features", "dropout"), [(0, 0.0), (0, 0.4), (2, 0.4), (2, 1.0)])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 4e-3), (torch.bfloat16, 4e-2)]
)
def test_against_a_dense_reference(device, kind, features, dropout, dtype, tolerance):
    output, weights = assert_right(
        kind, *problem(kind, device, features, dtype), dropout, tolerance
    )
    assert output.dtype == dtype
    assert (weights == 0).float().mean().item() == pytest.approx(dropout, abs=0.12)


@each_kind
@pytest.mark.parametrize(("features", "width"), [(1, 1), (16, 5), (17, 33), (70, 4)])
def test_any_width_and_number_of_features(device, kind, features, width):
    assert_right(kind, *problem(kind, device, features, width=width, loops=False))


@each_kind
def test_no_edges(device, kind):
    output, _ = assert_right(kind, *problem(kind, device, loops=False, edges=0))
    assert not output.any()


@each_kind
def test_each_input_may_be_the_only_one_that_learns(device, kind):
    graph, arrays = problem(kind, device)
    for learner in arrays:
        inputs = {name: a if name == learner else a.detach() for name, a in arrays.items()}
        losses = [sum(y.square().sum() for y in run) for run in both_ways(kind, graph, inputs)]
        assert_close(*(torch.autograd.grad(loss, arrays[learner]) for loss in losses))


@each_kind
def test_second_derivatives(device, kind):
    graph, arrays = problem(kind, device)
    leaves, runs = list(arrays.values()), []
    for output, weights in both_ways(kind, graph, arrays, dropout=0.4):
        loss = output.square().mean() + weights.square().mean()
        first = torch.autograd.grad(loss, leaves, create_graph=True)
        penalty = sum(grad.square().sum() for grad in first)
        runs.append([*first, *torch.autograd.grad(penalty, leaves, retain_graph=True)])
    assert_close(*runs)


@each_kind
def test_asking_for_weights_changes_no_bit(device, kind):
    graph, arrays = problem(kind, device)
    torch.manual_seed(1)
    output = FUNCTIONS[kind](graph, **arrays, dropout=0.5)
    torch.manual_seed(1)
    again, _ = FUNCTIONS[kind](graph, **arrays, dropout=0.5, return_weights=True)
    assert torch.equal(output, again)


@each_kind
def test_strided_tensors(device, kind):
    graph, arrays = problem(kind, device)
    views = {name: torch.stack([a, a], dim=-1)[..., 1] for name, a in arrays.items()}
    assert_right(kind, graph, views)


def test_gats_edge_features_add_to_its_edge_scores(device):
    graph, arrays = problem("gat", device)
    projected = arrays.pop("edge_features") @ arrays.pop("edge_projection")
    features = {"edge_features": projected, "edge_projection": torch.eye(HEADS, device=device)}
    assert_close(
        cugat.gat_attention(graph, **arrays, edge_scores=2 * projected, **features),
        cugat.gat_attention(graph, **arrays, edge_scores=3 * projected),
    )


@pytest.mark.parametrize(
    ("kind", "change", "error", "message"),
    [
        ("dot", {"graph": None}, TypeError, "cugat.Graph, not NoneType"),
        ("dot", {"queries": torch.zeros(7, 24)}, ValueError, r"width\], not \[7, 24\]"),
        ("dot", {"queries": torch.zeros(11, 3, 8)}, ValueError, r"\[7, 3, 8\], not \[11, 3, 8\]"),
        ("dot", {"values": torch.zeros(11, 3, 4)}, ValueError, r"\[11, 3, 8\], not \[11, 3, 4\]"),
        ("dot", {"keys": torch.zeros(11, 3, 8).half()}, TypeError, "float32, not torch.float16"),
        ("dot", {"keys": torch.zeros(11, 3, 8, device="meta")}, ValueError, "is on meta"),
        ("dot", {"edge_features": None}, ValueError, "edge_features and edge_projection together"),
        ("dot", {"edge_features": torch.zeros(59, 2)}, ValueError, r"\[60, 2\], not \[59, 2\]"),
        ("dot", {"dropout": -1}, ValueError, "not -1"),
        ("gatv2", {"attention": torch.zeros(24)}, ValueError, r"\[3, 8\], not \[24\]"),
        ("gatv2", {"edge_features": torch.zeros(60)}, ValueError, r"features\], not \[60\]"),
        ("gatv2", {"edge_projection": torch.zeros(2, 3)}, ValueError, r"\[2, 3, 8\], not \[2, 3\]"),
        ("gatv2", {"negative_slope": float("nan")}, ValueError, "not nan"),
        ("gat", {"edge_features": torch.zeros(59, 2)}, ValueError, r"\[60, 2\], not \[59, 2\]"),
        ("gat", {"edge_scores": torch.zeros(60, 1)}, ValueError, r"\[60, 3\], not \[60, 1\]"),
    ],
)
def test_bad_arguments(kind, change, error, message):
    graph, arrays = problem(kind, "cpu", loops=False)
    with pytest.raises(error, match=message):
        FUNCTIONS[kind](**({"graph": graph} | arrays | change))
