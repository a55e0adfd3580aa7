"""fit and load_model for whole graphs."""

import subprocess

import numpy as np
import pytest
import torch
from frames import fit, history, pd, write_frames
from layers import assert_close
from torch_geometric.data import Batch, Data, InMemoryDataset

import cugat

GRAPHS = 24
NAMES = pd.Index([f"mol {graph}" for graph in range(GRAPHS)], name="graph")
SMALL = {"depth": 2, "width": 16, "epochs": 3, "baselines": False, "report": False}


def molecules():
    """The first has one node and no edge. The label follows the first feature."""
    generator, graphs = torch.Generator().manual_seed(0), []
    for graph in range(GRAPHS):
        nodes, edges = (1, 0) if graph == 0 else (2 + graph % 5, 3 + graph % 4)
        x = torch.randn(nodes, 3, generator=generator) + torch.tensor([graph % 2 * 2, 0, 0])
        edge_index = torch.randint(nodes, (2, edges), generator=generator)
        edge_attr = torch.randn(edges, 2, generator=generator)
        graphs.append(Data(x, edge_index, edge_attr, y=torch.tensor([graph % 2])))
    return graphs


def tables(restart=True):
    """The same as DataFrames. Ids restart in each graph, or else the edges name no graph."""
    batch = Batch.from_data_list(molecules())
    ids = torch.arange(batch.num_nodes) - restart * batch.ptr[batch.batch]
    nodes = pd.DataFrame({"graph": NAMES[batch.batch.numpy()], "id": ids})
    edges = pd.DataFrame(ids[batch.edge_index].T.numpy(), columns=["source", "target"])
    if restart:
        edges["graph"] = NAMES[batch.batch[batch.edge_index[0]].numpy()]
    nodes[["x_0", "x_1", "x_2"]] = batch.x.double().numpy()
    edges[["edge_attr_0", "edge_attr_1"]] = batch.edge_attr.double().numpy()
    return nodes, edges, pd.DataFrame({"graph": NAMES, "label": batch.y})


def write_tables(folder):
    nodes, edges, graphs = tables()
    graphs.to_csv(folder / "graphs.csv", index=False)
    return write_frames(nodes, edges, folder)


def as_networkx(graph):
    networkx = pytest.importorskip("networkx")
    result = networkx.MultiDiGraph(label=graph.y.item())
    result.add_nodes_from((node, {"x": x}) for node, x in enumerate(graph.x))
    for (source, target), values in zip(graph.edge_index.T.tolist(), graph.edge_attr, strict=True):
        result.add_edge(source, target, edge_attr=values)
    return result


class Molecules(InMemoryDataset):
    def __init__(self, graphs):
        super().__init__()
        self.data, self.slices = self.collate(graphs)


@pytest.fixture(scope="module")
def plain():
    return fit(molecules(), pooling="attention", **SMALL)


def test_every_form_trains_the_same_model(plain, tmp_path):
    nodes, edges, graphs = tables()
    (parquet := tmp_path / "parquet").mkdir()
    for name, table in ("nodes", nodes), ("edges", edges), ("graphs", graphs):
        table.to_parquet(parquet / f"{name}.parquet")
    expected = plain.predict()
    assert plain.level == "graphs" and list(expected) == ["class", "p_0", "p_1"]
    assert expected.index.name == "graph" and list(expected.index) == list(range(GRAPHS))
    # The split follows the ids, which are the places in a list or else the names.
    named = fit(dict(zip(NAMES, molecules(), strict=True)), pooling="attention", **SMALL).predict()
    assert named.index.equals(NAMES)
    for data, same in (
        ([Molecules(molecules())], expected),
        ([Batch.from_data_list(molecules())], expected),
        ([list(map(as_networkx, molecules()))], expected),
        (tables(), named),
        (tables(restart=False), named),
        ([nodes.set_index(["graph", "id"]), edges, graphs.set_index("graph")], named),
        ([write_tables(tmp_path)], named),
        ([nodes, edges, tmp_path / "graphs.csv"], named),
        ([tmp_path / "nodes.csv", tmp_path / "edges.csv", graphs], named),
        ([parquet], named),
    ):
        found = fit(*data, pooling="attention", **SMALL).predict()
        pd.testing.assert_frame_equal(found, same, atol=1e-6)


def test_it_learns_and_shows_its_report(trainer_device):
    options = {"depth": 1, "width": 8, "epochs": 15, "lr": 0.02, "baselines": False}
    result = fit(molecules(), batch_size=8, device=trainer_device, **options)
    assert result.recipe["batch_size"] == 8
    assert (result.predict()["class"] == np.arange(GRAPHS) % 2).mean() > 0.9
    assert "<iframe sandbox" in result._repr_html_() and "graphs" in result.report


