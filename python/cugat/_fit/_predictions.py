"""Applies a model file with the native code, and gives its outputs as DataFrames by id."""

import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import safe_open

from cugat._fit import _command, _database_predictions, _link_predictions, _molecules, _questions
from cugat._fit._display import Display, warn_caller
from cugat._fit._names import Names
from cugat._fit._options import spell
from cugat._fit._tables import GraphData


def encoding_of(model: Path) -> dict[str, Any]:
    """How the model's training data was read, and so how new data is to be."""
    with safe_open(model, framework="numpy") as file:
        metadata = file.metadata() or {}
    readout = json.loads(metadata.get("cugat_model", "{}")).get("readout", {})
    encoding = dict(json.loads(metadata.get("cugat_encoding", "{}")))
    return encoding | {"level": readout.get("level", "nodes")}


def run(model: Path, data: GraphData, verbose: bool, **wanted: bool) -> _command.Reply:
    options, tables = dict(data.options), dict(data.tables)
    for name, table_of in ("pairs", _questions.pairs_table), ("top_for", _questions.nodes_table):
        if options.get(name) is not None:
            options[name] = table_of(options[name], data)
            if not isinstance(options[name], Path):
                tables[name] = options.pop(name)
    spelled = [("model", str(model)), ("json", "true"), *spell("predict", options)]
    display = Display(model.parent, verbose)

    def show(event: _command.Event) -> None:
        if event.kind == "progress" or event.topic == "note":
            display(event)

    with contextlib.closing(display):
        spelled += data.own_options
        reply = _command.run(
            data.source, spelled, tables, show, data.related, data.schema, predicts=True, **wanted
        )
    if failure := reply.failure(display.reword):
        raise failure
    for warning in reply.json["warnings"]:
        warn_caller(warning)
    return reply


def _side_prefixes(reply: _command.Reply) -> list[str]:
    """What the reader put before the ids of sources and of targets, if the two sides share some."""
    return list(json.loads(reply.text("encoding") or "{}").get("side_prefixes", []))


def _own_ids(reply: _command.Reply, data: GraphData) -> "pd.Index[Any]":
    """The caller's id of each node."""
    if reply.parts["molecule_graphs"]:
        return _molecules.atom_ids(reply, data)
    texts = reply.texts("ids")
    if prefixes := _side_prefixes(reply):
        targets = reply.sides == "target"
        texts = [t.removeprefix(prefixes[int(at)]) for t, at in zip(texts, targets, strict=True)]
    if "tables" in (data.encoding or {}):
        return _database_predictions.link_ends(texts, reply, data)
    ids = data.ids.restore(texts)
    return ids.rename("id") if ids.nlevels == 1 and ids.name is None else ids


def _node_ids(reply: _command.Reply, data: GraphData) -> "pd.Index[Any]":
    """The same, with the side where two nodes could otherwise have one id."""
    ids = _own_ids(reply, data)
    if not _side_prefixes(reply):
        return ids
    levels: Any = [reply.sides, ids.to_flat_index()]
    return pd.MultiIndex.from_arrays(levels, names=["side", "id"])


def _row_ids(reply: _command.Reply, data: GraphData) -> "pd.Index[Any]":
    """The ids of the graphs, the nodes or a table's rows, whichever the model predicts for."""
    if reply.parts["item_columns"]:
        return _database_predictions.item_ids(reply, data)
    if reply.json["level"] != "graphs":
        return _node_ids(reply, data)
    return data.graphs.restore(reply.texts("item_ids")).rename("graph")


