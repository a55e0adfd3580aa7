"""cugat.nn.GATConv beside PyG's, and what all three layers share."""

import copy
import inspect
import io
import random

import pytest
import torch
from layers import assert_close, assert_same, classes, each_kind, pair, random_edges, results
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data
from torch_geometric.explain import AttentionExplainer, Explainer, GNNExplainer
from torch_geometric.nn import Sequential, to_hetero
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

from cugat.nn import GATConv

SPARSE = {"coo": to_torch_coo_tensor, "csr": to_torch_csr_tensor}
pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS|invariant)", "ignore:cugat")


@pytest.mark.parametrize("seed", range(120))
def test_sweep_of_the_options(device, seed):
    torch.manual_seed(seed)
    pick = random.Random(seed).choice
    inputs = pick(["one", "one", "one, two maps", "pair", "pair, one map", "no targets"])
    kind = pick(["int64", "int64", "int32", "EdgeIndex", "sorted EdgeIndex", "coo", "csr"])
    sources = pick([1, 7, 40])
    targets = sources if inputs.startswith("one") else pick([1, 7, 40])
    channels = (5, 3 if inputs == "pair" else 5)
    options = {
        "heads": pick([1, 2, 3, 8]),
        "concat": pick([True, False]),
        "negative_slope": pick([0.2, 0.0, 1.0, -0.5, 3.0]),
        "add_self_loops": pick([True, False]),
        "edge_dim": pick([None, None, 1, 4]),
        "fill_value": pick(["mean", "add", "min", "max", "mul", 0.5, torch.tensor([2.0])]),
        "bias": pick([True, False]),
        "residual": pick([True, False]),
    }
    if targets > sources:  # PyG cannot reduce edge features into more targets than loops.
        options["fill_value"] = 0.5
    one_map = inputs in ("one", "pair, one map")
    layers = pair(5 if one_map else channels, pick([1, 4, 7, 8, 33]), device=device, **options)

    leaves = [
        torch.randn(rows, columns, device=device, requires_grad=True)
        for rows, columns in zip((sources, targets), channels, strict=True)
    ]
    x = leaves[0] if inputs.startswith("one") else tuple(leaves)
    size = pick([None, (sources, targets)])
    if inputs == "no targets":
        x, size = (leaves[0], None), (sources, targets)

    edges = random_edges(sources, targets, pick([3, 30, 300]), device)
    if kind in SPARSE:
        edges = edges.unique(dim=1)
    edge_attr = None
    if options["edge_dim"] and not (kind == "csr" or (kind == "coo" and options["add_self_loops"])):
        shape = pick([(), (1,)]) if options["edge_dim"] == 1 else (4,)
        edge_attr = torch.rand(edges.size(1), *shape, device=device).requires_grad_()
        leaves.append(edge_attr)
    if kind in SPARSE:
        edges = SPARSE[kind](edges.flip(0), size=(targets, sources))
    elif kind.endswith("EdgeIndex"):
        edges = EdgeIndex(edges, sparse_size=(sources, targets))
        edges = edges.sort_by("col")[0] if kind.startswith("sorted") else edges
    elif kind == "int32":  # Ours alone: on the CPU, PyG's gradients change with the index type.
        layers[0].register_forward_pre_hook(lambda _, args: (args[0], args[1].int(), *args[2:]))

    weights = pick([None, False, True])
    assert_same(*layers, x, edges, edge_attr, size, weights, leaves=leaves)


def test_sparse_values_are_edge_features(device):
    edges = random_edges(9, 9, 40, device).unique(dim=1)
    adjacency = to_torch_coo_tensor(edges, torch.randn(edges.size(1), 3, device=device), size=9)
    layers = pair(4, 5, heads=2, edge_dim=3, add_self_loops=False, device=device)
    x = torch.randn(9, 4, device=device)
    assert_same(*layers, x, adjacency)
    assert_same(*pair(4, 5, edge_dim=3, device=device), x, adjacency)
    with pytest.raises(ValueError, match="need add_self_loops=False"):
        GATConv(4, 5, edge_dim=3).to(device)(x, adjacency.sum(2), adjacency.values())


