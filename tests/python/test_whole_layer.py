"""GATConv's one-call path for small graphs on the CPU, beside its general path."""

import pytest
import torch
from layers import assert_close, assert_same, pair, random_edges, results
from torch.nn.utils import parametrize

from cugat import _whole_layer
from cugat.nn import GATConv


def is_whole(output):
    return "WholeLayer" in output.grad_fn.name()


@pytest.mark.parametrize(
    ("nodes", "inputs", "heads", "width"),
    [(1, 1, 1, 1), (9, 5, 3, 7), (300, 130, 2, 70), (700, 64, 20, 4)],
)
@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_both_paths_agree(monkeypatch, nodes, inputs, heads, width, dropout):
    layer = GATConv(inputs, width, heads, dropout=dropout, edge_dim=2)
    torch.nn.init.normal_(layer.bias)
    leaves = [
        torch.randn(inputs, nodes).T.requires_grad_(),
        torch.randn(3 * nodes, 2, requires_grad=True),
    ]
    arguments, runs = (leaves[0], random_edges(nodes, nodes, 3 * nodes), leaves[1]), []
    for limit in _whole_layer.MAX_PRODUCT, 0:
        monkeypatch.setattr(_whole_layer, "MAX_PRODUCT", limit)
        assert is_whole(layer(*arguments)) == (limit > 0)
        torch.manual_seed(1)
        runs.append(results(layer, *arguments, None, True, leaves=leaves))
    assert_close(*runs)


def test_asking_for_weights_changes_no_bit():
    layer, inputs = GATConv(4, 5, heads=2), (torch.randn(9, 4), random_edges(9, 9, 40))
    assert torch.equal(layer(*inputs), layer(*inputs, return_attention_weights=True)[0])


def test_second_derivatives():
    x, edges, runs = torch.randn(9, 4, requires_grad=True), random_edges(9, 9, 40), []
    for layer in pair(4, 5, heads=2):
        (first,) = torch.autograd.grad(layer(x, edges).square().sum(), x, create_graph=True)
        runs.append(torch.autograd.grad(first.square().sum(), [x, *layer.parameters()]))
    assert_close(*runs)


@pytest.mark.parametrize("change", ["hook", "pre-hook", "parametrization", "forward", "bias"])
def test_a_projection_that_has_been_changed_is_called(change):
    layers = pair(4, 5, heads=2)
    for layer in layers:
        lin = layer.lin
        if change == "hook":
            lin.register_forward_hook(lambda _, inputs, output: 2 * output)
        elif change == "pre-hook":
            lin.register_forward_pre_hook(lambda _, inputs: inputs[0].tanh())
        elif change == "parametrization":
            parametrize.register_parametrization(lin, "weight", torch.nn.Tanh())
        elif change == "forward":
            lin.forward = lambda x, lin=lin: x.tanh() @ lin.weight.T
        else:
            lin.bias = torch.nn.Parameter(torch.ones(10))
    assert_same(*layers, torch.randn(9, 4), random_edges(9, 9, 40))


def test_a_weight_changed_before_the_backward_pass_is_an_error():
    layer = GATConv(4, 5)
    output = layer(torch.randn(9, 4), random_edges(9, 9, 40))
    assert is_whole(output)
    torch.nn.init.zeros_(layer.lin.weight)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        output.sum().backward()
