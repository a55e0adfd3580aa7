"""The user's own code in a layer sees what it sees in PyG's."""

import functools

import pytest
import torch
from layers import assert_same, classes, each_kind, pair, random_edges
from torch.nn.utils import prune
from torch_geometric.utils import softmax

import cugat.nn

pytestmark = pytest.mark.filterwarnings("ignore:cugat. .* runs on PyG's unfused code")


def inputs():
    return torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 3)


class Weighted(cugat.nn.GATConv):
    def edge_update(self, alpha_j, alpha_i, edge_attr, index, ptr, dim_size):
        return softmax(alpha_j + alpha_i + edge_attr.log().unsqueeze(1), index, ptr, dim_size)


@pytest.mark.filterwarnings("error:cugat. GATConv ignores")
def test_a_subclass_reads_edge_attr_without_edge_dim():
    layer = Weighted(1, 1, add_self_loops=False, bias=False)
    unit = {"lin.weight": torch.ones(1, 1), "att_src": torch.zeros(1, 1, 1)}
    layer.load_state_dict(unit | {"att_dst": unit["att_src"]})
    weights = torch.tensor([1.0, 3.0], requires_grad=True)
    output = layer(torch.tensor([[4.0], [8.0], [0.0]]), torch.tensor([[0, 1], [2, 2]]), weights)
    output[2].backward()
    assert output[2].item() == pytest.approx(7)
    assert weights.grad.tolist() == pytest.approx([-0.75, 0.25])


def test_a_hook_reads_edge_attr_without_edge_dim():
    layers = pair(4, 5, heads=3)
    for layer in layers:
        layer.register_edge_update_forward_hook(
            lambda _, given, alpha: alpha * given[-1]["edge_attr"]
        )
    assert_same(*layers, *inputs(), fused=False)


def doubled(function):
    return functools.wraps(function)(lambda *args, **kwargs: 2 * function(*args, **kwargs))


@each_kind
@pytest.mark.parametrize("step", ["message", "propagate"])
@pytest.mark.parametrize("patched", ["layer", "class"])
def test_a_step_that_is_replaced_after_the_first_call(monkeypatch, kind, step, patched):
    layers, given = pair(4, 5, heads=2, edge_dim=3, kind=kind), inputs()
    assert_same(*layers, *given)
    owners = layers if patched == "layer" else classes(kind)
    for owner in owners[1:] if (patched, step) == ("class", "message") else owners:  # Inherited.
        monkeypatch.setattr(owner, step, doubled(getattr(owner, step)))
    assert_same(*layers, *given, fused=False)


@each_kind
def test_a_layer_is_fused_again_after_an_explanation(kind):
    layers, given = pair(4, 5, heads=2, edge_dim=3, kind=kind), inputs()
    layers[0].explain = True
    layers[0].explain = False
    assert_same(*layers, *given)
    layers[0].compile(backend="eager", fullgraph=True)
    torch.testing.assert_close(layers[0](*given), layers[1](*given))


class Squashed(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).tanh()


@each_kind
@pytest.mark.parametrize("change", ["hook", "pre-hook", "subclass", "pruned", "aggregation"])
def test_a_part_that_is_hooked_or_replaced(kind, change):
    layers = pair(4, 5, heads=2, edge_dim=3, kind=kind)
    for layer in layers:
        torch.manual_seed(1)
        if change == "pre-hook":
            layer.lin_edge.register_forward_pre_hook(lambda _, given: given[0].abs())
        elif change == "subclass":
            layer.lin_edge = Squashed(3, 10, bias=False)
        elif change == "pruned":
            prune.l1_unstructured(layer.lin_edge, "weight", 0.5)
        else:
            part = layer.lin_edge if change == "hook" else layer.aggr_module
            part.register_forward_hook(lambda _, given, output: output.relu())
    assert_same(*layers, *inputs(), fused=change == "pruned")
