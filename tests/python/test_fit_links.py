"""fit and load_model for links, and fit with sampled steps."""

import pickle
import subprocess

import numpy as np
import pytest
import torch
from frames import NODES, fit, history, make_frames, pd, write_frames
from layers import assert_close
from torch_geometric.data import Data

import cugat

LINKS = {"task": "links", "width": 16, "report": False}
PAIRS = [("n3", "n1"), ("n1", "n3"), ("n0", "n59"), ("n3", "n1")]


def tensors():
    """Frames of numbers with a split, and the x, edge_index and edge_attr of their training."""
    nodes, edges = make_frames()
    ends = torch.tensor(np.stack([pd.Index(nodes["id"]).get_indexer(edges[end]) for end in edges]))
    edges["weight"] = np.random.default_rng(1).normal(size=len(edges))
    edges["split"] = np.array(["train", "train", "train", "val", "test"])[ends.sum(0) % 5]
    trained = (edges["split"] == "train").to_numpy(copy=True)
    nodes = nodes[["id", "size", "count"]]
    x, weights = (
        torch.tensor(nodes.iloc[:, 1:].to_numpy()),
        torch.tensor(edges["weight"].to_numpy()),
    )
    return nodes, edges, (x, ends[:, trained], weights[trained])


def ratings():
    """Users and movies both count from 1."""
    random = np.random.default_rng(0)
    columns = {"userId": random.integers(1, 13, 90), "movieId": random.integers(1, 21, 90)}
    return pd.DataFrame(columns | {"rating": random.integers(1, 11, 90) / 2})


@pytest.fixture(scope="module")
def plain():
    return fit(*make_frames(), **LINKS)


def test_pairs_in_every_form(plain, tmp_path):
    scores = plain.predict(pairs=PAIRS)
    assert list(scores) == ["source", "target", "score"]
    assert list(zip(scores["source"], scores["target"], strict=True)) == PAIRS

    scores.to_csv(tmp_path / "pairs.csv", index=False)
    forms = [np.array(PAIRS), iter(PAIRS), pd.DataFrame(PAIRS), scores.iloc[:, ::-1]]
    for pairs in *forms, tmp_path / "pairs.csv":
        pd.testing.assert_frame_equal(plain.predict(pairs=pairs), scores)
    pd.testing.assert_frame_equal(plain.model.predict(*make_frames(), pairs=PAIRS), scores)


def test_the_dot_decoders_scores_follow_from_the_embeddings():
    result = fit(*make_frames(), decoder="dot", **LINKS)
    vectors, threshold = result.embeddings(), result.model.decoder.threshold.item()
    products = [vectors.loc[source] @ vectors.loc[target] - threshold for source, target in PAIRS]
    assert result.predict(pairs=PAIRS)["score"].tolist() == pytest.approx(products, abs=1e-5)


def test_tensors_and_arrays_of_pairs_agree():
    result = cugat.fit(edges=ratings(), epochs=2, verbose=False, **LINKS)
    rows = np.array([[1, 2], [3, 4], [5, 6]])
    for kind in np.array, torch.tensor:
        for pairs in rows, rows.T:
            scores = result.predict(pairs=kind(pairs))
            assert scores[["source", "target"]].to_numpy().tolist() == rows.tolist()
        with pytest.raises(ValueError, match="its rows or its columns"):
            result.predict(pairs=kind(rows[:2]))
    top = result.predict(top=1)
    np.testing.assert_allclose(result.predict(pairs=top)["score"], top["score"], atol=1e-4)
    with pytest.raises(ValueError, match="task='links'"):
        cugat.fit(edges=ratings())
    with pytest.raises(TypeError, match="there is no data"):
        cugat.fit()


@pytest.mark.parametrize(("names", "source"), [(["u", "v"], "u"), (["cited", "by"], "by")])
def test_two_columns_may_have_any_names(names, source):
    edges = pd.DataFrame([(f"a{at % 20}", f"b{at % 21}") for at in range(60)], columns=names)
    result = fit(edges, **LINKS)
    assert result.nodes == 41
    assert any(f"{source!r} as the source" in note for note in result.notes)


def test_the_top_are_the_best_pairs_that_are_no_edge(plain):
    nodes, edges = make_frames()
    every = plain.predict(pairs=pd.MultiIndex.from_product([nodes["id"]] * 2))
    linked = {frozenset(ends) for ends in edges.to_numpy()}
    is_new = [s != t and {s, t} not in linked for s, t in every[["source", "target"]].to_numpy()]
    best = every[is_new].sort_values("score", ascending=False).groupby("source").head(3)
    top = plain.predict(top=3)
    assert list(top) == ["node", "rank", "neighbour", "score"]
    assert top["node"].tolist() == nodes["id"].repeat(3).tolist()
    assert top["rank"].tolist() == [1, 2, 3] * NODES
    assert top["neighbour"].tolist() == best.set_index("source").loc[nodes["id"], "target"].tolist()