def predictions(model: Path, data: GraphData, classes: Names, verbose: bool) -> pd.DataFrame:
    """The columns of `cugat predict --output`."""
    pairs, top = (data.options.get(name) is not None for name in ("pairs", "top"))
    if data.level == "links" and pairs == top:
        raise TypeError("a model of links needs either pairs=, to score those, or top=K")
    reply = run(model, data, verbose)
    if pairs or top:
        to_frame = _link_predictions.pair_scores if pairs else _link_predictions.top_neighbours
        frame = to_frame(reply, _own_ids(reply, data))
        judged = {n: v for n, v in reply.json.items() if n.startswith(("val_", "test_"))}
        if any(figure is not None for figure in judged.values()):
            frame.attrs["metrics"] = judged
        return frame

    ids, names, task = _row_ids(reply, data), reply.texts("class_names"), reply.json["task"]
    logits = reply.array("logits", np.float32).reshape(len(ids), len(names))
    calibration = reply.json.get("calibration", {})
    if task == "regression":
        values = reply.array("values", np.float64).reshape(logits.shape)
        frame = pd.DataFrame(values, ids, ["predicted_" + name for name in names], copy=True)
        for at, half_width in enumerate(calibration.get("half_widths", [])):
            frame["lower_" + names[at]] = values[:, at] - half_width
            frame["upper_" + names[at]] = values[:, at] + half_width
        return _molecules.by_row(frame, reply, data)

    scores = torch.tensor(logits, dtype=torch.float64, device="cpu")
    chances = scores.softmax(1) if task == "classes" else scores.sigmoid()
    frame = pd.DataFrame(chances.numpy(), ids, ["p_" + name for name in names])
    margins = logits - np.array(calibration.get("thresholds") or 0, np.float32)
    if task == "classes":
        frame.insert(0, "class", classes.restore(names).take(margins.argmax(1)))
    else:
        chosen = [[names[at] for at in np.flatnonzero(row > 0)] for row in margins]
        frame.insert(0, "labels", pd.Series(chosen, dtype=object).to_numpy())
    return _molecules.by_row(frame, reply, data)


def attention(model: Path, data: GraphData, verbose: bool) -> pd.DataFrame:
    """The rows of `cugat predict --attention`, in its order."""
    reply = run(model, data, verbose, attention=True)
    if reply.parts["item_columns"]:
        return _database_predictions.attention(reply, data)
    ids = _node_ids(reply, data).to_flat_index()
    sources = reply.array("sources", np.int32)
    row_offsets = reply.array("row_offsets", np.int32)
    targets = np.repeat(np.arange(len(ids), dtype=np.int32), np.diff(row_offsets))
    layers = [np.frombuffer(weights, np.float32) for weights in reply.parts["weights"]]
    heads = [len(weights) // max(len(sources), 1) for weights in layers]
    layer_and_head = [(layer, head) for layer, count in enumerate(heads) for head in range(count)]
    places = np.tile(np.array(layer_and_head, np.int32).reshape(-1, 2), (len(sources), 1))
    by_edge = [w.reshape(len(sources), count) for w, count in zip(layers, heads, strict=True)]
    return pd.DataFrame(
        {
            "source": ids.take(sources.repeat(sum(heads))),
            "target": ids.take(targets.repeat(sum(heads))),
            "layer": places[:, 0],
            "head": places[:, 1],
            "weight": np.hstack([np.empty((len(sources), 0), np.float32), *by_edge]).ravel(),
        },
        copy=False,
    )


def embeddings(model: Path, data: GraphData, verbose: bool) -> pd.DataFrame:
    """The rows of `cugat predict --embeddings`."""
    reply = run(model, data, verbose, embeddings=True)
    ids = _row_ids(reply, data)
    vectors = reply.array("embeddings", np.float32).reshape(len(ids), -1)
    return _molecules.by_row(pd.DataFrame(vectors, ids, copy=True), reply, data)


def pooling_weights(model: Path, data: GraphData, verbose: bool) -> pd.DataFrame:
    """The rows of `cugat predict --pooling-weights`."""
    reply = run(model, data, verbose)
    if not reply.parts["pooling_weights"][0]:
        raise ValueError('only a model of graphs with pooling="attention" has pooling weights')
    ids = _own_ids(reply, data)
    return pd.DataFrame(
        {
            "graph": _row_ids(reply, data).take(reply.array("graph_ids", np.int32)),
            "node": ids.get_level_values(1)
            if data.ids_are_pairs or reply.parts["molecule_graphs"]
            else ids.to_flat_index(),
            "weight": reply.array("pooling_weights", np.float32),
        }
    )
