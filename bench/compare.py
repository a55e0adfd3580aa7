#!/usr/bin/env python3
"""Times PyG and DGL beside cugat, on the same inputs and device. See docs/benchmarks.md."""

import argparse
import functools
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from common import inputs, meters, outcomes, records
from common.inputs import BenchError, Data, SkipError
from peers import contenders, cudnn_layers, interpreter, small_graphs
from peers.contenders import Contender
from torch import Tensor

TOLERANCE = 1e-3  # Rounding can put an edge on the other side of LeakyReLU's kink.
# Each kind of layer case: its class, and how many edges x heads x width tensors PyG holds at once.
LAYERS = {"layer": ("GATConv", 4.5), "gatv2": ("GATv2Conv", 7), "dot": ("TransformerConv", 7)}
DENSE = "powerlaw:10000:5000000:5000"
CPU_LAYERS = ["cora@8x8", "npz/tolokers.npz@8x8", f"{DENSE}@8x64", f"{DENSE}@8x64+4"]
GPU_LAYERS = [*CPU_LAYERS, "arxiv-shape@8x8", "arxiv-shape@4x64"]
GPU_LAYERS += ["reddit-shape@8x8", "products-shape@8x8"]
CHANGING = ["molecules:20@8x8", "molecules:640@8x8", "molecules:640@8x8+4", "sampled:640@8x8"]
EPOCH_PEERS = ["tuned", "stock", "cugat.nn", "tuned dense", "tuned graph", "tuned dense graph"]
LAYER_PEERS = ["tuned", "cugat.nn", "stock", "tuned graph", "cugat.nn graph", "cudnn"]
COMPILED_PEERS = ["tuned compile", "tuned compile graph"]
CHANGING_PEERS = ["tuned", "cugat.nn", "stock"]


@dataclass
class Case:
    kind: str  # epoch, attention, or one of LAYERS
    source: str
    heads: int = 8
    width: int = 8
    edge_features: int = 0

    @property
    def name(self) -> str:
        shape = "" if self.kind == "epoch" else f"/{self.heads}x{self.width}"
        features = f"+{self.edge_features}" if self.edge_features else ""
        return f"{self.kind}/{Path(self.source).stem}{shape}{features}"

    @property
    def suits_dgl(self) -> bool:
        fixed = not small_graphs.node_count(self.source)
        return self.kind in ("epoch", "layer") and fixed and not self.edge_features

    def peers(self, compiled: bool) -> list[str]:
        if self.kind == "attention":
            return [] if compiled else ["cugat", "tuned"]
        if small_graphs.node_count(
            self.source
        ):  # A CUDA graph cannot follow a changing number of edges.
            return ["tuned compile"] if compiled else CHANGING_PEERS
        if compiled:
            return COMPILED_PEERS
        return ["cugat", "cugat all-rows", *EPOCH_PEERS] if self.kind == "epoch" else LAYER_PEERS


@functools.lru_cache(maxsize=1)
def load(source: str, device: str) -> Data:
    return inputs.load(inputs.locate(source), device, normalize="rows")


def native(case: Case, name: str, options: argparse.Namespace) -> dict[str, Any]:
    if case.kind == "epoch":
        rows = "all-rows" if "all-rows" in name else "pruned"
        pattern = f"^epoch/.*/sparse/fused/{rows}(/graph)?$"
    else:
        pattern = f"^layer/.*/{case.heads}x{case.width}/fp32/fused/both$"
    meters.release(options.device)
    found = bench(options, inputs.locate(case.source), "--filter", pattern)["cases"][-1]
    if found["status"] == "skipped":
        raise SkipError(found["reason"])
    return {key: found[key] for key in ("seconds", "spread", "peak_bytes")}


def bench(options: argparse.Namespace, *arguments: object) -> Any:
    return inputs.run_json(
        "cugat-bench",
        *("--device", options.device, "--threads", torch.get_num_threads()),
        *("--sample-time", options.sample_time, *arguments),
    )


def draw(nodes: int, case: Case, device: str) -> tuple[Tensor, Tensor]:
    """A layer's input, and the gradient of its output."""
    torch.manual_seed(1)
    gradient = torch.randn(nodes, case.heads, case.width, device=device)
    return torch.randn(nodes, contenders.LAYER_INPUTS, device=device).requires_grad_(), gradient


def builder(case: Case, name: str, device: str) -> Callable[[], Contender]:
    """Makes the inputs, which do not count as the contender's memory."""
    words = ["tuned", name] if name == "dgl" else name.split()
    layer, message_copies = LAYERS.get(case.kind, LAYERS["layer"])
    if nodes := small_graphs.node_count(case.source):
        batches = [edges.to(device) for edges in small_graphs.batches(case.source)]
        graphs = [
            contenders.graph_for(edges, nodes, words, layer, case.edge_features)
            for edges in batches
        ]
        arguments = (layer, *draw(nodes, case, device), words)
        return functools.partial(contenders.changing_layer, *arguments, graphs)
    if "cudnn" in words and (obstacle := cudnn_layers.obstacle(layer)):
        raise SkipError(obstacle)
    if "cudnn" in words and layer == "GATConv" and case.edge_features:
        raise SkipError("not compared with edge features")
    data = load(case.source, device)
    message = 4 * data.edges.shape[1] * case.heads * case.width
    needed = 0 if {"cugat.nn", "dgl"} & set(words) else message_copies * message
    if device == "cpu" and needed > meters.free_host_bytes():
        raise SkipError(f"does not fit: one message tensor is {message / 1e9:.1f} GB")
    x, gradient = draw(data.nodes, case, device)
    if case.kind == "attention":
        scores = [torch.randn(data.nodes, case.heads, device=device) for _ in range(2)]
        leaves = [leaf.requires_grad_() for leaf in (torch.randn_like(gradient), *scores)]
        return functools.partial(contenders.attention, leaves, gradient, data.edges)
    graph = contenders.graph_for(data.edges, data.nodes, words, layer, case.edge_features)
    if case.kind == "epoch":
        return functools.partial(contenders.epoch, data, words, graph.edges)
    return functools.partial(contenders.layer, layer, x, gradient, words, graph)


