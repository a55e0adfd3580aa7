"""The project's targets, each beside what the records say."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import records
from common.records import Record, scaled

from pages import links, molecules, related, trust
from pages.cells import MISSING

EAGER_PYG = ("stock", "tuned", "tuned dense")
DGL_SAMPLERS = ("dgl", "dgl graphbolt")
SAMPLED, PRODUCTS = "sampled/500000", "products/2449029"
DBLP, F1, SHOP = "tables/dblp", "dated/f1", "shop/20000000"
WIDE_LAYER = "layer/powerlaw:10000:5000000:5000/8x64"
GRAPH_PYG = ("tuned graph", "tuned dense graph", "tuned compile graph")
DYNAMIC = {"gatv2": "GATv2Conv", "dot": "TransformerConv"}


def times(ratio: float) -> str:
    return f"{ratio:.1f} x" if ratio < 100 else f"{ratio:.0f} x"


def quantities(text: str) -> list[float]:
    """The times, sizes, ratios and shares in a cell, less their SI prefixes; or its one score."""
    if score := re.fullmatch(r"(?:under |at most )?(\d+\.\d+)", text):
        return [float(score[1])]
    found = re.findall(r"([\d.]+) ?([nµmkMGT]?)(?:[sBx]\b|%)", text)
    return [
        float(number) * 1000 ** ("nµm kMGT".index(prefix or " ") - 3) for number, prefix in found
    ]


def is_missed(target: str, measured: str) -> bool:
    """Compares the printed figures, so one that rounds to its target counts as missed."""
    if target.startswith("near"):
        return False
    sign = -1 if target.startswith(("under", "at most")) else 1
    return any(
        sign * value <= sign * bound
        for bound in quantities(target)
        for value in quantities(measured)
    )


class Figures:
    """The newest records from one kind of machine. Both sides of a ratio come from one record."""

    def __init__(self, folder: Path, where: str) -> None:
        def newest(kind: str) -> list[Record]:
            found = [
                record["cases"]
                for record in records.read(folder, kind)
                if where == record["hardware"]["device_name"]
                or where in record["hardware"]["device_name"].split()
            ]
            return [case for case in found[-1] if "seconds" in case] if found else []

        self.bench = {case["name"]: case for case in newest("bench")}
        contenders = (*newest("compare"), *newest("workloads"))
        self.compare = {(case["name"], case["contender"]): case for case in contenders}

    def versus(
        self, case: str, ours: str, peers: Sequence[str] = EAGER_PYG, key: str = "seconds"
    ) -> str:
        theirs = [self.compare[case, peer][key] for peer in peers if (case, peer) in self.compare]
        if not theirs or (case, ours) not in self.compare:
            return MISSING
        return times(min(theirs) / self.compare[case, ours][key])

    def ratio(self, above: str, below: str, key: str = "seconds") -> str:
        if above not in self.bench or below not in self.bench:
            return MISSING
        return times(self.bench[above][key] / self.bench[below][key])

    def value(self, case: str | tuple[str, str], key: str = "seconds", unit: str = "s") -> str:
        found = self.bench.get(case) if isinstance(case, str) else self.compare.get(case)
        if found is None or key not in found:
            return MISSING
        return f"{found[key]:.0%}" if unit == "%" else scaled(found[key], unit)


def changing_graphs(figures: Figures) -> Iterator[tuple[str, str, str]]:
    for kind, layer in ({"layer": "GATConv"} | DYNAMIC).items():
        for source, graph, target in (
            ("molecules:20", "one molecule of 20 nodes", "1 x"),
            ("molecules:640", "molecules of 640 nodes", "3 x"),
            ("sampled:640", "a sample of 640 nodes", "3 x"),
        ):
            ratio = figures.versus(f"{kind}/{source}/8x8", "cugat.nn")
            yield f"`{layer}`, {graph}, new each step, against PyG", target, ratio


def related_epochs(figures: Figures, *least: str) -> Iterator[tuple[str, str, str]]:
    works = {
        DBLP: "A dblp epoch, against PyG's `HeteroConv`",
        F1: "An f1 epoch, against PyG's sampler by time on pyg-lib",
    }
    for (case, work), target in zip(works.items(), least, strict=True):
        yield work, target, figures.versus(case, "cugat", ["pyg"])


def whole_jobs(cpu: Figures) -> Iterator[tuple[str, str, str]]:
    ratio = cpu.versus("load/10000000", "cugat", ["pandas", "pandas pyarrow"])
    yield "Converting 10 million CSV edges, against pandas", "over 1 x", ratio
    ratio = cpu.versus("together/cora", "alone", ["two at once"])
    yield "Two Cora trainings at once: an epoch's time, over one alone", "at most 2.5 x", ratio
    case = "full/tolokers"
    yield "General epoch on tolokers, against PyG", "30 x", cpu.versus(case, "cugat", ["pyg"])
    yield "General epoch on tolokers, against DGL", "", cpu.versus(case, "cugat", ["dgl"])
    yield "NCI1 epoch, against PyG", "8 x", cpu.versus("graphs/NCI1", "cugat", ["pyg"])
    case, work = "links/gowalla", "A step of links on gowalla"
    yield f"{work}, against PyG", "5 x", cpu.versus(case, "cugat", ["pyg"])
    yield f"{work}, against compiled PyG", "", cpu.versus(case, "cugat", ["pyg compile"])
    memory = cpu.value(("top/100000", "predict"), "peak_bytes", "B")
    yield "`predict --top 10` on 100,000 nodes", "under 1 GB", memory

    yield "Sampled epoch, against PyG on pyg-lib", "5 x", cpu.versus(SAMPLED, "cugat", ["pyg"])
    yield "Sampled epoch, against DGL", "5 x", cpu.versus(SAMPLED, "cugat", DGL_SAMPLERS)
    case, larger = "step/400000", "A sampled step on ten times the graph"
    yield f"{larger}: time", "at most 1.5 x", cpu.versus(case, "1x", ["10x"])
    yield f"{larger}: memory", "near 1 x", cpu.versus(case, "1x", ["10x"], "peak_bytes")
    for command, work in (("train", "an epoch and the test"), ("predict", "`predict`")):
        memory = cpu.value((PRODUCTS, command), "peak_bytes", "B")
        yield f"Products shape, {work}", "under 5 GB", memory

    yield from related_epochs(cpu, "10 x", "5 x")
    for case, name in (DBLP, "A dblp"), (F1, "An f1"):
        yield f"{name} epoch, against compiled PyG", "", cpu.versus(case, "cugat", ["pyg compile"])
    memory = cpu.value((SHOP, "train"), "peak_bytes", "B")
    yield "A database of 20 million rows, an epoch and the test", "under 6 GB", memory
    ratio = cpu.versus(SHOP, "load a tenth", ["load"])
    yield "Loading ten times a database's rows: time", "at most 12 x", ratio


def on_cpu(cpu: Figures) -> Iterator[tuple[str, str, str]]:
    case = "epoch/cora"
    yield "Cora epoch, against tuned PyG", "45 x", cpu.versus(case, "cugat")
    yield "Cora epoch over all rows, against tuned PyG", "16 x", cpu.versus(case, "cugat all-rows")
    yield "Cora epoch, against compiled PyG", "", cpu.versus(case, "cugat", ["tuned compile"])
    yield "Cora epoch, against DGL", "", cpu.versus(case, "cugat", ["dgl"])

    case = "attention/tolokers/8x8"
    yield "8 x 8 attention on tolokers, against PyG", "20 x", cpu.versus(case, "cugat")
    yield (
        "8 x 8 attention on tolokers, PyG's memory over ours",
        "10 x",
        cpu.versus(case, "cugat", key="peak_bytes"),
    )
    case = "layer/tolokers/8x8"
    yield "`cugat.nn` on tolokers, against PyG", "45 x", cpu.versus(case, "cugat.nn")
    yield "The same against compiled PyG", "", cpu.versus(case, "cugat.nn", ["tuned compile"])
    yield "The same against DGL", "", cpu.versus(case, "cugat.nn", ["dgl"])
    memory = cpu.value((WIDE_LAYER, "cugat.nn"), "peak_bytes", "B")
    yield "`cugat.nn`, 10,000 nodes, 5 M edges, 8 x 64", "under 1 GB", memory

    for kind, layer in DYNAMIC.items():
        case = f"{kind}/tolokers/8x8"
        yield f"`{layer}` on tolokers, against PyG", "20 x", cpu.versus(case, "cugat.nn")
        compiled = cpu.versus(case, "cugat.nn", ["tuned compile"])
        yield f"`{layer}` there, against compiled PyG", "", compiled
        memory = cpu.versus(case, "cugat.nn", key="peak_bytes")
        yield f"`{layer}` on tolokers, PyG's memory over ours", "20 x", memory
        case = f"{kind}/powerlaw:10000:5000000:5000/8x64+4"
        memory = cpu.value((case, "cugat.nn"), "peak_bytes", "B")
        yield f"`{layer}`, 10,000 nodes, 5 M edges, 8 x 64, 4 edge features", "under 1.5 GB", memory
    yield from changing_graphs(cpu)

    one, copies, ten = (f"scale/{size}/8x8/fp32/fused/both" for size in ("1x", "10-copies", "10x"))
    yield "Ten times the graph: memory", "at most 11 x", cpu.ratio(ten, one, "peak_bytes")
    yield "Ten times the graph: time", "at most 11 x", cpu.ratio(ten, one)
    yield "Ten copies of the graph: time", "", cpu.ratio(copies, one)
    yield "Loading 10 million CSV edges", "", cpu.value("load/csv/10000000")
    yield from whole_jobs(cpu)


def on_gpu(gpu: Figures) -> Iterator[tuple[str, str, str]]:
    case = "epoch/cora"
    yield "Cora epoch", "at most 50 µs", gpu.value(f"{case}/sparse/fused/pruned/graph")
    yield "Cora epoch, against eager PyG", "30 x", gpu.versus(case, "cugat")
    yield "Cora epoch, against PyG in a CUDA graph", "5 x", gpu.versus(case, "cugat", GRAPH_PYG)
    yield "Cora, 100 seeds to the early stop", "at most 2 s", gpu.value("seeds/cora/100")

    case = "attention/arxiv-shape/8x8"
    yield "8 x 8 attention, arxiv shape, against PyG", "5 x", gpu.versus(case, "cugat")
    for graph in ("arxiv", "reddit", "products"):
        case = f"layer/{graph}-shape/8x8/fp32"
        ratio = gpu.ratio(f"{case}/cusparse/both", f"{case}/fused/both")
        yield f"8 x 8 attention, {graph} shape, against cuSPARSE", "2 x", ratio
    share = gpu.value("layer/products-shape/8x8/fp32/fused/forward", "share_of_copy", "%")
    yield "8 x 8 forward, products shape, share of a copy's bandwidth", "70%", share

    case = "layer/arxiv-shape/8x8"
    yield "`cugat.nn`, arxiv shape, against PyG", "5 x", gpu.versus(case, "cugat.nn")
    yield "`cugat.nn` on Cora, against PyG", "1 x", gpu.versus("layer/cora/8x8", "cugat.nn")
    for kind, layer in DYNAMIC.items():
        case = f"{kind}/arxiv-shape/8x8"
        yield f"`{layer}`, arxiv shape, against PyG", "5 x", gpu.versus(case, "cugat.nn")
        yield f"`{layer}` there, against cuDNN", "", gpu.versus(case, "cugat.nn", ["cudnn"])
        memory = gpu.value((f"{kind}/reddit-shape/8x8", "cugat.nn"), "peak_bytes", "B")
        yield f"`{layer}`, reddit shape", "fits", memory

    yield "NCI1 epoch, against PyG", "20 x", gpu.versus("graphs/NCI1", "cugat", ["pyg"])
    yield "Sampled epoch, against PyG on pyg-lib", "10 x", gpu.versus(SAMPLED, "cugat", ["pyg"])
    ratio = gpu.versus("links/gowalla-shape", "cugat", ["pyg"])
    yield "A step of links on a generated graph of gowalla's shape, against PyG", "20 x", ratio
    yield "Products shape, a sampled epoch", "at most 0.5 s", gpu.value((PRODUCTS, "train"))
    yield from related_epochs(gpu, "", "")


def on_each_cpu(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Ratios differ much between CPUs, so with several makers each figure names its own."""
    found = [
        each for kind in ("bench", "compare", "workloads") for each in records.read(folder, kind)
    ]
    hardware = [record["hardware"] for record in found]
    names = sorted({each["device_name"] for each in hardware if each["device"] == "cpu"})
    several_makers = len({name.split()[0] for name in names}) > 1
    for figures in zip(*(on_cpu(Figures(folder, name)) for name in names or [""]), strict=True):
        measured = [
            f"{figure} ({name.split()[0].removesuffix('(R)')})" if several_makers else figure
            for name, (_, _, figure) in zip(names, figures, strict=False)
            if figure != MISSING
        ]
        yield figures[0][0], figures[0][1], ", ".join(measured) or MISSING


def rows(folder: Path) -> list[tuple[str, ...]]:
    return [
        *(("CPU", *row) for row in on_each_cpu(folder)),
        *(("H100", *row) for row in on_gpu(Figures(folder, "H100"))),
        *links.targets(records.read(folder, "accuracy")),
        *related.targets(records.read(folder, "accuracy")),
        *trust.targets(records.read(folder, "accuracy")),
        *molecules.targets(records.read(folder, "accuracy")),
    ]
