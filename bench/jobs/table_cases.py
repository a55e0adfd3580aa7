"""Related tables: an epoch in cugat and in PyG, and a large database's memory and loading."""

import functools
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from common import databases, inputs, meters
from common.inputs import BenchError
from peers import interpreter
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from jobs import epoch_cases
from jobs.cases import Contenders, Settings
from jobs.command_cases import one_epoch, watched


def _data(source: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The database as cugat reads it, with the features as the model scales them."""
    from cugat._model import _preprocessing

    with tempfile.TemporaryDirectory() as folder:
        inputs.run("cugat-bench", source, "--export", folder)
        facts = json.loads(Path(folder, "database.json").read_text("utf-8"))
        arrays: dict[str, Tensor] = {
            path.stem: torch.from_numpy(np.fromfile(path, dtype=path.suffix[1:]))
            for path in Path(folder).iterdir()
            if path.suffix != ".json"
        }
    tables = []
    for number, (table, reading) in enumerate(zip(facts["tables"], schema["tables"], strict=True)):
        scaling = reading | {"normalization": "ranks", "feature_offsets": []}
        x = arrays.pop(f"features-{number}").view(table["rows"], table["columns"])
        known = pd.Index(scaling["node_ids"])
        places = torch.tensor(known.get_indexer(table["ids"] if len(known) else pd.Index([])))
        tables.append(
            {
                "x": _preprocessing.scale_features(scaling, x).float() if x.numel() else x,
                "times": arrays[f"times-{number}"],
                "places": places.where(places >= 0, len(known)),
            }
        )
    relations = [
        {end: arrays[f"{end}-{number}"].long() for end in ("from", "to")}
        for number in range(len(schema["relations"]))
    ]
    return (
        {"tables": tables, "relations": relations, "age_unit": facts["age_unit"]}
        | {key: arrays[key].long() for key in ("item_rows", "labels")}
        | {"item_times": arrays["item_times"]}
        | {
            part: (arrays["split"] == number).nonzero().flatten()
            for number, part in enumerate(("train", "validation", "test"), 1)
        }
    )


def _train(source: str, settings: Settings, epochs: int, *more: object) -> Any:
    limits = ("--epochs", epochs, "--patience", epochs, "--no-baselines")
    return inputs.run_json("cugat", "train", source, *limits, *settings.flags(), *more)


def problem(source: str, settings: Settings) -> dict[str, Any]:
    """cugat's model after an epoch, and the data as that model reads it."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.safetensors")
        result = _train(source, settings, 1, "--no-calibrate", "--save", file)
        tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
        with safe_open(file, "pt") as opened:
            schema = json.loads(opened.metadata()["cugat_model"])["schema"]
    if result["recipe"]["attention"] != "learned":
        raise BenchError("the peer's model has only --attention learned")
    model = {"schema": schema, "tensors": tensors, "recipe": result["recipe"]}
    return {
        "data": _data(source, schema),
        "model": model | {"test_loss": result["runs"][0]["test_loss"]},
    }


def _contenders(source: str, settings: Settings, python: str) -> Contenders:
    shared = functools.cache(lambda: problem(source, settings))

    def peer(compiled: bool) -> dict[str, Any]:
        run = {"compiled": compiled, "device": settings.device, "repeats": settings.repeats}
        figures, versions = interpreter.call(
            python, "peers.table_epochs", "measure", **shared(), **run
        )
        return {**figures, "versions": versions}

    train = functools.partial(_train, source, settings)
    return {"cugat": functools.partial(epoch_cases.epoch_seconds, train, settings)} | {
        name: functools.partial(peer, compiled) for name, compiled in settings.pyg_peers().items()
    }


def tables(name: str, settings: Settings) -> Contenders:
    source = inputs.locate(f"{databases.RELATIONAL}/dblp" if name == "dblp" else name)
    return _contenders(source, settings, sys.executable)


def dated(name: str, settings: Settings) -> Contenders:
    source = databases.formula_1("dnf", settings.scratch / "f1") if name == "f1" else name
    return _contenders(inputs.locate(str(source)), settings, settings.pyg_python)


def shop(size: str, settings: Settings) -> Contenders:
    def load(rows: int) -> dict[str, Any]:
        source = databases.shop(rows, settings.scratch)
        runs = [watched("info", source)[1] for _ in range(settings.repeats)]
        return runs[0] | meters.summary([run["seconds"] for run in runs])

    def train() -> dict[str, Any]:
        source = databases.shop(int(size), settings.scratch)
        return one_epoch(source, "--no-baselines", *settings.flags())

    return {
        "load a tenth": functools.partial(load, int(size) // 10),
        "load": functools.partial(load, int(size)),
        "train": train,
    }
