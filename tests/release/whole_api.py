"""Uses every public name and argument of release 0.1.0, by position and by keyword.

It stands for users' programs, so it must go on running as it is. Its argument is fixtures/.
"""

import json
import sys
from pathlib import Path

import torch
import torch_geometric
from safetensors import safe_open
from torch.testing import assert_close

import cugat
from cugat import Graph, Model, gat_attention, load_model
from cugat.nn import GATConv

EDGES = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 2]])


def refuses(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
    return False


def graphs():
    graph = Graph(edge_index=EDGES, num_nodes=3, add_self_loops=True)
    assert (graph.num_sources, graph.num_targets) == (3, 3)
    assert graph.edge_index.tolist() == [[0, 0, 1, 0, 1, 2], [1, 2, 2, 0, 1, 2]]
    bipartite = Graph(EDGES.int(), (3, 5))
    assert (bipartite.num_sources, bipartite.num_targets) == (3, 5)
    assert bipartite.edge_index.dtype == torch.int64
    assert "num_targets=5" in repr(bipartite)
    assert refuses(IndexError, Graph, EDGES, 2)
    assert refuses(ValueError, Graph, EDGES.float(), 3)
    assert refuses(TypeError, Graph, EDGES.tolist(), 3)


def attention():
    graph, (sources, targets) = Graph(EDGES, 3), EDGES
    shapes = [(3, 2, 4), (3, 2), (3, 2), (4, 2)]
    values, source, target, edge = inputs = [torch.randn(s, requires_grad=True) for s in shapes]

    def reference(edge_scores, slope):
        logits = source[sources] + target[targets] + edge_scores
        powers = torch.nn.functional.leaky_relu(logits, slope).exp()
        weights = powers / torch.zeros(3, 2).index_add(0, targets, powers)[targets]
        messages = weights[..., None] * values[sources]
        return torch.zeros(3, 2, 4).index_add(0, targets, messages), weights

    assert_close(gat_attention(graph, values, source, target), reference(0, 0.2)[0])
    output, weights = gat_attention(
        graph=graph,
        values=values,
        source_scores=source,
        target_scores=target,
        edge_scores=edge,
        negative_slope=0.1,
        dropout=0.0,
        return_weights=True,
    )
    expected = reference(edge, 0.1)
    assert_close((output, weights), expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (output, expected[0])))
    assert not gat_attention(graph, values, source, target, dropout=1.0).any()
    for dtype in (torch.bfloat16, torch.float16):
        assert gat_attention(graph, values.to(dtype), source, target).dtype == dtype
    assert refuses(TypeError, gat_attention, EDGES, values, source, target)
    assert refuses(ValueError, gat_attention, graph, values, edge, target)


def layers():
    options = {
        "in_channels": (4, 5),
        "out_channels": 3,
        "heads": 2,
        "concat": False,
        "negative_slope": 0.1,
        "dropout": 0.5,
        "add_self_loops": True,
        "edge_dim": 2,
        "fill_value": "max",
        "bias": True,
        "residual": True,
    }
    theirs = torch_geometric.nn.GATConv(**options).eval()
    arguments = {
        "x": (torch.randn(3, 4), torch.randn(3, 5)),
        "edge_index": EDGES,
        "edge_attr": torch.randn(4, 2),
        "size": (3, 3),
        "return_attention_weights": True,
    }
    for ours in GATConv(**options, aggr="add"), cugat.nn.GATConv(*options.values()):
        assert isinstance(ours, torch_geometric.nn.GATConv)
        ours.eval().load_state_dict(theirs.state_dict())
        assert_close(ours(**arguments), theirs(**arguments))
        assert_close(ours(*arguments.values()), theirs(**arguments))


def models(fixtures):
    path = fixtures / "models/learned.safetensors"
    model = load_model(path=path)
    assert isinstance(model, Model) and isinstance(model, torch.nn.Module) and not model.training
    assert model.class_names == ["blue", "green", "red"]
    assert model.feature_names == ["x_a", "x_b", "x_c", "x_d"]
    assert model.layers[0].lin.weight.shape == (8, 4)
    assert model.layers[1].att_src.shape == (1, 1, 3)

    x = torch.rand(3, 4)
    logits = model(x, EDGES)
    assert logits.shape == (3, 3)
    graph = model.graph(edge_index=EDGES, num_nodes=3, batch=None)
    assert isinstance(graph, Graph)
    assert_close(load_model(str(path)).to("cpu")(x=x, edge_index=graph), logits)
    logits.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())

    with safe_open(path, framework="pt") as file:
        rebuilt = Model(description=json.loads(file.metadata()["cugat_model"]))
    rebuilt.load_state_dict(model.state_dict())
    assert_close(rebuilt(x, EDGES), logits)
    assert refuses(ValueError, load_model, fixtures / "files.json")


def main(fixtures):
    torch.manual_seed(0)
    assert set(cugat.__all__) >= {"Graph", "Model", "gat_attention", "load_model"}
    assert "GATConv" in cugat.nn.__all__
    graphs()
    attention()
    layers()
    models(fixtures)
    return "ok"


if __name__ == "__main__":
    print(main(Path(sys.argv[1])))
