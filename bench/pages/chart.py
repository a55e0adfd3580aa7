"""The README's chart: a row of bar charts for each device that compare.py has run on.

Each title sets cugat beside the best of the peers.
"""

from pathlib import Path

import matplotlib
from common.records import Record, best_peer, scaled
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pages.targets import times

OURS, THEIRS = "#2a7d2e", "#a6adb4"
NAMES = {"cugat.nn": "cugat.nn.GATConv", "cudnn": "cuDNN", "stock": "PyG", "tuned": "PyG tuned"}
NAMES |= {"pyg": "PyG", "dgl": "DGL"}
WORDS = {"compile": "compiled", "graph": "CUDA graph", "all-rows": "all rows"}
WORDS |= {"graphbolt": "GraphBolt"}


def label(contender: str) -> str:
    first, *rest = contender.split()
    return ", ".join([NAMES.get(first, first), *(WORDS.get(word, word) for word in rest)])


def bars(axes: Axes, record: Record, case: str, key: str, title: str) -> None:
    found = [entry for entry in record["cases"] if entry["name"] == case and key in entry]
    found.sort(key=lambda entry: entry[key], reverse=True)
    drawn = axes.barh(
        [label(entry["contender"]) for entry in found],
        [entry[key] for entry in found],
        color=[OURS if entry["contender"].startswith("cugat") else THEIRS for entry in found],
    )
    unit = "s" if key == "seconds" else "B"
    axes.bar_label(drawn, [scaled(entry[key], unit) for entry in found], padding=3)
    ours = [entry[key] for entry in found if entry["contender"].startswith("cugat")]
    if ours and (peer := best_peer(record, case, key)):
        gain = f"{times(peer[key] / min(ours))} {'as fast as' if unit == 's' else 'less than'}"
        title += f"\n{gain}\n{label(peer['contender'])}"
    axes.set_title(title if found else f"{title}: not measured", loc="left", fontsize=10)
    axes.margins(x=0.35)
    axes.set_xticks([])
    axes.tick_params(left=False, labelleft=bool(found))
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(found: list[Record], path: Path) -> None:
    style = {"font.size": 9, "svg.hashsalt": "cugat", "svg.fonttype": "none"}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 3.1 * len(found)), layout="constrained")
        for row, record in zip(
            figure.subfigures(len(found), squeeze=False)[:, 0], found, strict=True
        ):
            hardware = record["hardware"]
            on_gpu = hardware["device"] == "cuda"
            graph, name = ("arxiv-shape", "arxiv shape") if on_gpu else ("tolokers", "tolokers")
            where = f"{'GPU' if on_gpu else 'CPU'}: {hardware['device_name']}"
            row.suptitle(f"{where}. Shorter is better.", x=0.01, ha="left", weight="bold")
            epoch, time, memory = row.subplots(1, 3)
            bars(epoch, record, "epoch/cora", "seconds", "Cora epoch")
            bars(time, record, f"layer/{graph}/8x8", "seconds", f"8 x 8 layer on {name}")
            bars(memory, record, f"layer/{graph}/8x8", "peak_bytes", "Its extra memory")
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
