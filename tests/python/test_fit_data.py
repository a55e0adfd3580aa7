"""Every form of data reaches the trainer exactly, and ids and classes come back as they were."""

import datetime
import decimal

import numpy as np
import pytest
import torch
from frames import NODES, column_kinds, fit, history, make_frames, pd, write_frames
from torch_geometric.data import Data, HeteroData

ROWS = np.arange(NODES)


@pytest.fixture
def frames():
    return make_frames()


@pytest.fixture(scope="module")
def plain():
    return fit(*make_frames(), directed=True)


def with_split(frames):
    """A drawn split would follow the ids."""
    return frames[0].assign(split=np.array(["train", "val", "test"])[ROWS % 3]), frames[1]


def with_ids(frames, ids):
    nodes, edges = frames
    rows = pd.Index(nodes["id"])
    ends = {end: ids.take(rows.get_indexer(edges[end])).to_flat_index() for end in edges}
    return nodes.drop(columns="id").set_axis(ids), pd.DataFrame(ends)


AWKWARD = ["7", "7.0", "007", " 7", "", "#x", "a,b", 'a"b', "a\nb", "=1+1", "id", "NA", "é", "\0"]
IDS = {
    "int16": pd.Index(ROWS[::-1] * 3 - 9, dtype="int16"),
    "huge": pd.Index(ROWS.astype("uint64") + 2**63),
    "float": pd.Index(ROWS / 4),
    "codes": pd.Index([f"{row:05}" for row in ROWS]),
    "awkward": pd.Index(AWKWARD + [f"n{row}" for row in ROWS[len(AWKWARD) :]]),
    "mixed": pd.Index([*range(NODES // 2), *map(str, range(NODES // 2))]),
    "dates": pd.date_range("2024-01-01", periods=NODES),
    "category": pd.CategoricalIndex([f"c{row}" for row in ROWS]),
    "pairs": pd.MultiIndex.from_arrays([ROWS // 8, ROWS % 8], names=["row", "column"]),
}


@pytest.mark.parametrize("kind", IDS)
def test_ids_come_back_unchanged(frames, kind):
    frames, exact = with_split(frames), {"directed": True, "dropout": 0}  # So would the dropout.
    plain = fit(*frames, **exact)
    ids = IDS[kind] if kind == "pairs" else IDS[kind].rename("user")
    result = fit(*with_ids(frames, ids), **exact)
    assert history(result)["val_loss"] == pytest.approx(history(plain)["val_loss"], rel=1e-4)
    expected = plain.predict().set_axis(ids)
    pd.testing.assert_frame_equal(result.predict(), expected, check_freq=False, atol=1e-4)
    rows = pd.Index(frames[0]["id"]).get_indexer(plain.attention()["source"])
    expected = pd.Series(ids.take(rows).to_flat_index(), name="source")
    pd.testing.assert_series_equal(result.attention()["source"], expected)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["NA", "None", "-"]),
        pd.Series(["250.1", "250.10", "007"]),
        pd.Series(["cafe\u0301", "bar"]),
        pd.Series([True, False]),
        pd.Series([3, 7, None, 11], dtype="Int8"),
        pd.Series([0.5, 1.5, 2.5], dtype="category"),
        pd.Series(pd.Categorical(["low", "high"], ["low", "high"], ordered=True)),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_classes_come_back_unchanged(frames, labels):
    nodes, edges = frames
    nodes["kind"] = labels.take(ROWS % len(labels)).array
    # Text is read as in a file, where these two would be missing values and numbers.
    options = {"NA": {"missing": []}, "250.1": {"task": "classes"}}.get(labels[0], {})
    result = fit(nodes.drop(columns="label"), edges, label="kind", **options)
    predicted = result.predict()
    assert predicted.shape == (NODES, 1 + labels.count())
    assert predicted["class"].dtype == labels.dtype and predicted["class"].isin(labels).all()


def test_several_labels_and_regression(frames):
    nodes, edges = frames
    nodes = nodes.drop(columns="label")
    tags = [[["a"], ["a", "b"], []][row % 3] for row in ROWS]
    predicted = fit(nodes.assign(tags=tags), edges, label="tags").predict()
    assert list(predicted) == ["labels", "p_a", "p_b"]
    assert [("b" in row) for row in predicted["labels"]] == list(predicted["p_b"] > 0.5)

    nodes["price"], nodes["time"] = 3 * nodes["size"], 1_700_000_000.5 + 10 * nodes["size"]
    predicted = fit(nodes, edges, label=["price", "time"], epochs=60).predict()
    for name in "price", "time":
        errors = predicted["predicted_" + name].to_numpy() - nodes[name].to_numpy()
        assert np.abs(errors).mean() < 0.5 * nodes[name].std()


def test_dtypes_are_respected(frames, tmp_path):
    nodes, edges = frames
    nodes["grade"] = pd.Categorical(ROWS % 3)
    nodes["band"] = pd.cut(nodes["size"], 3)
    nodes["zip"] = np.array(["00501", "10001"])[ROWS % 2]
    nodes["country"] = np.array(["NA", "DE", None])[ROWS % 3]
    nodes["active"] = ROWS % 2 == 0
    nodes["seen"] = pd.date_range("2024-02-01", periods=NODES, freq="31h", tz="Europe/Berlin")
    nodes["born"] = [datetime.date(1990, 1, 1 + row % 28) if row else None for row in ROWS]
    nodes["wait"] = pd.to_timedelta(ROWS, unit="h")
    nodes["gaps"] = pd.array([None, *ROWS[1:] % 7], dtype="Int64")
    nodes["price"] = [decimal.Decimal(int(row)) / 8 for row in ROWS]
    nodes["sparse"] = pd.arrays.SparseArray(ROWS % 5, fill_value=0)
    nodes["vector"] = [None, *np.random.default_rng(0).normal(size=(NODES - 1, 2))]
    nodes["split"] = pd.Categorical(np.array(["train", "val", "test"])[ROWS % 3])
    nodes["chosen"] = pd.Categorical(ROWS % 4)
    nodes[7] = np.float32(ROWS / 3)
    result = fit(nodes, edges, column={"chosen": "number"})
    columns = column_kinds(result, tmp_path)
    for kind, names in {
        "category": ["grade", "band", "zip", "country"],
        "boolean": ["active"],
        "date": ["seen", "born"],
        "number": ["wait", "gaps", "price", "sparse", "chosen", "7"],
        "vector": ["vector"],
        "split": ["split"],
    }.items():
        assert {name: columns[name]["kind"] for name in names} == dict.fromkeys(names, kind)
    assert sorted(columns["zip"]["categories"]) == ["00501", "10001"]
    assert columns["country"]["categories"] == ["DE"]
    kept = column_kinds(fit(nodes, edges, missing=[]), tmp_path)
    assert kept["country"]["categories"] == ["DE", "NA"]
    pd.testing.assert_frame_equal(result.predict(nodes.iloc[:, ::-1], edges), result.predict())


def test_no_digit_is_lost(frames, tmp_path):
    nodes, edges = frames
    nodes["time"] = 1_700_000_000 + nodes["size"] / 7
    nodes["share"] = 1 + (ROWS * 7 + 1) / 1000
    from_file = fit(write_frames(nodes, edges, tmp_path))
    assert history(fit(nodes, edges)) == history(from_file)
    assert history(fit(nodes, edges, decimal="comma")) == history(from_file)


def test_files_and_mixtures(frames, plain, tmp_path, monkeypatch):
    nodes, edges = frames
    monkeypatch.chdir(write_frames(nodes, edges, tmp_path))
    (tmp_path / "parquet").mkdir()
    nodes.to_parquet("parquet/nodes.parquet")
    edges.to_parquet("parquet/edges.parquet")
    for data in (
        ["."],
        ["nodes.csv", tmp_path / "edges.csv"],
        [nodes, "edges.csv"],
        ["nodes.csv", edges],
        ["parquet"],
        ["parquet/nodes.parquet", "edges.csv"],
        [nodes, edges.set_axis([0, 1], axis=1)],
        [nodes, edges.set_axis(["caller", "called"], axis=1)],
        [nodes, edges.assign(weight=1.5).iloc[:, ::-1]],
    ):
        monkeypatch.chdir(tmp_path)
        result = fit(*data, directed=True)
        monkeypatch.chdir(tmp_path.parent)
        pd.testing.assert_frame_equal(result.predict(), plain.predict(), check_exact=True)
    assert fit("synthetic").predict().index.equals(pd.RangeIndex(1000))


def test_the_model_remembers_the_columns(frames, plain, capsys):
    nodes, edges = frames
    nodes = nodes.rename(columns={"id": "user", "label": "kind"})
    edges = edges.set_axis(["payer", "payee"], axis=1).assign(amount=1)
    names = {"id_column": "user", "source_column": "payer", "target_column": "payee"}
    model = fit(nodes, edges, label="kind", directed=True, **names).model
    unlabelled = nodes.drop(columns="kind")
    expected = plain.predict().rename_axis("user")
    pd.testing.assert_frame_equal(model.predict(unlabelled, edges), expected)

    unlabelled.loc[0, ["colour", "size"]] = "mauve", None
    assert model.predict(unlabelled, edges).notna().all(axis=None)
    assert "mauve" in capsys.readouterr().out
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
    assert (model.predict(unlabelled, edges)["p_big"] == 0.5).all()


def test_unknown_nodes(frames):
    nodes, edges = with_ids(frames, pd.Index(ROWS * 2, name="id"))
    more = pd.concat([edges, pd.DataFrame({"source": [7], "target": [0]})])
    with pytest.raises(ValueError, match="no node has the id 7; unknown_nodes='drop'"):
        fit(nodes, more)
    assert history(fit(nodes, more, unknown_nodes="drop")) == history(fit(nodes, edges))
    ids = fit(nodes, more, unknown_nodes="add").predict().index
    pd.testing.assert_index_equal(ids, pd.Index([*ROWS * 2, 7], name="id"))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda n, e: [n], TypeError, "needs the edges too"),
        (lambda n, e: [n, e.to_numpy()], TypeError, "edges must be .* not ndarray"),
        (lambda n, e: [HeteroData()], ValueError, "HeteroData has no labels"),
        (lambda n, e: ["nodes.parquet"], TypeError, "give the nodes, then the edges"),
        (lambda n, e: [n.replace("n1", "n0"), e], ValueError, "the id 'n0' is repeated"),
        (lambda n, e: [n.replace("n1", None), e], ValueError, "row 1 has no id"),
        (lambda n, e: [n, e.assign(target=None)], ValueError, "row 0 has no target"),
        (lambda n, e: [n.drop(columns="id"), e], ValueError, "no node has the id 'n.*ids are int"),
        (lambda n, e: [n, e[["target"]]], ValueError, "edges has no column 'source'"),
        (lambda n, e: [n[["id", "size", "size"]], e], ValueError, "two columns are named 'size'"),
        (lambda n, e: [n.assign(label=[["a,b"]] * NODES), e], ValueError, "as 'a,b' does"),
        (lambda n, e: [n[:0], e[:0]], RuntimeError, "nodes: .*no nodes"),
        (lambda n, e: ["/no/such/data"], RuntimeError, "no such file"),
    ],
)
def test_bad_data(frames, change, error, message):
    with pytest.raises(error, match=message):
        fit(*change(*frames))


def test_networkx(frames, plain):
    networkx = pytest.importorskip("networkx")
    nodes, edges = frames
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    graph.add_edges_from(edges.to_numpy().tolist())
    pd.testing.assert_frame_equal(fit(graph, directed=True).predict(), plain.predict())

    grid = networkx.grid_2d_graph(6, 6)
    for row, column in grid:
        grid.nodes[row, column].update(id="a", x=torch.tensor([row, column]), side=row < 3)
    del grid.nodes[0, 0]["side"]
    result = fit(grid, label="side")
    assert list(result.predict().index) == list(grid)
    assert result.predict()["class"].dtype == bool
    assert {"x_0", "x_1"} <= set(result.model.feature_names)


def test_pyg_data(frames):
    nodes, edges = with_ids(frames, pd.RangeIndex(NODES))
    x = torch.tensor(nodes[["size", "count"]].to_numpy(), dtype=torch.float32)
    y, part = torch.tensor(ROWS % 2), torch.tensor(ROWS % 3)
    masks = {"train_mask": part == 0, "val_mask": part == 1, "test_mask": part == 2}
    data = Data(x, torch.tensor(edges.to_numpy().T), y=y, **masks)
    split = np.array(["train", "val", "test"])[part]
    table = pd.DataFrame(x.numpy()).assign(label=y.numpy(), split=split)
    options = {"directed": True, "preset": "cora", "normalize": "none"}
    expected = fit(table, edges, **options).predict()
    result = fit(data, **options)
    pd.testing.assert_frame_equal(result.predict(), expected)
    pd.testing.assert_frame_equal(result.model.predict(Data(x, data.edge_index)), expected)

    two_splits = torch.stack([part == 2, part == 0], dim=1)
    other = Data(x.to_sparse(), data.edge_index, kind=y, train_mask=two_splits, val_mask=part == 1)
    pd.testing.assert_frame_equal(
        fit(other, label="kind", split_index=1, **options).predict(), expected
    )
    featureless = Data(edge_index=data.edge_index, y=y, num_nodes=NODES, **masks)
    assert history(fit(featureless)) == history(fit(table[["label", "split"]], edges))
    with pytest.raises(ValueError, match="no labels called 'y'"):
        fit(other)
    with pytest.raises(ValueError, match="train_mask must hold a bool for each of the 60 nodes"):
        fit(Data(x, data.edge_index, y=y, train_mask=torch.arange(20)))
