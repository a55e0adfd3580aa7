"""Applies a model file with the native code, and gives its outputs as DataFrames by id."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import safe_open

from cugat import _command
from cugat._display import Display
from cugat._names import Names
from cugat._options import to_flags
from cugat._sources import prepare
from cugat._tables import GraphFiles


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="cugat-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def read_for(
    model: Path, nodes: Any, edges: Any, options: dict[str, Any], folder: Path
) -> GraphFiles:
    """Prepares new data, to be read as the model's training data was."""
    with safe_open(model, framework="numpy") as file:
        encoding = json.loads((file.metadata() or {}).get("cugat_encoding", "{}"))
    return prepare(nodes, edges, options, encoding, folder)


def _run(model: Path, data: GraphFiles, display: Display, *flags: str) -> _command.Reply:
    options = to_flags("predict", data.options)
    arguments = ["predict", f"--model={model}", *flags, *options, *data.arguments]
    with contextlib.closing(display):
        reply = _command.run(arguments, display)
    if failure := reply.failure(display.reword):
        raise failure
    return reply


def predictions(model: Path, data: GraphFiles, classes: Names, display: Display) -> pd.DataFrame:
    """The columns of `cugat predict --output`."""
    reply = _run(model, data, display)
    ids = data.ids.restore(reply.texts("ids"))
    if ids.nlevels == 1 and ids.name is None:
        ids = ids.rename("id")
    names, task = reply.texts("class_names"), reply.text("task")
    logits = np.frombuffer(reply.parts["logits"][0], np.float32).reshape(len(ids), len(names))
    if task == "regression":
        values = np.frombuffer(reply.parts["values"][0], np.float64).reshape(logits.shape)
        return pd.DataFrame(values, ids, ["predicted_" + name for name in names], copy=True)

    scores = torch.tensor(logits, dtype=torch.float64, device="cpu")
    chances = scores.softmax(1) if task == "classes" else scores.sigmoid()
    frame = pd.DataFrame(chances.numpy(), ids, ["p_" + name for name in names])
    if task == "classes":
        frame.insert(0, "class", classes.restore(names).take(logits.argmax(1)))
    else:
        chosen = [[names[at] for at in np.flatnonzero(row > 0)] for row in logits]
        frame.insert(0, "labels", pd.Series(chosen, dtype=object).to_numpy())
    return frame


def attention(model: Path, data: GraphFiles, display: Display) -> pd.DataFrame:
    """The rows of `cugat predict --attention`, in its order."""
    reply = _run(model, data, display, "--attention=-")
    ids = data.ids.restore(reply.texts("ids")).to_flat_index()
    sources = np.frombuffer(reply.parts["sources"][0], np.int32)
    row_offsets = np.frombuffer(reply.parts["row_offsets"][0], np.int32)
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
