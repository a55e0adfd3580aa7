"""PyG's explainers on a saved model."""

import copy
import pickle

import pandas as pd
import pytest
import torch
import torch_geometric.nn
from frames import fit, make_frames
from layers import assert_close, random_edges
from safetensors.torch import save_file
from torch_geometric.explain import AttentionExplainer, Explainer, GNNExplainer, PGExplainer
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.utils import remove_self_loops, to_undirected

import cugat
from cugat._model._preprocessing import scale_features

CONFIG = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
NODES = 12


class Theirs(torch.nn.Module):
    """The model that a bare state_dict stands for."""

    def __init__(self):
        super().__init__()
        convs = [torch_geometric.nn.GATConv(5, 4, heads=2), torch_geometric.nn.GATConv(8, 3)]
        self.layers = torch.nn.ModuleList(convs)

    def forward(self, x, edge_index):
        hidden = self.layers[0](x / x.sum(1, keepdim=True), edge_index)
        return self.layers[1](torch.nn.functional.elu(hidden), edge_index)


@pytest.fixture
def twins(tmp_path):
    theirs = Theirs()
    save_file(theirs.state_dict(), tmp_path / "model.safetensors")
    return cugat.load_model(tmp_path / "model.safetensors"), theirs


@pytest.fixture
def graph():
    edges = to_undirected(remove_self_loops(random_edges(NODES, NODES, 20))[0])
    return torch.rand(NODES, 5), edges[:, torch.randperm(edges.size(1))]


def trained(**options):
    nodes = pd.DataFrame({"a": torch.rand(30), "b": torch.rand(30), "label": ["x", "y", "z"] * 10})
    edges = pd.DataFrame({"source": range(30), "target": [*range(1, 30), 0]})
    settings = {"epochs": 3, "verbose": False, "report": False, "device": "cpu"}
    return cugat.fit(nodes, edges, label="label", **settings, **options).model


@pytest.mark.parametrize("algorithm", ["gnn", "attention", "pg"])
def test_the_explanation_is_that_of_the_same_model_in_pyg(twins, graph, algorithm):
    found = []
    for model in twins:
        torch.manual_seed(1)
        chosen = {
            "gnn": lambda: GNNExplainer(epochs=5),
            "attention": AttentionExplainer,
            "pg": lambda: PGExplainer(epochs=2),
        }[algorithm]()
        nodes = "attributes" if algorithm == "gnn" else None
        subject = "phenomenon" if algorithm == "pg" else "model"
        explainer = Explainer(model, chosen, subject, CONFIG, nodes, "object")
        task = {"target": torch.arange(NODES) % 3 if algorithm == "pg" else None, "index": 2}
        for epoch in range(2 if algorithm == "pg" else 0):
            chosen.train(epoch, model, *graph, **task)
        explanation = explainer(*graph, **task)
        found.append({name: explanation[name] for name in explanation.available_explanations})
    assert found[0]["edge_mask"].abs().sum() > 0
    assert_close(*found)


def test_a_reverse_edge_takes_its_edges_mask_and_duplicates_their_mean(twins):
    x, logits = torch.rand(3, 5), []
    ours = (torch.tensor([[0, 0, 1], [1, 1, 2]]), [0.2, 0.6, 0.9])
    theirs = (torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), [0.4, 0.4, 0.9, 0.9])
    for model, (edges, mask) in zip(twins, (ours, theirs), strict=True):
        set_masks(model, torch.tensor(mask), edges, apply_sigmoid=False)
        logits.append(model(x, edges))
    assert_close(*logits)


def test_a_model_is_as_it_was_after_an_explanation(twins, graph):
    model = twins[0]
    before, names = model(*graph), list(model.state_dict())
    Explainer(model, GNNExplainer(epochs=1), "model", CONFIG, None, "object")(*graph, index=2)
    assert list(model.state_dict()) == names
    assert b"torch_geometric" not in pickle.dumps(model)
    for twin in model, copy.deepcopy(model):
        assert torch.equal(twin(*graph), before)


@pytest.mark.parametrize("attention", ["learned", "gatv2", "dot"])
def test_the_general_model(graph, attention):
    model, x, edges = trained(attention=attention), graph[0][:, :2], graph[1]
    expected = model(x, edges)
    set_masks(model, torch.ones(edges.size(1)), edges, apply_sigmoid=False)
    assert_close(model(x, edges), expected)
    clear_masks(model)
    explainer = Explainer(model, GNNExplainer(epochs=2), "model", CONFIG, "attributes", "object")
    explanation = explainer(x, edges, index=int(edges[1, 0]))
    assert explanation.edge_mask[0] > 0
    assert explanation.node_mask.sum() > 0


def test_with_further_hops_only_nodes_can_be_explained(graph):
    model, inputs = trained(preset="cora", hops=2), (graph[0][:, :2], graph[1])
    explainer = Explainer(model, GNNExplainer(epochs=1), "model", CONFIG, "object")
    assert explainer(*inputs, index=2).node_mask.sum() > 0
    with pytest.raises(ValueError, match=r"over 2 hops.*edge_mask_type=None"):
        Explainer(model, AttentionExplainer(), "model", CONFIG, None, "object")(*inputs, index=2)


@pytest.mark.parametrize("kind", ["attributes", "common_attributes", "object"])
def test_a_missing_value_is_explained_as_the_zero_that_stands_for_it(graph, kind):
    model, masks = trained(preset="cora", normalize="none"), []
    x, edges = graph[0][:, :2], graph[1]
    missing = torch.zeros_like(x, dtype=torch.bool)
    missing[::2, 1] = True
    for value in torch.nan, 0:
        torch.manual_seed(1)
        explainer = Explainer(model, GNNExplainer(epochs=3), "model", CONFIG, kind, "object")
        explanation = explainer(x.masked_fill(missing, value), edges, index=2)
        masks.append((explanation.node_mask, explanation.edge_mask))
    assert masks[0][0].sum() > 0
    assert_close(*masks)


def test_masks_on_missing_features_and_edge_features_have_finite_gradients(graph):
    nodes, edges = make_frames()
    edges["weight"] = torch.randn(len(edges)).numpy()
    model = fit(nodes[["id", "size", "label"]], edges, epochs=2, report=False).model
    edge_index = graph[1]
    x, edge_attr = torch.randn(NODES, 1), torch.randn(edge_index.size(1))
    x[0] = edge_attr[0] = torch.nan
    masks = [torch.ones_like(values, requires_grad=True) for values in (x, edge_attr)]
    inputs = ((x * masks[0]).double()[:, :1], edge_index, masks[1] * edge_attr * masks[1])
    (model(*inputs) + model(*inputs)).square().sum().backward()
    for mask in masks:
        assert mask.grad[0] == 0
        assert mask.grad.isfinite().all()
        assert mask.grad.abs().sum() > 0


def test_scaling_by_the_datas_own_statistics_has_the_right_gradient():
    description = {"normalization": "standard", "mean": [], "deviation": [], "feature_offsets": []}
    nan = torch.nan  # The columns have a gap, one value, and none.
    x = torch.tensor([[1, 5, nan], [nan, 5, nan], [3, 5, nan], [8, 5, nan]], requires_grad=True)
    scaled = scale_features(description, x)
    present = x[[0, 2, 3], 0].double()
    expected = (present - present.mean()) / present.std(correction=0)
    assert_close(scaled[[0, 2, 3], 0], expected)
    assert scaled.count_nonzero() == 3
    assert_close(*(torch.autograd.grad(first, x) for first in (scaled[0, 0], expected[0])))