def test_an_uncoalesced_matrix_is_merged_but_not_changed(device):
    edges = random_edges(5, 5, 40, device)
    adjacency = torch.sparse_coo_tensor(edges, torch.ones(40, device=device), (5, 5))
    ours, theirs = pair(4, 5, heads=2, device=device)
    x = torch.randn(5, 4, device=device)
    output = ours(x, adjacency)
    assert not adjacency.is_coalesced()
    assert_close(output, theirs(x, adjacency))


@each_kind
@pytest.mark.parametrize("channels", [4, (4, 4)])
def test_reversed_flow(device, channels, kind):
    layers = pair(channels, 5, 2, edge_dim=3, flow="target_to_source", kind=kind, device=device)
    x, edge_attr = torch.randn(9, 4, device=device), torch.randn(40, 3, device=device)
    assert_same(
        *layers, x, random_edges(9, 9, 40, device), edge_attr, return_attention_weights=True
    )


@each_kind
def test_hubs(device, kind):
    edges = random_edges(3000, 3000, 9000, device)
    edges[0, :3000], edges[1, 3000:6000] = 1, 2
    x = torch.randn(3000, 4, device=device) / 8
    ours, theirs = pair(4, 8, heads=2, bias=kind == "GATConv", kind=kind, device=device)
    exact = results(theirs.double(), x.double(), edges)
    for name, found in results(ours, x, edges).items():
        assert (found - exact[name]).norm() <= 1e-4 * exact[name].norm(), name


@each_kind
def test_same_arguments_parameters_and_initial_values(kind):
    for method in "__init__", "forward":
        ours, theirs = (inspect.signature(getattr(cls, method)).parameters for cls in classes(kind))
        assert list(ours) == list(theirs)
    states, extra = [], {"beta" if kind == "TransformerConv" else "residual": True}
    for layer in classes(kind):
        torch.manual_seed(3)
        states.append(layer((4, 6), 5, heads=2, edge_dim=3, **extra).state_dict())
    assert list(states[0]) == list(states[1])
    assert_close(*states, tolerance=0)


@each_kind
@pytest.mark.parametrize("channels", [-1, (-1, -1)])
def test_lazy_sizes(device, channels, kind):
    extra = {"beta" if kind == "TransformerConv" else "residual": True}
    inputs = (torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 3))
    outputs = []
    for layer in pair(channels, 5, heads=2, edge_dim=-1, kind=kind, device=device, **extra):
        torch.manual_seed(3)
        outputs.append(layer(*(tensor.to(device) for tensor in inputs)))
    assert_close(*outputs)


def test_batch_of_graphs(device):
    graphs = [Data(torch.randn(n, 4), random_edges(n, n, 3 * n)).to(device) for n in (1, 5, 12)]
    batch = Batch.from_data_list(graphs)
    ours, theirs = pair(4, 5, heads=2, device=device)
    assert_same(ours, theirs, batch.x, batch.edge_index)
    apart = torch.cat([ours(graph.x, graph.edge_index) for graph in graphs])
    assert_close(ours(batch.x, batch.edge_index), apart)


def two_layers(layer, channels=4, **options):
    torch.manual_seed(3)
    steps = [
        (layer(channels, 5, heads=2, **options), "x, edge_index -> x"),
        torch.nn.ELU(),
        (layer(10, 3, **options), "x, edge_index -> x"),
    ]
    return Sequential("x, edge_index", steps)