def test_folds():
    result = fit(molecules(), folds=3, **SMALL)
    assert [run["split_index"] for run in result.runs] == [0, 1, 2]
    assert len(result.predict()) == GRAPHS


def test_new_graphs_get_the_predictions_of_old_ones(plain):
    expected, graphs = plain.predict(), molecules()
    for graph in graphs:
        del graph.y
    for given, rows in (graphs[5:9], [5, 6, 7, 8]), (graphs[:1], [0]), (graphs[3], [3]):
        found = plain.model.predict(given, verbose=False)
        pd.testing.assert_frame_equal(found, expected.iloc[rows].set_axis(found.index), atol=1e-6)
    found = plain.predict(*tables()[:2], verbose=False)
    pd.testing.assert_frame_equal(found, expected.set_axis(NAMES), atol=1e-6)


def test_ids_classes_and_the_graphs_own_columns():
    nodes, edges, graphs = tables()
    ids = pd.Index([graph / 4 for graph in range(GRAPHS)], name="graph")
    for table in nodes, edges, graphs:
        table["molecule"] = ids[NAMES.get_indexer(table.pop("graph"))]
    for table, columns in (nodes, ["id"]), (edges, ["source", "target"]):
        table[columns] = "#" + table[columns].astype(str)
    graphs["toxic"] = graphs.pop("label").astype(bool)
    graphs["x_0"] = pd.Categorical(np.arange(GRAPHS) % 3)
    names = {"graph_column": "molecule", "label": "toxic", "report_graph": 0.25, "report": True}
    result = fit(nodes, edges, graphs, pooling="attention", **SMALL | names)
    predicted = result.predict()
    assert predicted["class"].dtype == bool
    pd.testing.assert_index_equal(predicted.index, ids)
    assert sum("x_0=" in name for name in result.model.feature_names) == 3
    weights = result.pooling_weights()
    assert (
        weights[["graph", "node"]].to_numpy().tolist()
        == nodes[["molecule", "id"]].to_numpy().tolist()
    )
    assert (0.25, "#2") in set(result.attention()["source"])
    again = result.predict(nodes, edges, graphs.drop(columns="toxic"), verbose=False)
    pd.testing.assert_frame_equal(again, predicted)


def test_graphs_with_no_table_of_nodes():
    nodes, edges, graphs = tables()
    result = fit(None, edges, graphs[1:], **SMALL)
    pd.testing.assert_index_equal(result.predict().index, NAMES[1:])
    by_nodes = nodes.merge(graphs)
    assert history(fit(by_nodes, edges, level="graphs", **SMALL)) == history(
        fit(*tables(), **SMALL)
    )