def test_lists_for_some_nodes(plain, tmp_path):
    asked = ["n9", "n2", "n40"]
    expected = plain.predict(top=3).set_index("node").loc[asked].reset_index()
    (file := tmp_path / "asked.txt").write_text("\n".join(asked))
    frame = pd.DataFrame({"age": [3, 4, 5], "id": asked})
    for form in asked * 2, np.array(asked), pd.Series(asked), frame["id"], frame, file, str(file):
        pd.testing.assert_frame_equal(plain.predict(top=3, top_for=form), expected)
    with pytest.raises(RuntimeError, match="'nobody' is not a node"):
        plain.predict(top=3, top_for=["n1", "nobody"])
    with pytest.raises(RuntimeError, match="no ids"):
        plain.predict(top=3, top_for=[])
    with pytest.raises(ValueError, match="--top"):
        plain.predict(pairs=PAIRS, top_for=asked)


def test_judging_again_marks_the_hits():
    nodes, edges, _ = tensors()
    result = fit(nodes, edges, **LINKS)
    assert "held_out" not in result.predict(top=20) and not result.predict(top=20).attrs
    top = result.predict(top=20, all_edges=False)
    part_of = {frozenset(ends): part for *ends, part in edges[["source", "target", "split"]].values}
    parts = [part_of.get(frozenset(ends), "") for ends in top[["node", "neighbour"]].values]
    assert top["held_out"].fillna("").tolist() == parts and set(parts) == {"", "val", "test"}
    assert result.metric == "recall_at_20" and "recall_at_20" in repr(result)
    assert result.metrics["test_metric"] == result.metrics["test_recall"]["20"]
    assert top.attrs["metrics"]["test_metric"] == result.metrics["test_metric"]


def test_a_column_of_datetimes_splits_by_time():
    random = np.random.default_rng(0)
    ends = random.permutation([(low, high) for high in range(20) for low in range(high)])[:100]
    days = random.permutation(100)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")
    edges = pd.DataFrame(ends, columns=["source", "target"]).assign(when=when)
    result = fit(edges, epochs=1, **LINKS)
    top = result.predict(top=19, all_edges=False).dropna()
    day_of = dict(zip(map(frozenset, ends), days, strict=True))
    top["day"] = [day_of[frozenset(pair)] for pair in top[["node", "neighbour"]].values]
    held_out = top.groupby("held_out")["day"].agg(set).to_dict()
    assert held_out == {"val": set(range(85, 90)), "test": set(range(90, 100))}

    model, edge_index = result.model, torch.tensor(ends.T)
    nodes = torch.tensor([model.node_ids.index(str(node)) for node in range(20)])
    inputs = {"x": torch.ones(20, 1), "edge_index": edge_index, "nodes": nodes, "pairs": edge_index}
    expected = torch.tensor(result.predict(pairs=ends)["score"].to_numpy())
    assert_close(model(**inputs, edge_time=torch.tensor(days)), expected, tolerance=1e-5)
    with pytest.raises(ValueError, match="edge_time="):
        model(**inputs)
    with pytest.raises(ValueError, match=r"edge_time must have shape \[100\]"):
        model(**inputs, edge_time=torch.ones(3))
    with pytest.raises(ValueError, match="a finite number"):
        model(**inputs, edge_time=torch.full([100], torch.nan))


def test_edges_alone_and_the_report(trainer_device, tmp_path):
    nodes, edges = make_frames()
    result = fit(edges, **LINKS | {"report": True, "device": trainer_device, "epochs": 1})
    assert result.level == "links" and {"test_roc_auc", "test_mrr"} <= set(result.metrics)
    assert set(result.baselines) == {"common_neighbours", "adamic_adar", "popularity"}
    assert "<iframe sandbox" in result._repr_html_() and "Adamic" in result.report
    from_file = fit(
        write_frames(nodes, edges, tmp_path) / "edges.csv", **LINKS, device=trainer_device, epochs=1
    )
    assert history(result) == history(from_file)
    pd.testing.assert_frame_equal(result.predict(top=2), from_file.predict(top=2))


