"""cugat.accelerate, and what a layer says when it cannot be fused."""

import copy
import pickle
import warnings

import pytest
import torch
import torch_geometric.nn
from layers import KINDS, aggregations, assert_close, each_kind, pair, random_edges, results
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import HeteroConv, Sequential, to_hetero
from torch_geometric.nn.models import GAT, AttentiveFP

import cugat
import cugat.nn

pytestmark = pytest.mark.filterwarnings("error:cugat")


def three_kinds(channels=4, **options):
    steps = []
    for kind in KINDS:
        own = {} if kind == "TransformerConv" else options
        layer = getattr(torch_geometric.nn, kind)(channels, 2, heads=2, **own)
        steps.append((layer, "x, edge_index -> x"))
    return Sequential("x, edge_index", steps)


def assert_accelerates(model, layers, *inputs):
    """It gives the same results, and none of `layers` attention layers takes PyG's path."""
    expected = results(model, *inputs)
    modules, parameters = list(model.modules()), list(model.parameters())
    assert cugat.accelerate(model) is model
    assert list(map(id, model.modules())) == list(map(id, modules))
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    ours = [module for module in modules if type(module).__module__ == "cugat.nn"]
    assert len(ours) == layers
    with aggregations() as spy:
        assert_close(results(model, *inputs), expected)
    aggregated = [call.args[0] for call in spy.call_args_list]
    assert not any(layer.aggr_module in aggregated for layer in ours)


@pytest.mark.parametrize("v2", [False, True])
def test_pygs_gat_model(v2):
    model = GAT(4, 8, num_layers=3, out_channels=3, v2=v2, heads=2, edge_dim=3, jk="cat")
    inputs = (torch.randn(9, 4), random_edges(9, 9, 40), None, torch.randn(40, 3))
    assert_accelerates(model, 3, *inputs)


def test_a_layer_by_itself():
    layer = torch_geometric.nn.GATv2Conv(4, 5)
    assert_accelerates(layer, 1, torch.randn(9, 4), random_edges(9, 9, 40))


def test_attentive_fp():
    model = AttentiveFP(4, 8, 2, edge_dim=3, num_layers=2, num_timesteps=2)
    inputs = (torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 3), torch.arange(9) // 5)
    assert_accelerates(model, 2, *inputs)


@pytest.mark.parametrize("wrapper", ["to_hetero", "HeteroConv"])
def test_heterogeneous_models(wrapper):
    x = {"paper": torch.randn(9, 4), "author": torch.randn(6, 7)}
    edges = {
        (source, "to", target): random_edges(len(x[source]), len(x[target]), 20)
        for source, target in [("paper", "paper"), ("author", "paper"), ("paper", "author")]
    }
    model = three_kinds((-1, -1), add_self_loops=False)
    if wrapper == "to_hetero":
        model = to_hetero(model, (list(x), list(edges)))
    else:
        model = HeteroConv(dict(zip(edges, model.children(), strict=True)))
    model.register_forward_hook(lambda _, inputs, outputs: torch.cat(list(outputs.values())))
    assert_accelerates(model, 9 if wrapper == "to_hetero" else 3, x, edges)


def test_an_optimiser_carries_on():
    x, edges = torch.randn(9, 4), random_edges(9, 9, 40)
    models = [three_kinds()]
    models.append(copy.deepcopy(models[0]))
    for model, swap in zip(models, (False, True), strict=True):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for step in range(4):
            if swap and step == 2:
                cugat.accelerate(model)
            optimizer.zero_grad()
            model(x, edges).square().mean().backward()
            optimizer.step()
    assert_close(models[1].state_dict(), models[0].state_dict())


def test_the_result_can_be_pickled_and_explained():
    x, edges = torch.randn(9, 4), random_edges(9, 9, 40)
    config = {"mode": "regression", "task_level": "node", "return_type": "raw"}
    model, masks = three_kinds(), []
    for twin in model, pickle.loads(pickle.dumps(cugat.accelerate(copy.deepcopy(model)))):
        torch.manual_seed(1)
        explainer = Explainer(twin, GNNExplainer(epochs=3), "model", config, None, "object")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            masks.append(explainer(x, edges, index=2).edge_mask)
    assert masks[0].abs().sum() > 0
    assert_close(*masks)
    assert [type(layer) for layer in twin.children()] == [getattr(cugat.nn, k) for k in KINDS]


def test_a_subclass_of_pygs_layer_is_left_and_named():
    class Mine(torch_geometric.nn.GATConv):
        pass

    with pytest.warns(UserWarning, match="Mine .* derives from PyG's GATConv") as caught:
        model = cugat.accelerate(torch.nn.ModuleList([Mine(4, 5), Mine(5, 5)]))
    assert (len(caught), type(model[0])) == (1, Mine)


def test_only_a_module_can_be_accelerated():
    with pytest.raises(TypeError, match=r"torch\.nn\.Module, not dict"):
        cugat.accelerate({})


@each_kind
@pytest.mark.parametrize("compiled", [False, True])
def test_falling_back_says_why_once(kind, compiled):
    ours, theirs = pair(4, 5, aggr="max", kind=kind)
    x, edges = torch.randn(9, 4), random_edges(9, 9, 40)
    call = torch.compile(ours, fullgraph=True, backend="eager") if compiled else ours
    with pytest.warns(UserWarning) as caught:
        outputs = [call(x, edges), call(x, edges), copy.deepcopy(ours)(x, edges)]
    assert [str(warning.message) for warning in caught if "cugat" in str(warning.message)] == [
        f"cugat: {kind} runs on PyG's unfused code, because its aggr is max, not a sum"
    ]
    assert_close(outputs, [theirs(x, edges)] * 3)