@each_kind
def test_to_hetero(device, kind):
    options = {} if kind == "TransformerConv" else {"add_self_loops": False}
    x = {"paper": torch.randn(9, 4, device=device), "author": torch.randn(6, 7, device=device)}
    edges = {
        (source, "to", target): random_edges(len(x[source]), len(x[target]), 20, device)
        for source, target in [("paper", "paper"), ("author", "paper"), ("paper", "author")]
    }
    outputs = []
    for layer in classes(kind):
        model = two_layers(layer, (-1, -1), **options)
        outputs.append(to_hetero(model, (list(x), list(edges))).to(device)(x, edges))
    assert_close(*outputs)


@each_kind
@pytest.mark.parametrize("algorithm", [lambda: GNNExplainer(epochs=3), AttentionExplainer])
def test_explainers(algorithm, kind):
    x, edges = torch.randn(9, 4), random_edges(9, 9, 40)
    edges = edges[:, edges[0] != edges[1]]
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    masks = []
    for layer in classes(kind):
        explainer = Explainer(two_layers(layer), algorithm(), "model", config, None, "object")
        masks.append(explainer(x, edges, index=2).edge_mask)
    assert masks[0].abs().sum() > 0
    assert_close(*masks)


@each_kind
@pytest.mark.parametrize("case", ["float64", "aggr", "hooked", "reversed", "lin_edge"])
def test_what_cannot_be_fused_takes_pygs_path(case, kind):
    options = {"aggr": {"aggr": "max"}, "reversed": {"flow": "target_to_source"}}
    layers = pair((4, 4), 5, heads=2, edge_dim=3, kind=kind, **options.get(case, {}))
    x = torch.randn(9, 4, dtype=torch.float64 if case == "float64" else torch.float32)
    for layer in layers:
        layer.to(x.dtype)
        if case == "hooked":
            layer.register_message_forward_hook(lambda _, inputs, messages: 2 * messages)
        elif case == "lin_edge":
            layer.lin_edge = torch.nn.Sequential(layer.lin_edge, torch.nn.Tanh())
    inputs = ((x, x + 1), random_edges(9, 9, 40), torch.randn(40, 3, dtype=x.dtype))
    with pytest.warns(UserWarning, match=f"{kind} runs on PyG's unfused code, because .*{case}"):
        assert_same(*layers, *inputs, fused=False)


@each_kind
def test_subclasses_are_fused_unless_they_replace_a_step(kind):
    class Renamed(classes(kind)[0]):
        pass

    class Doubled(Renamed):
        def update(self, inputs):
            return 2 * inputs

    Doubled.__name__ += kind  # PyG keeps the code that it generates under the class's name.
    x, edges = torch.randn(9, 4), random_edges(9, 9, 40)
    options = {"root_weight": False} if kind == "TransformerConv" else {}
    renamed, doubled = Renamed(4, 5, **options), Doubled(4, 5, **options)
    doubled.load_state_dict(renamed.state_dict())
    assert_same(renamed, renamed, x, edges)
    assert_close(doubled(x, edges), 2 * renamed(x, edges))


@each_kind
def test_copy_and_pickle_after_use(kind):
    layer, x, edges = classes(kind)[0](4, 5, heads=2), torch.randn(9, 4), random_edges(9, 9, 40)
    expected = layer(x, edges)
    file = io.BytesIO()
    torch.save(layer, file)
    file.seek(0)
    for twin in copy.deepcopy(layer), torch.load(file, weights_only=False):
        assert type(twin) is type(layer)
        assert torch.equal(twin(x, edges), expected)


@each_kind
def test_the_output_may_be_changed_in_place(device, kind):
    x, edges = torch.randn(9, 4, device=device), random_edges(9, 9, 40, device)
    options = {"root_weight": False} if kind == "TransformerConv" else {}
    layers = pair(4, 5, heads=2, bias=False, kind=kind, device=device, **options)
    for layer in layers:
        layer.register_forward_hook(lambda _, inputs, output: output.relu_())
    assert_same(*layers, x, edges)


def test_sparse_features():
    x = torch.randn(9, 4).relu().to_sparse_csr()
    assert_same(*pair(4, 5, heads=2), x, random_edges(9, 9, 40))