def test_pyg_data_and_networkx():
    networkx = pytest.importorskip("networkx")
    _, _, (x, edge_index, _) = tensors()
    edges = pd.DataFrame(edge_index.T.numpy())
    expected = fit(pd.DataFrame(x.float().numpy()), edges, **LINKS).predict(pairs=edges)
    for data in Data(x.float(), edge_index), [Data(x.float(), edge_index, y=torch.ones(3))]:
        pd.testing.assert_frame_equal(fit(data, **LINKS).predict(pairs=edge_index), expected)
    bare = fit(Data(edge_index=edge_index, num_nodes=NODES), **LINKS)
    assert bare.model.node_ids == list(map(str, range(NODES)))

    women = networkx.davis_southern_women_graph()
    shuffled = networkx.Graph()
    shuffled.add_nodes_from(sorted(women.nodes(data=True)))
    shuffled.add_edges_from(women.edges)
    top = fit(shuffled, **LINKS).predict(top=1)
    assert set(top["node"]) == set(women.graph["top"])


def test_users_and_items_keep_their_own_ids():
    for table in ratings(), ratings().iloc[:, :2]:
        result = fit(table, **LINKS)
        top, vectors = result.predict(top=2), result.embeddings()
        assert result.two_sided and vectors.index.names == ["side", "id"]
        assert sorted(vectors.loc["source"].index) == sorted(set(table["userId"]))
        for_users = top.rename(columns={"node": "userId", "neighbour": "movieId"})
        assert len(for_users) == 2 * 12 and for_users.merge(table).empty
        scores = result.predict(pairs=for_users[["movieId", "userId"]])
        assert scores["target"].tolist() == for_users["movieId"].tolist()
        assert scores["score"].tolist() == pytest.approx(for_users["score"].tolist(), abs=1e-4)


def test_lists_for_either_side():
    result = fit(ratings(), **LINKS)
    top = result.predict(top=1, top_for=[3, ("target", 3), 20, ("source", 4)])
    sided = [("source", 3), ("target", 3), ("target", 20), ("source", 4)]
    assert list(zip(top["side"], top["node"], strict=True)) == sided
    np.testing.assert_allclose(result.predict(pairs=top)["score"], top["score"], atol=1e-4)
    for form in top, pd.MultiIndex.from_tuples(sided):
        pd.testing.assert_frame_equal(result.predict(top=1, top_for=form), top)
    movies = result.predict(top=1, top_for=pd.Series([3, 20], name="movieId"))
    pd.testing.assert_frame_equal(movies, top[1:3].reset_index(drop=True))


@pytest.mark.parametrize("shared_ids", [True, False])
def test_the_module_finds_the_sides_of_edges_that_run_both_ways(shared_ids):
    table = ratings().iloc[:, :2].drop_duplicates() + np.array([0, 0 if shared_ids else 100])
    result = fit(table, **LINKS)
    model, place = result.model, {name: at for at, name in enumerate(result.model.node_ids)}
    prefixes = ["user:", "movie:"] if shared_ids else ["", ""]
    edge_index = torch.tensor(
        [[place[f"{p}{n}"] for n in table[end]] for p, end in zip(prefixes, table, strict=True)]
    )
    x, both = torch.ones(len(place), 1), torch.cat([edge_index, edge_index.flip(0)], dim=1)
    expected = torch.tensor(result.predict(pairs=table[:3])["score"].to_numpy())
    assert_close(model(x, both, pairs=edge_index[:, :3]), expected, tolerance=1e-5)
    if shared_ids:  # The ids settle the sides, whatever the pairs' order.
        assert_close(model(x, both, pairs=edge_index[:, :3].flip(0)), expected, tolerance=1e-5)
        with pytest.raises(ValueError, match="two nodes of one side"):
            model(x, edge_index, pairs=edge_index, nodes=torch.randperm(len(x)))
    else:
        with pytest.raises(ValueError, match="list each edge once"):
            model(x, both, pairs=both)


def test_vectors_are_scored_in_the_graph_that_they_came_from():
    nodes, edges, (x, edge_index, weights) = tensors()
    model, pairs = fit(nodes, edges, **LINKS).model, torch.randint(NODES, (2, 50))
    expected, vectors = model(x, edge_index, weights, pairs=pairs), model(x, edge_index, weights)
    assert torch.equal(model.decoder(vectors.detach(), pairs), expected)
    assert not torch.equal(model(x, edge_index[:, :9], weights[:9], pairs=pairs), expected)
    assert torch.equal(model.decoder(vectors, pairs), expected)
    assert model.decoder(vectors, pairs[:, :0]).shape == (0,)
    assert model(x, edge_index[:, :0], weights[:0], pairs=pairs).isfinite().all()

    copied = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="its own call"):
        copied.decoder(vectors.detach(), pairs)
    assert torch.equal(copied.decoder(copied(x, edge_index, weights), pairs), expected)
    with pytest.raises(ValueError, match="takes no edge_time"):
        model(x, edge_index, weights, edge_time=weights)


