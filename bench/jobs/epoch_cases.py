"""An epoch of the general recipe in cugat, and of the same model in its peers."""

import functools
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import generated
import torch
from common import inputs, meters
from common.inputs import BenchError
from peers import interpreter
from safetensors import safe_open
from safetensors.torch import load_file

from jobs.cases import Contenders, Settings

FANOUT = "10,10,5"
SAMPLED_SEEDS = 8192
SAMPLED_TESTS = 16  # Few, since a peer is checked on their whole neighbourhoods.
# One command trains for about this long, so that its first, cold epoch hardly counts.
COMMAND_SECONDS = 1.0
MAX_EPOCHS = 100


def _train(source: str, flags: tuple[str, ...], settings: Settings, *more: object) -> Any:
    # The peers' model does not read how often an edge repeats.
    general = (
        "--preset",
        "general",
        "--no-edge-repeats",
        "--no-baselines",
        "--patience",
        MAX_EPOCHS,
    )
    return inputs.run_json("cugat", "train", source, *general, *flags, *settings.flags(), *more)


def epoch_seconds(train: Callable[[int], Any], settings: Settings) -> dict[str, Any]:
    """`train` gives cugat's JSON for so many epochs."""

    def seconds(epochs: int) -> float:
        return float(train(epochs)["runs"][0]["seconds_per_epoch"])

    epochs = min(int(COMMAND_SECONDS / seconds(1)) + 1, MAX_EPOCHS)
    return meters.summary([seconds(epochs) for _ in range(settings.repeats)])


def problem(source: str, flags: tuple[str, ...], settings: Settings) -> dict[str, Any]:
    """cugat's model after an epoch, and the data as that model reads it."""
    from cugat._model import _preprocessing

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.safetensors")
        result = _train(source, flags, settings, "--epochs", 1, "--no-calibrate", "--save", file)
        tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
        with safe_open(file, "pt") as opened:
            description = {"feature_offsets": []} | json.loads(opened.metadata()["cugat_model"])
    recipe = result["recipe"]
    if recipe["input_dropout"] or recipe["weight_decay"] or result["edge_feature_names"]:
        raise BenchError("the peers' model has no input dropout, weight decay or edge features")
    data = inputs.load(source, "cpu")
    edges = data.edges[:, data.edges[0] != data.edges[1]]
    degrees = _preprocessing.degrees_of(edges, data.nodes).double().log1p()
    features = _preprocessing.scale_features(description, data.features)
    arrays = {"edges": edges, "inputs": torch.cat([features, degrees[:, None]], dim=1).float()}
    parts = ("labels", "graph_ids", "train", "validation", "test")
    model = {"description": description, "tensors": tensors, "recipe": recipe}
    return {
        "data": arrays | {part: getattr(data, part) for part in parts},
        "model": model | {"test_loss": result["runs"][0]["test_loss"]},
    }


def _contenders(
    source: str, flags: tuple[str, ...], settings: Settings, pythons: dict[str, str]
) -> Contenders:
    shared = functools.cache(lambda: problem(source, flags, settings))

    def peer(name: str) -> dict[str, Any]:
        run = {"peer": name, "device": settings.device, "repeats": settings.repeats}
        figures, versions = interpreter.call(
            pythons[name], "peers.peer_epochs", "measure", **shared(), **run
        )
        return {**figures, "versions": versions}

    train = functools.partial(_train, source, flags, settings, "--epochs")
    names = [name for name in pythons if settings.device == "cpu" or name == "pyg"]
    return {
        "cugat": functools.partial(epoch_seconds, train, settings),
        **{name: functools.partial(peer, name) for name in names},
    }


def full(name: str, settings: Settings) -> Contenders:
    pythons = {"pyg": sys.executable, "dgl": settings.dgl_python}
    return _contenders(inputs.locate(name), (), settings, pythons)


def graphs(name: str, settings: Settings) -> Contenders:
    return _contenders(inputs.locate(name), (), settings, {"pyg": sys.executable})


def sampled(size: str, settings: Settings) -> Contenders:
    nodes = int(size)
    seeds = min(SAMPLED_SEEDS, nodes // 2)
    shape = generated.Shape(nodes, 10 * nodes, seeds, seeds // 8, SAMPLED_TESTS)
    pythons = {"pyg": settings.pyg_python}
    pythons |= dict.fromkeys(("dgl", "dgl graphbolt"), settings.dgl_python)
    source = str(generated.folder_of(shape, settings.scratch))
    return _contenders(source, ("--fanout", FANOUT), settings, pythons)