def test_several_labels_regression_and_a_split():
    graphs = molecules()
    for at, graph in enumerate(graphs):
        graph.tags = torch.tensor([[at % 2, at % 3 == 0, np.nan if at % 4 else at % 8 == 0]])
        graph.mass, graph.split = graph.x.sum(), ["train", "val", "test"][at % 3]
    result = fit(graphs, label="tags", **SMALL)
    assert result.task == "multilabel" and result.predict().shape == (GRAPHS, 4)
    del graphs[4].mass
    result = fit(graphs, label="mass", **SMALL)
    masses = np.array([graph.mass.item() for graph in graphs[2::3]])
    errors = result.predict()["predicted_label"].to_numpy()[2::3] - masses
    assert result.metrics["test_rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)


def test_labels_of_nodes_stay_those_of_nodes():
    graphs = molecules()
    for graph in graphs:
        graph.y = (graph.x[:, 1] > 0).long()
    predicted = fit(graphs, **SMALL).predict()
    assert list(predicted.index[:3]) == [(0, 0), (1, 0), (1, 1)]
    whole = Batch.from_data_list(graphs)
    assert history(fit([whole], **SMALL)) == history(fit(whole, **SMALL))


def test_a_tu_archive(data):
    result = fit(data / "tu/MUTAG.zip", pooling="attention", **SMALL | {"epochs": 1})
    assert len(result.predict()) == 188
    sums = result.pooling_weights().groupby("graph")["weight"].sum()
    assert sums.tolist() == pytest.approx([1] * 188, abs=1e-5)


@pytest.mark.parametrize(
    ("pooling", "attention"),
    [("mean-and-sum", "learned"), ("mean", "gatv2"), ("sum", "dot"), ("attention", "learned")],
)
def test_the_module_gives_the_trainers_results(real_device, pooling, attention):
    result = fit(
        molecules(), pooling=pooling, attention=attention, directed=pooling == "sum", **SMALL
    )
    model, batch = result.model.to(real_device), Batch.from_data_list(molecules()).to(real_device)
    assert model.level == "graphs"
    seen = {}
    model.head.register_forward_pre_hook(lambda _, inputs: seen.update(embeddings=inputs[0]))
    model.norm.register_forward_hook(lambda _, inputs, output: seen.update(rows=output))
    logits = model(batch.x, batch.edge_index, batch.edge_attr, batch=batch.batch)

    def assert_is(found, frame):
        assert_close(found.detach().cpu().double(), torch.tensor(frame.to_numpy(float)), 1e-5)

    assert_is(logits.softmax(1), result.predict()[["p_0", "p_1"]])
    assert_is(seen["embeddings"], result.embeddings())
    if pooling == "attention":
        gates = model.pool.gate(seen["rows"]).squeeze(1).split(batch.ptr.diff().tolist())
        assert_is(torch.cat([g.softmax(0) for g in gates]), result.pooling_weights()["weight"])
    prepared = model.graph(batch.edge_index, batch.num_nodes, batch.batch)
    assert torch.equal(model(batch.x, prepared, batch.edge_attr), logits)
    assert_close(model(batch[3].x, batch[3].edge_index, batch[3].edge_attr), logits[3:4])


def test_the_module_trains_on_and_saves_for_the_command_line(plain, cli, tmp_path):
    model, batch = plain.model, Batch.from_data_list(molecules())
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(10):
        optimizer.zero_grad()
        logits = model(batch.x, batch.edge_index, batch.edge_attr, batch=batch.batch)
        losses.append(torch.nn.functional.cross_entropy(logits, batch.y))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2 and model.pool.gate.weight.grad.norm() > 0

    model.save(file := tmp_path / "tuned.safetensors")
    assert_close(cugat.load_model(file).state_dict(), model.state_dict(), tolerance=0)
    command = [cli, "predict", write_tables(tmp_path), "--model", file, "--logits", "logits.npy"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    expected = model(batch.x, batch.edge_index, batch.edge_attr, batch=batch.batch)
    assert_close(torch.from_numpy(np.load(tmp_path / "logits.npy")), expected, tolerance=1e-5)


def changed(at, **attributes):
    graphs = molecules()
    graphs[at].update(attributes)
    return [graphs]


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (lambda: [[]], ValueError, "there are no graphs"),
        (lambda: [[*molecules(), 3]], TypeError, "graph 24 is of type int"),
        (lambda: changed(2, x=torch.ones(4, 2)), ValueError, "graph 2 has the columns .*'x': 2"),
        (lambda: changed(1, y=torch.ones(2)), ValueError, "1 values in one and 2 in another"),
        (lambda: changed(1, edge_index=torch.full((2, 4), 3)), ValueError, "graph 1: edge_index"),
        (lambda: [tables()[0], None, tables()[2]], TypeError, "goes with tables of the nodes"),
        (lambda: [*tables()[:2], tables()[2].iloc[[0, 0]]], ValueError, "'mol 0' is repeated"),
        (lambda: [tables()[0][:-1], *tables()[1:]], ValueError, "no node has the id 'mol 23:4'"),
        (lambda: [tables()[0][1:], *tables()[1:]], RuntimeError, "^graphs: .*'mol 0' has no node"),
    ],
)
def test_bad_data(data, error, message):
    with pytest.raises(error, match=message):
        fit(*data(), **SMALL)


def test_what_a_model_of_graphs_cannot_give(plain):
    with pytest.raises(ValueError, match="--top is for links"):
        plain.predict(top=3)
    with pytest.raises(ValueError, match='pooling="attention"'):
        fit(molecules(), **SMALL).pooling_weights()
    graph = molecules()[1]
    with pytest.raises(ValueError, match="batch must hold the number of a graph for each of 3"):
        plain.model(graph.x, graph.edge_index, graph.edge_attr, batch=torch.zeros(2).long())


@pytest.mark.parametrize("pooling", ["mean-and-sum", "attention"])
def test_an_empty_last_graph_gets_the_row_of_an_empty_middle_one(pooling):
    model, graphs = fit(molecules(), pooling=pooling, **SMALL).model, molecules()[1:3]
    empty = graphs[0].subgraph(torch.tensor([], dtype=torch.int64))

    def logits(graphs, **count):
        batch = Batch.from_data_list(graphs)
        return model(batch.x, batch.edge_index, batch.edge_attr, batch=batch.batch, **count)

    middle = logits([graphs[0], empty, graphs[1]])
    assert_close(logits([*graphs, empty], batch_size=3), middle[[0, 2, 1]])
    assert_close(logits([empty, empty], batch_size=2), middle[[1, 1]])
    assert_close(model(empty.x, empty.edge_index, empty.edge_attr), middle[[1]])
    with pytest.raises(ValueError, match="batch needs 2 graphs, but batch_size is 1"):
        logits(graphs, batch_size=1)