def test_each_side_keeps_its_dtype():
    table = ratings().astype({"movieId": str})
    table["movieId"] = "0" + table["movieId"]
    scores = fit(table.iloc[:, ::-1], **LINKS).predict(pairs=table)
    assert scores["source"].equals(table["userId"]) and scores["target"].equals(table["movieId"])


def test_a_node_keeps_its_vector_whatever_its_id_and_its_row():
    edges = "#" + make_frames()[1]
    result, pairs = fit(edges, **LINKS), [("#n3", "#n1"), ("#n0", "#n59")]
    again = result.predict(edges[::-1], pairs=pairs, verbose=False)
    pd.testing.assert_frame_equal(again, result.predict(pairs=pairs), atol=1e-5)
    with pytest.raises(ValueError, match="two ids have the same text"):
        fit(pd.DataFrame([(1, "1"), (2, 3)]), **LINKS)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"directed": True, "attention": "gatv2"},
        {"node_vectors": False, "attention": "dot"},
        {"decoder": "dot"},
    ],
)
def test_the_module_gives_the_trainers_results(real_device, options):
    nodes, edges, inputs = tensors()
    result = fit(nodes, edges, **LINKS | options)
    model, inputs = result.model.to(real_device), [each.to(real_device) for each in inputs]
    assert model.level == "links" and len(model.node_ids) == NODES * options.get("node_vectors", 1)
    pairs = torch.randint(NODES, (2, 50))
    scores = result.predict(pairs=nodes["id"].to_numpy()[pairs.T], all_edges=False)["score"]
    logits = model(*inputs, pairs=pairs.to(real_device))
    assert_close(logits.cpu(), torch.tensor(scores.to_numpy()), tolerance=1e-5)
    vectors = model(*inputs)
    assert_close(
        vectors.cpu(), torch.tensor(result.embeddings(all_edges=False).to_numpy()), tolerance=1e-5
    )
    assert torch.equal(model.decoder(vectors, pairs.to(real_device)), logits)


def test_the_module_trains_on_and_saves_for_the_command_line(cli, tmp_path):
    nodes, edges, inputs = tensors()
    model = fit(nodes, edges, **LINKS).model
    pairs = torch.cat([inputs[1], torch.randint(NODES, inputs[1].shape)], dim=1)
    linked = (torch.arange(pairs.size(1)) < inputs[1].size(1)).float()
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(
            torch.binary_cross_entropy_with_logits(model(*inputs, pairs=pairs), linked).mean()
        )
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.8 * losses[0] and model.encoder.weight.grad[:, -NODES:].norm() > 0
    model.save(file := tmp_path / "tuned.safetensors")

    # The command line meets one node that the model does not know.
    write_frames(nodes.replace("n7", "new"), edges.replace("n7", "new"), tmp_path)
    command = [cli, "predict", tmp_path, "--model", file, "--embeddings", tmp_path / "vectors.npy"]
    subprocess.run([*command, "--no-all-edges"], check=True, capture_output=True)
    places = torch.arange(NODES).index_fill(0, torch.tensor(7), -1)
    expected = cugat.load_model(file)(*inputs, nodes=places)
    assert_close(torch.from_numpy(np.load(tmp_path / "vectors.npy")), expected, tolerance=1e-5)


def test_wrong_questions(plain):
    with pytest.raises(TypeError, match="either pairs=, to score those, or top=K"):
        plain.predict()
    with pytest.raises(RuntimeError, match=r"^pairs: .*'nobody' is not a node"):
        plain.predict(pairs=[("n1", "nobody")])
    with pytest.raises(ValueError, match="a source and a target"):
        plain.predict(pairs=("n1", "n2"))
    with pytest.raises(ValueError, match=r"must be \[2, pairs\] or \[pairs, 2\], not \[3, 3\]"):
        plain.predict(pairs=torch.zeros(3, 3))
    model, edge_index = plain.model, torch.zeros(2, 0).long()
    x = torch.zeros(5, len(model.feature_names))
    with pytest.raises(ValueError, match="60 node_ids, and x has 5 rows"):
        model(x, edge_index)
    with pytest.raises(ValueError, match=r"from -1 \(unknown\) to 59"):
        model(x, edge_index, nodes=torch.full([5], 60))
    with pytest.raises(IndexError):
        model(x, edge_index, nodes=torch.arange(5), pairs=torch.tensor([[0], [-1]]))


@pytest.mark.parametrize("options", [{}, LINKS], ids=["nodes", "links"])
def test_sampled_steps(options):
    result = fit(*make_frames(), fanout=[3, -1], batch_size=16, **options)
    assert (result.recipe["fanout"], result.recipe["batch_size"]) == ([3, -1], 16)
    assert history(result) != history(fit(*make_frames(), depth=2, **options))
    assert len(result.embeddings()) == NODES