def check(answer: list[Tensor], expected: list[Tensor]) -> None:
    for actual, wanted in zip(answer, expected, strict=True):
        error = float((actual - wanted).norm() / wanted.norm())
        if not error <= TOLERANCE:
            raise BenchError(f"off by {error:.1e} from the first contender of its case")


def excerpt(answer: list[Tensor]) -> list[Tensor]:
    """Evenly spaced rows, small enough to keep."""
    return [part[:: len(part) // 4096 + 1].to("cpu", copy=True) for part in answer]


def in_torch(
    case: dict[str, Any], name: str, device: str, sample_time: float, expected: list[Tensor] | None
) -> tuple[dict[str, Any], list[Tensor]]:
    """A contender's figures and its answer, which must be the expected one if there is that."""
    if name == "dgl":
        interpreter.need("dgl", "--dgl-python")
    if "compile" in name:
        torch.compiler.reset()
    warm = builder(Case(**case), name, device)()  # Compiles, and loads libraries.
    answer = excerpt(warm.answer)
    check(answer, expected or answer)
    warm.step()
    del warm

    build = builder(Case(**case), name, device)
    risen = meters.watch_memory(device)
    step = build().step
    if not all(part.isfinite().all() for part in excerpt([p.reshape(-1) for p in step()])):
        raise BenchError("a result is not finite")
    peak_bytes = risen()
    return meters.time_calls(step, device, sample_time) | {"peak_bytes": peak_bytes}, answer


def measure(
    case: Case, name: str, options: argparse.Namespace, answers: dict[str, list[Tensor]]
) -> dict[str, Any]:
    if name.split()[0] == "cugat":
        return native(case, name, options)
    job: dict[str, Any] = {"case": asdict(case), "name": name, "expected": answers.get(case.name)}
    job |= {"device": options.device, "sample_time": options.sample_time}
    if name == "dgl":
        meters.release(options.device)
        (figures, answer), versions = interpreter.call(
            options.dgl_python, "compare", "in_torch", **job
        )
        figures["versions"] = versions
    else:
        figures, answer = in_torch(**job)
    answers.setdefault(case.name, answer)
    return dict(figures)


def schedule(options: argparse.Namespace) -> Iterator[tuple[Case, str]]:
    """Compiling is slow, so it comes last, where a time limit costs least."""
    cases = [Case("epoch", options.epoch)]
    defaults = [*(GPU_LAYERS if options.device == "cuda" else CPU_LAYERS), *CHANGING]
    for shape in options.layers or map(layer_argument, defaults):
        kinds = list(LAYERS)
        if not options.layers and shape[0] == DENSE:  # It is slow, so each kind runs once.
            kinds = ["gatv2", "dot"] if shape[3] else ["layer"]
        cases += [Case(kind, *shape) for kind in kinds]
        if shape[1:] == (8, 8, 0) and not small_graphs.node_count(shape[0]):
            cases.append(Case("attention", *shape))
    for compiled in (False, True):
        for case in cases:
            with_dgl = options.dgl_python and options.device == "cpu" and not compiled
            for name in case.peers(compiled) + (["dgl"] if with_dgl and case.suits_dgl else []):
                runs_here = options.device == "cuda" or not {"graph", "cudnn"} & set(name.split())
                if runs_here and options.filter.search(f"{case.name} {name}"):
                    yield case, name


def layer_argument(text: str) -> tuple[str, int, int, int]:
    match = re.fullmatch(r"(.+)@([1-9]\d*)x([1-9]\d*)(?:\+(\d+))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected DATA@HEADSxWIDTH[+EDGE_FEATURES], not {text}")
    try:
        small_graphs.node_count(match[1])
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return match[1], int(match[2]), int(match[3]), int(match[4] or 0)


def pattern_argument(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("layers", nargs="*", type=layer_argument, metavar="DATA@HEADSxWIDTH[+EDGE_FEATURES]")
    add("--epoch", default="cora", metavar="DATA", help="the data of the epoch case")
    add("--filter", default="", type=pattern_argument, help="run the rows that match")
    add("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    add("--dgl-python", metavar="PYTHON", help="one that has DGL, which is then a peer on the CPU")
    add("--sample-time", type=float, default=0.1, metavar="SECONDS")
    add("--time-limit", type=float, default=float("inf"), metavar="SECONDS")
    add("--output", type=Path, help="write the record here, and leave the docs as they are")
    return parser.parse_args()


def main() -> int:
    options = parse()
    sys.path.insert(0, str(inputs.BUILD / "python"))
    rows = list(schedule(options))
    if not rows:
        raise BenchError(f"no row matches {options.filter.pattern}")
    record = inputs.new_record(options.device)
    path = options.output or records.default_path("compare", record)
    earlier = [] if options.output else records.cases_in(path)
    answers: dict[str, list[Tensor]] = {}
    deadline = time.monotonic() + options.time_limit
    for case, name in rows:
        work = functools.partial(measure, case, name, options, answers)
        record["cases"].append(outcomes.attempt(case.name, name, work, deadline))
        records.write(path, records.joined(record, earlier))
    return outcomes.finish(record, path, publish=options.output is None)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError) as failure:
        sys.exit(f"compare.py: {failure}")
