"""Runs cugat's binaries, and takes graphs and data sets from them so that peers get the same."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch_geometric
from torch import Tensor

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUGAT_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ.get("CUGAT_DATA", ROOT.parent / "shared/data")).resolve()
PLANETOID_PARTS = ("x", "y", "tx", "ty", "allx", "ally", "graph", "test.index")
GENERATED = re.compile(r"powerlaw:|\w+-shape(-communities|-band)?(-shuffled)?$")


class BenchError(Exception):
    """Something that one line explains."""


class MissingDataError(BenchError):
    pass


class SkipError(BenchError):
    pass


def count(text: str) -> int:
    """An argument that must be positive."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run(
    program: str,
    *arguments: object,
    launcher: Sequence[object] = (),
    environment: Mapping[str, str] = os.environ,
) -> str:
    if not (BUILD / program).is_file():
        raise BenchError(f"{BUILD / program} is missing: run scripts/test, or set CUGAT_BUILD")
    done = subprocess.run(
        list(map(str, (*launcher, BUILD / program, *arguments))),
        capture_output=True,
        text=True,
        env={**environment, "CUGAT_DATA": str(DATA)},
    )
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"{program} ended with status {done.returncode}")
    return done.stdout


def run_json(program: str, *arguments: object) -> Any:
    return json.loads(run(program, *arguments, "--json"))


def new_record(device: str) -> dict[str, Any]:
    """The commit, date and hardware as cugat-bench gives them, with no cases yet."""
    tiny = ("powerlaw:1:1:1", "--verify", "--filter", "^layer/.*/8x8/fp32/fused/forward$")
    facts = run_json("cugat-bench", *tiny, "--device", device, "--threads", torch.get_num_threads())
    versions = {"torch": torch.__version__, "pyg": torch_geometric.__version__}
    return {**facts, "versions": versions, "cases": []}


def locate(name: str) -> str:
    """The DATA argument for a name, which may be relative to $CUGAT_DATA. Nothing is downloaded."""
    if name in ("cora", "citeseer", "pubmed"):
        if not all((DATA / f"planetoid/ind.{name}.{part}").exists() for part in PLANETOID_PARTS):
            raise MissingDataError(f"{name} is not in {DATA / 'planetoid'}")
        return name
    if name == "synthetic" or GENERATED.match(name):
        return name
    for path in (Path(name), DATA / name):
        if path.exists():
            return str(path)
    raise MissingDataError(f"{name} is neither here nor in {DATA}")


@dataclass
class Data:
    nodes: int
    edges: Tensor  # [2, edges], sorted by target. A data set's have their self loops.
    features: Tensor
    labels: Tensor
    train: Tensor  # These three are the numbers of nodes, or of graphs if those are labelled.
    validation: Tensor
    test: Tensor
    targets: Tensor  # [nodes, outputs], unless the labels are classes.
    graph_ids: Tensor  # Each node's, or empty for one graph.


def load(source: str, device: str, normalize: str = "none") -> Data:
    with tempfile.TemporaryDirectory() as folder:
        run("cugat-bench", source, "--export", folder)
        arrays = {
            path.stem: torch.from_numpy(np.fromfile(path, dtype=path.suffix[1:])).to(device)
            for path in Path(folder).iterdir()
        }
    nodes = len(arrays["row_offsets"]) - 1
    targets = torch.repeat_interleave(arrays["row_offsets"].diff().long())
    nothing = torch.empty(nodes, 0, device=device)
    features = arrays["features"].view(nodes, -1) if "features" in arrays else nothing
    if normalize == "rows":
        sums = features.sum(1, keepdim=True)
        features = features / sums.where(sums != 0, 1)
    elif normalize == "standard":
        deviations, means = torch.std_mean(features, 0, correction=0)
        features = (features - means) / deviations.where(deviations > 0, 1)
    split = arrays.get("split", nothing.flatten())
    train, validation, test = ((split == part).nonzero().flatten() for part in (1, 2, 3))
    numbers = arrays.get("targets", nothing)
    items = len(split) or nodes
    return Data(
        nodes,
        torch.stack([arrays["sources"].long(), targets]),
        features,
        arrays.get("labels", nothing.flatten()).long(),
        train,
        validation,
        test,
        numbers.view(items, numbers.numel() // items),
        arrays.get("graph_ids", nothing.flatten()).long(),
    )
