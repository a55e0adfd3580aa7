"""Edge features reach the trainer from each form of graph, and a loaded model agrees with it."""

import numpy as np
import pytest
import torch
from frames import NODES, fit, history, make_frames, pd, write_frames
from layers import assert_close
from torch_geometric.data import Data

from cugat._fit import _command

SMALL = {"depth": 2, "width": 8, "heads": 2, "baselines": False, "report": False, "threads": 1}


@pytest.fixture
def frames():
    """The edges have repeats, loops, pairs in both directions, an offset and missing values."""
    nodes, edges = make_frames()
    nodes = nodes.drop(columns="colour").assign(id=np.arange(NODES))
    edges = edges.map(lambda name: int(name[1:]))
    again = [edges[:9], edges[5:20].set_axis(["target", "source"], axis=1)]
    edges = pd.concat([edges, *again, pd.DataFrame({"source": [3], "target": [3]})])
    random = np.random.default_rng(1)
    amount = random.lognormal(size=len(edges))
    amount[::7] = np.nan
    time = 1_700_000_000 + 30 * random.normal(size=len(edges))
    flag = random.integers(2, size=len(edges))
    return nodes, edges.reset_index(drop=True).assign(amount=amount, time=time, flag=flag)


def tensors(nodes, edges):
    x = torch.tensor(nodes[["size", "count"]].to_numpy())
    edge_index = torch.tensor(edges[["source", "target"]].to_numpy().T)
    return x, edge_index, torch.tensor(edges[["amount", "time", "flag"]].to_numpy())


def command_logits(result, frames, folder):
    result.save(folder / "model")
    write_frames(*frames, folder)
    reply = _command.run(
        str(folder), [("model", str(folder / "model")), ("device", "cpu")], predicts=True
    )
    return torch.tensor(np.frombuffer(reply.parts["logits"][0], np.float32).reshape(NODES, -1))


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"directed": True},
        {"bidirectional": True},
        {"bidirectional": True, "hops": 2},
        {"hops": "all"},
        {"directed": True, "attention": "gcn"},
        {"attention": "gatv2"},
        {"bidirectional": True, "attention": "dot"},
    ],
)
def test_a_loaded_model_gives_the_logits_of_the_command(frames, tmp_path, options):
    result = fit(*frames, **SMALL, **options)
    model = result.model
    assert model.edge_feature_names == ["amount", "time", "flag"]
    x, edge_index, edge_attr = tensors(*frames)
    logits = model(x, model.graph(edge_index, NODES), edge_attr.requires_grad_())
    assert_close(logits, command_logits(result, frames, tmp_path))
    logits.sum().backward()
    assert edge_attr.grad.isfinite().all() and edge_attr.grad.abs().sum() > 0

    with pytest.warns(UserWarning, match="no edge_attr"):
        missing = model(x, edge_index)
    bare = frames[0], frames[1][["source", "target"]]
    assert_close(missing, command_logits(result, bare, tmp_path))


def test_undirected_gives_a_directed_model_each_edge_both_ways(frames):
    nodes, edges = frames
    # Listed both ways, an edge and its reverse would become a repeat.
    result = fit(nodes, edges, **SMALL, bidirectional=True, edge_repeats=False)
    both = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    expected = result.predict(nodes, both, verbose=False)
    pd.testing.assert_frame_equal(result.predict(directed=False), expected)
    assert not result.predict().equals(expected)


def test_edge_attr_must_suit_the_model(frames):
    x, edge_index, edge_attr = tensors(*frames)
    with pytest.raises(ValueError, match=r"edge_attr must have shape \[175, 3\], not \[175, 2\]"):
        fit(*frames, **SMALL).model(x, edge_index, edge_attr[:, :2])
    with pytest.raises(ValueError, match="without edge features"):
        fit(*frames, **SMALL, edge_features=False).model(x, edge_index, edge_attr)


def test_each_form_of_graph_gives_the_same_training(frames, tmp_path):
    networkx = pytest.importorskip("networkx")
    nodes, edges = frames
    expected = history(fit(write_frames(nodes, edges, tmp_path), **SMALL))
    assert history(fit(nodes, edges, **SMALL)) == expected
    assert history(fit(nodes, edges, **SMALL, edge_features=False)) != expected
    vectors = edges[["source", "target"]].assign(v=edges.iloc[:, 2:].to_numpy().tolist())
    assert history(fit(nodes, vectors, **SMALL)) == expected
    assert fit(nodes, vectors, **SMALL, ignore_column="v").edge_feature_names == []

    x, edge_index, edge_attr = tensors(nodes, edges)
    y = torch.tensor((nodes["label"] == "small").to_numpy()).long()
    values = {"edge_attr": edge_attr[:, :2], "edge_weight": edge_attr[:, 2]}
    result = fit(Data(x, edge_index, y=y, **values), **SMALL)
    assert history(result) == expected
    featureless = fit(Data(edge_index=edge_index, y=y, num_nodes=NODES, **values), **SMALL)
    assert featureless.edge_feature_names == ["edge_attr_0", "edge_attr_1", "edge_weight"]
    assert result.edge_feature_names == featureless.edge_feature_names
    with pytest.raises(ValueError, match="edge_attr must have a row for each of the 175 edges"):
        fit(Data(x, edge_index, edge_attr[1:], y))

    graph = networkx.from_pandas_edgelist(edges, edge_attr=True, create_using=networkx.MultiDiGraph)
    graph.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    in_its_order = nodes.set_index("id").loc[list(graph)], networkx.to_pandas_edgelist(graph)
    in_its_order = in_its_order[0], in_its_order[1][edges.columns]
    assert history(fit(graph, **SMALL)) == history(fit(*in_its_order, **SMALL))
    networkx.set_edge_attributes(graph, {edge: edge[0] % 2 for edge in graph.edges}, "source")
    assert "edge_source" in fit(graph, **SMALL).edge_feature_names


def test_categories_stay_categories_and_labels_stay_out(frames):
    nodes, edges = frames
    codes = (edges["flag"] + 1).astype("category")
    part = pd.Categorical(np.where(edges["flag"], "train", "test"))
    edges = edges[["source", "target"]].assign(size=codes, label=codes, part=part)
    assert fit(nodes, edges, **SMALL).edge_feature_names == ["size=1", "size=2"]
    assert fit(nodes, edges, **SMALL, column={"edges.size": "number"}).edge_feature_names == [
        "size"
    ]
    assert fit(nodes, edges, preset="cora").edge_feature_names == []
