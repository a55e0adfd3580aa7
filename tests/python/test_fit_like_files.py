"""A DataFrame gives what its CSV file does, and the result loses nothing of the command's."""

import numpy as np
import pytest
import torch
from frames import NODES, fit, history, make_frames, pd, write_frames

import cugat

SMALL = {"depth": 1, "width": 8, "baselines": False, "report": False}
TEXTS = {
    "decimals": ["51.26", "3.5", "-0.125", "7"],
    "whole": ["3", "10", "12", "40"],
    "codes": ["01001", "10001", "00501"],
    "marks": ["red", "\\N", "NA", "Na", "blue"],
    "laps": ["1:26.572", "1:30.001", "59.5"],
    "accents": ["caf\u00e9", "cafe\u0301", "bar"],
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", ["nodes", "graphs", "links", "edges alone"])
def test_text_is_read_as_in_a_file(tmp_path, task, seed):
    random = np.random.default_rng(seed)
    nodes, edges = make_frames()
    nodes["id"], edges = nodes["id"] + "\u00e9", edges + "e\u0301"
    for table in nodes, edges:
        for name, cells in TEXTS.items():
            table[name] = random.choice(cells, len(table))
    nodes["label"] = random.choice(["big", "small", "\\N"], NODES)
    options = SMALL | {"task": None if task in ("nodes", "graphs") else "links"}
    if task == "graphs":
        graph = {name: at // 3 for at, name in enumerate(make_frames()[0]["id"])}
        nodes["graph"] = list(graph.values())
        ends = make_frames()[1]
        edges["target"] = [f"n{3 * graph[source]}e\u0301" for source in ends["source"]]
        nodes["label"] = nodes["graph"].map(lambda at: ("big", "small", "\\N")[at % 3])
        options["level"] = "graphs"
    write_frames(nodes, edges, tmp_path)
    from_file = fit(tmp_path / "edges.csv" if task == "edges alone" else tmp_path, **options)
    nodes, edges = (table.sample(frac=1, random_state=seed) for table in (nodes, edges))
    from_frames = fit(*([edges] if task == "edges alone" else [nodes, edges]), **options)
    assert from_frames.model.feature_names == from_file.model.feature_names
    assert from_frames.edge_feature_names == from_file.edge_feature_names
    assert history(from_frames)["val_loss"] == pytest.approx(
        history(from_file)["val_loss"], rel=1e-5
    )
    assert {"decimals", "whole", "codes=01001", "marks=Na", "laps"} <= set(
        from_frames.edge_feature_names
    )


def test_the_metrics_of_folds_are_their_mean():
    result = fit(*make_frames(), folds=3, **SMALL)
    scores = [run["test_loss"] for run in result.runs]
    assert len(set(scores)) == 3
    assert result.metrics["test_loss"] == pytest.approx(np.mean(scores))
    assert result.metrics["test_metric"] == pytest.approx(result.test_metric_mean)


def test_a_quiet_prediction_still_warns():
    nodes, edges = make_frames()
    result = fit(nodes, edges, node_vectors=True, **SMALL)
    more = pd.concat([nodes, nodes[:1].assign(id="new")])
    with pytest.warns(UserWarning, match="has not met 1 of the 61") as heard:
        result.predict(more, edges, verbose=False)
    assert heard[0].filename == __file__


def test_a_model_reads_gaps_and_repeats_as_the_command_does():
    nodes, edges = make_frames()
    nodes = nodes.drop(columns="colour").assign(size=nodes["size"].mask(nodes["count"] < 3))
    edges = pd.concat([edges, edges[:30], edges[:9].set_axis(["target", "source"], axis=1)])
    edges["weight"] = np.where(np.arange(len(edges)) % 4, np.arange(len(edges)) % 9, np.nan)
    rows = pd.Index(nodes["id"])
    edge_index = torch.tensor(
        np.stack([rows.get_indexer(edges[end]) for end in ("source", "target")])
    )
    x, edge_attr = (
        torch.tensor(nodes[["size", "count"]].to_numpy()),
        torch.tensor(edges["weight"].to_numpy()),
    )
    for options in {}, {"directed": True}, {"bidirectional": True}, {"preset": "cora"}:
        result = fit(nodes, edges, baselines=False, report=False, **options)
        logits = result.model(x, edge_index, None if "preset" in options else edge_attr)
        np.testing.assert_allclose(
            logits.softmax(1).detach(), result.predict().iloc[:, 1:], atol=1e-5
        )


def test_a_saved_model_has_a_checksum_that_both_readers_verify(tmp_path):
    nodes, edges = make_frames()
    model, file = fit(nodes, edges, **SMALL).model, tmp_path / "model.safetensors"
    with torch.no_grad():
        model.head.bias += 1
    model.save(file)
    assert torch.equal(cugat.load_model(file).head.bias, model.head.bias)
    assert len(fit(nodes, edges, init=file, epochs=0, baselines=False).predict()) == NODES
    file.write_bytes(file.read_bytes()[:-8] + bytes(8))
    with pytest.raises(ValueError, match="checksum"):
        cugat.load_model(file)


def test_lists_and_vectors_are_read_as_in_a_file(tmp_path):
    random = np.random.default_rng(0)
    nodes, edges = make_frames()
    items = ["a, b", "c", "d"]
    nodes["tags"] = [random.choice(items, 1 + node % 2).tolist() for node in range(NODES)]
    nodes["codes"] = [random.integers(5, size=node % 3).tolist() for node in range(NODES)]
    nodes["place"] = random.random((NODES, 3)).tolist()
    write_frames(nodes, edges, tmp_path)
    nodes["place"] = list(map(np.array, nodes["place"]))
    result = fit(nodes, edges, **SMALL)
    assert {"tags=a, b", "codes=4", "place_2"} <= set(result.model.feature_names)
    assert history(result) == history(fit(tmp_path, **SMALL))
    assert np.array_equal(result.predict(tmp_path).to_numpy(), result.predict().to_numpy())

    without = fit(nodes, edges, **SMALL, ignore_column="place_1")
    assert set(result.model.feature_names) - set(without.model.feature_names) == {"place_1"}
    assert without.predict(nodes, edges).equals(without.predict())
