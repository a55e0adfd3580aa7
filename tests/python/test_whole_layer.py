"""The layers' one-call path for small graphs on the CPU, beside their general path."""

import pytest
import torch
from layers import assert_close, assert_same, classes, each_kind, pair, random_edges, results
from torch.nn.utils import parametrize

from cugat.nn import _whole_layer

VARIANTS = [
    ("GATConv", {}),
    ("GATv2Conv", {}),
    ("GATv2Conv", {"share_weights": True}),
    ("GATv2Conv", {"bias": False, "concat": False, "residual": True}),
    ("TransformerConv", {}),
    ("TransformerConv", {"root_weight": False, "bias": False}),
    ("TransformerConv", {"beta": True}),
    ("TransformerConv", {"concat": False}),
]
MAPS = [
    ("GATConv", "lin"),
    *(("GATv2Conv", name) for name in ("lin_l", "lin_r")),
    *(("TransformerConv", name) for name in ("lin_key", "lin_query", "lin_value", "lin_skip")),
]


def is_whole(output):
    def reaches(node):
        parents = (parent for parent, _ in node.next_functions if parent is not None)
        return node.name().startswith("Whole") or any(map(reaches, parents))

    return reaches(output.grad_fn)


@pytest.mark.parametrize(("kind", "options"), VARIANTS)
@pytest.mark.parametrize(
    ("nodes", "inputs", "heads", "width"),
    [(1, 1, 1, 1), (9, 5, 3, 7), (300, 130, 2, 70), (700, 64, 20, 4)],
)
@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_both_paths_agree(monkeypatch, kind, options, nodes, inputs, heads, width, dropout):
    layer, _ = pair(inputs, width, heads, kind=kind, dropout=dropout, edge_dim=2, **options)
    leaves = [
        torch.randn(inputs, nodes).T.requires_grad_(),
        torch.randn(3 * nodes, 2, requires_grad=True),
    ]
    arguments, runs = (leaves[0], random_edges(nodes, nodes, 3 * nodes), leaves[1]), []
    for limit in _whole_layer.MAX_PRODUCT, 0:
        monkeypatch.setattr(_whole_layer, "MAX_PRODUCT", limit)
        assert is_whole(layer(*arguments)) == (limit > 0)
        torch.manual_seed(1)
        runs.append(results(layer, *arguments, return_attention_weights=True, leaves=leaves))
    assert_close(*runs)


@each_kind
def test_on_many_nodes_only_a_narrow_layer_is_whole(kind):
    nodes = 9000
    edges = random_edges(nodes, nodes, 3 * nodes)
    wide = classes(kind)[0](300, 8, heads=8)
    assert not is_whole(wide(torch.randn(nodes, 300), edges))
    layers, x = pair(64, 8, heads=8, kind=kind), torch.randn(nodes, 64, requires_grad=True)
    assert is_whole(layers[0](x, edges))
    assert_close(*(results(layer, x, edges, leaves=[x]) for layer in layers))


@each_kind
def test_asking_for_weights_changes_no_bit(kind):
    layer, inputs = classes(kind)[0](4, 5, heads=2), (torch.randn(9, 4), random_edges(9, 9, 40))
    assert torch.equal(layer(*inputs), layer(*inputs, return_attention_weights=True)[0])


@pytest.mark.parametrize(("kind", "options"), VARIANTS)
def test_second_derivatives(kind, options):
    x, edges, runs = torch.randn(9, 4, requires_grad=True), random_edges(9, 9, 40), []
    for layer in pair(4, 5, heads=2, kind=kind, **options):
        (first,) = torch.autograd.grad(layer(x, edges).square().sum(), x, create_graph=True)
        leaves = [x, *layer.parameters()]
        runs.append(torch.autograd.grad(first.square().sum(), leaves, materialize_grads=True))
    assert_close(*runs)


@pytest.mark.parametrize(("kind", "name"), MAPS)
@pytest.mark.parametrize("change", ["hook", "pre-hook", "parametrization", "forward", "bias"])
def test_a_projection_that_has_been_changed_is_called(kind, name, change):
    layers = pair(4, 5, heads=2, kind=kind)
    for layer in layers:
        lin = getattr(layer, name)
        if change == "hook":
            lin.register_forward_hook(lambda _, inputs, output: 2 * output)
        elif change == "pre-hook":
            lin.register_forward_pre_hook(lambda _, inputs: inputs[0].tanh())
        elif change == "parametrization":
            parametrize.register_parametrization(lin, "weight", torch.nn.Tanh())
        elif change == "forward":
            lin.forward = lambda x, lin=lin: x.tanh() @ lin.weight.T
        else:
            lin.bias = torch.nn.Parameter(torch.ones(10)) if lin.bias is None else None
    assert_same(*layers, torch.randn(9, 4), random_edges(9, 9, 40))


@each_kind
def test_an_input_changed_before_the_backward_pass_is_an_error(kind):
    x = torch.randn(9, 4)
    output = classes(kind)[0](4, 5)(x, random_edges(9, 9, 40))
    assert is_whole(output)
    x.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        output.sum().backward()


def test_a_weight_changed_before_the_backward_pass_is_an_error():
    layer = classes("GATConv")[0](4, 5)
    output = layer(torch.randn(9, 4), random_edges(9, 9, 40))
    assert is_whole(output)
    torch.nn.init.zeros_(layer.lin.weight)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        output.sum().backward()
