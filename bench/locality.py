#!/usr/bin/env python3
"""What the numbers of a graph's nodes cost: timed, or in a model of a GPU's cache.

See bench/results/kernels.md.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import inputs, meters, outcomes, records
from common.records import Record
from generated import Integers

COMMUNITY, INSIDE, DEGREE = 400, 0.95, 20
FEATURES, CLASSES = 32, 8
HEADS, WIDTH = 8, 8
CLUSTERED = "shuffled, planned by clusters"
MODELLED = (
    *("products-shape-communities", "products-shape-communities-shuffled"),
    *("products-shape-band", "products-shape-band-shuffled"),
    *("products-shape", "../tasks/links/gowalla.csv.gz"),
)


def numberings(nodes: int) -> dict[str, Integers]:
    return {"ordered": np.arange(nodes), "shuffled": np.random.default_rng(1).permutation(nodes)}


def community_edges(nodes: int) -> Integers:
    """[2, edges], in the ordered numbers."""
    random, count = np.random.default_rng(0), nodes * DEGREE
    sources, anywhere = random.integers(nodes, size=(2, count))
    near = sources - sources % COMMUNITY + random.integers(COMMUNITY, size=count)
    return np.stack([sources, np.where(random.random(count) < INSIDE, near % nodes, anywhere)])


def write(folder: Path, numbers: Integers) -> Path:
    """The same labelled graph under any numbers of its nodes."""
    nodes, random = len(numbers), np.random.default_rng(2)
    arrays = {
        "features": random.standard_normal((nodes, FEATURES), np.float32),
        "labels": (np.arange(nodes) // COMMUNITY % CLASSES).astype(np.int32),
        "split": random.choice(np.arange(1, 4, dtype=np.uint8), nodes, p=[0.6, 0.2, 0.2]),
    }
    folder.mkdir()
    np.save(folder / "edge_index.npy", numbers[community_edges(nodes)].astype(np.int32))
    for name, rows in arrays.items():
        np.save(folder / f"{name}.npy", rows[np.argsort(numbers)])
    return folder


def time_epochs(options: argparse.Namespace, scratch: Path) -> list[Record]:
    folders = [write(scratch / name, each) for name, each in numberings(options.nodes).items()]
    flags = ("--device", options.device, "--threads", torch.get_num_threads())
    rows = []
    for run in json.loads(inputs.run("cugat-bench", *folders, "--numbering", *flags)):
        contender = run["name"] + (", renumbered" if run["renumbered"] else "")
        once = {"set_up_seconds": run["set_up_seconds"]} if run["renumbered"] else {}
        rows.append(
            {"name": "epoch", "contender": contender} | meters.summary(run["samples"]) | once
        )
    return rows


def time_layer(options: argparse.Namespace) -> list[Record]:
    """GATConv, forward and backward. Each graph is held to one plan, and they take turns."""
    import cugat.nn
    from cugat._ops import _plans
    from cugat._ops._indices import Extent

    nodes, device = options.nodes, options.device
    layer = cugat.nn.GATConv(HEADS * WIDTH, WIDTH, HEADS).to(device)
    x = torch.randn(nodes, HEADS * WIDTH, device=device)
    listed, extent = community_edges(nodes), Extent(nodes, nodes, nodes)
    graphs = {
        name: torch.from_numpy(each[listed]).to(device) for name, each in numberings(nodes).items()
    }
    graphs[CLUSTERED] = graphs["shuffled"].clone()
    for edges in graphs.values():
        frozen = _plans.cached(edges, extent, edges)
        planned = _plans._plans[frozen.untyped_storage()]
        planned.passes = None

    def replan() -> None:  # Of the last graph.
        planned.plan = planned.plan.by_clusters(frozen, extent)

    def step(edges: torch.Tensor) -> float:
        return meters.time_once(lambda: layer(x, edges).sum().backward(), device)

    once = {CLUSTERED: {"set_up_seconds": meters.time_once(replan, device)}}
    _, *turns = ([step(edges) for edges in graphs.values()] for _ in range(options.repeats + 1))
    return [
        {"name": "GATConv", "contender": name} | meters.summary(list(times)) | once.get(name, {})
        for name, times in zip(graphs, zip(*turns, strict=True), strict=True)
    ]


def model_cache(sources: list[str]) -> Record:
    found = json.loads(
        inputs.run("cugat-bench-emulated", *map(inputs.locate, sources), "--cache-model")
    )
    facts = inputs.new_record("cpu")
    return {"commit": facts["commit"], "date": facts["date"]} | dict(found)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cache-model", nargs="*", metavar="DATA", help="time nothing, and model these graphs")
    add("--nodes", type=inputs.count, default=400_000)
    add("--repeats", type=inputs.count, default=5, help="samples of the layer's time")
    add("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    add("--output", type=Path, help="write the record here, and leave the docs as they are")
    return parser.parse_args()


def main() -> int:
    options = parse()
    sys.path.insert(0, str(inputs.BUILD / "python"))
    if options.cache_model is not None:
        record = model_cache(options.cache_model or list(MODELLED))
        path = options.output or records.RESULTS / "cache-model.json"
    else:
        record = inputs.new_record(options.device) | {"nodes": options.nodes}
        with tempfile.TemporaryDirectory() as folder:
            record["cases"] = time_epochs(options, Path(folder)) + time_layer(options)
        path = options.output or records.default_path("numbering", record)
    records.write(path, record)
    return outcomes.finish(record, path, publish=options.output is None)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (inputs.BenchError, OSError) as failure:
        sys.exit(f"locality.py: {failure}")
