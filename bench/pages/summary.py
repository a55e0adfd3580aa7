"""The short tables of the README and docs/benchmarks.md: one figure for each piece of work."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from common import records
from common.records import Record, scaled

from pages import chart, links, molecules, related, targets, trust
from pages.cells import MISSING, metric_cell, newest_by_device, table
from pages.details import PAPER, READOUTS


class Work(NamedTuple):
    title: str
    case: str
    contender: str  # The one that is cugat's.
    has_peers: bool = True  # If not, the case's other contenders are cugat's other commands.


HEADLINES = [
    Work("A Cora epoch, validation included", "epoch/cora", "cugat"),
    Work("The same with `--all-rows`, as the peers compute it", "epoch/cora", "cugat all-rows"),
    Work(
        "`GATConv`, 8 x 8, forward and backward on a million edges",
        "layer/tolokers/8x8",
        "cugat.nn",
    ),
    Work("`GATv2Conv`, the same", "gatv2/tolokers/8x8", "cugat.nn"),
    Work("`TransformerConv`, the same", "dot/tolokers/8x8", "cugat.nn"),
    Work("An epoch of the general model on those edges", "full/tolokers", "cugat"),
    Work("An epoch on the 4,110 molecules of NCI1", "graphs/NCI1", "cugat"),
    Work("A sampled epoch on 10 million edges", targets.SAMPLED, "cugat"),
]
MORE_WORK = [
    Work("`GATConv`, 8 x 64, on 5 million edges", targets.WIDE_LAYER, "cugat.nn"),
    Work("`GATConv` on a new graph of 20 nodes each step", "layer/molecules:20/8x8", "cugat.nn"),
    Work("PyG's Cora example on `cugat.nn`, its features dense", "epoch/cora", "cugat.nn"),
    Work("A training step of links on gowalla", "links/gowalla", "cugat"),
    Work("A training step of links, gowalla's shape generated", "links/gowalla-shape", "cugat"),
    Work("An epoch on dblp's related tables", targets.DBLP, "cugat"),
    Work("An epoch on Formula 1's tables, sampled by time", targets.F1, "cugat"),
    Work("An epoch on a database of 20 million rows", targets.SHOP, "train", has_peers=False),
    Work("Converting 10 million CSV edges", "load/10000000", "cugat"),
    Work("A sampled epoch at ogbn-products' size", targets.PRODUCTS, "train", has_peers=False),
    Work("`predict` for all its 2.4 million nodes", targets.PRODUCTS, "predict", has_peers=False),
    Work("`predict --top 10` on 100,000 nodes", "top/100000", "predict", has_peers=False),
]
# The paper's model: a title, and a case of accuracy.py less its "paper-".
PLANETOID = {"Cora": "cora", "Citeseer": "citeseer", "Pubmed": "pubmed", "Cora, as GCN": "cora-gcn"}
NODE_SETS = (
    "counties",
    "airports",
    "bitcoin",
    "tolokers",
    "minesweeper",
    "facebook",
    "texas",
    "chameleon-filtered",
)
OTHER_TASKS = {
    "NCI1's graphs": "graphs-nci1",
    "PROTEINS' graphs": "graphs-proteins",
}


def timings(found: list[Record], works: list[Work]) -> Iterator[tuple[Work, Record, Record | None]]:
    """Each work that was timed: cugat's row, and its fastest peer's from the same record."""
    for work, record in itertools.product(works, found):
        cases = {(case["name"], case["contender"]): case for case in record["cases"]}
        if "seconds" in (ours := cases.get((work.case, work.contender), {})):
            yield work, ours, records.best_peer(record, work.case) if work.has_peers else None


def speed_cells(ours: Record, peer: Record | None) -> tuple[str, str, str]:
    if peer is None:
        return scaled(ours["seconds"], "s"), "not run", ""
    theirs = f"{scaled(peer['seconds'], 's')}: {chart.label(peer['contender'])}"
    return scaled(ours["seconds"], "s"), theirs, targets.times(peer["seconds"] / ours["seconds"])


def memory_cell(*cases: Record | None) -> str:
    return " / ".join(
        scaled(case["peak_bytes"], "B") for case in cases if case and "peak_bytes" in case
    )


def headline_table(device: str, found: list[Record]) -> list[str]:
    rows = [
        (work.title, *speed_cells(ours, peer))
        for work, ours, peer in timings(found, HEADLINES)
        if peer
    ]
    return [table([device, "cugat", "The fastest peer", "Speed-up"], rows)] if rows else []


def speed_table(device: str, found: list[Record]) -> list[str]:
    rows = [
        (work.title, *speed_cells(ours, peer), memory_cell(ours, peer))
        for work, ours, peer in timings(found, HEADLINES + MORE_WORK)
    ]
    header = [device, "cugat", "The fastest peer", "Speed-up", "Memory, cugat / peer"]
    return [table(header, rows)] if rows else []


class Scores:
    """The newest result of each case of accuracy.py, on whichever machine."""

    def __init__(self, found: list[Record]) -> None:
        self.cases = {
            case["name"]: case | {"device": record["hardware"]["device_name"]}
            for record in found
            for case in record["cases"]
        }

    def cell(self, name: str, who: str = "cugat") -> str:
        return metric_cell(self.cases[name][who]) if who in self.cases.get(name, {}) else ""

    def devices(self, names: Iterable[str]) -> str:
        return " and ".join(
            dict.fromkeys(self.cases[name]["device"] for name in names if name in self.cases)
        )


def paper_table(scores: Scores) -> list[str]:
    """A column that no record fills is left out."""
    sets = {title: name for title, name in PLANETOID.items() if f"paper-{name}" in scores.cases}
    if not sets:
        return []
    names = sets.values()
    columns = {
        "Accuracy, % (seeds)": list(sets),
        "cugat": [scores.cell(f"paper-{name}") for name in names],
        "With `--mask-per-head`": [scores.cell(f"paper-{name}-mask-per-head") for name in names],
        "PyG": [scores.cell(name, "pyg") for name in names],
        "The paper": [PAPER[f"paper-{name}"] for name in names],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    ours = (f"paper-{name}{masks}" for name in names for masks in ("", "-mask-per-head"))
    caption = f"cugat ran on {scores.devices(ours)}"
    caption += f", and PyG on {scores.devices(names)}.\n" if "PyG" in columns else ".\n"
    return [table(list(columns), zip(*columns.values(), strict=True)), caption]


def task_table(scores: Scores) -> list[str]:
    rows = []
    for data in NODE_SETS:
        if case := scores.cases.get(name := f"general-{data}"):
            peer, key = ("Trees", "trees") if "trees" in case else ("No graph", "no_graph")
            beside = f"{peer}: {100 * case[key]:.2f}"
            rows.append(
                (data, case["metric"], scores.cell(name), scores.cell(f"tuned-{data}"), beside)
            )
    for title, name in OTHER_TASKS.items():
        if case := scores.cases.get(name):
            rows.append((title, case["metric"], scores.cell(name), "", READOUTS[name][1]))
    if not rows:
        return []
    names = [f"{kind}-{data}" for kind in ("general", "tuned") for data in NODE_SETS]
    caption = f"These ran on {scores.devices([*names, *OTHER_TASKS.values()])}.\n"
    return [
        table(["Data", "Metric, %", "cugat (runs)", "With `--tune`", "Beside it"], rows),
        caption,
    ]


def missed_table(folder: Path) -> list[str]:
    rows = [row for row in targets.rows(folder) if row[2]]
    missed = [row for row in rows if targets.is_missed(*row[2:])]
    unmeasured = [row for row in rows if row[3] == MISSING]
    met = len(rows) - len(missed) - len(unmeasured)
    count = (
        f"Of {len(rows)} targets, {met} are met, {len(unmeasured)} are not measured, "
        f"and {len(missed)} are missed or have no margin.\n"
    )
    return [count, table(["Where", "Work", "Target", "Measured"], missed)] if missed else [count]


def tables(folder: Path) -> dict[str, list[str]]:
    by_device: dict[str, list[Record]] = {}
    for kind in ("compare", "workloads"):
        for record in newest_by_device(records.read(folder, kind)):
            by_device.setdefault(record["hardware"]["device_name"], []).append(record)
    scores = Scores(records.read(folder, "accuracy"))
    return {
        "headlines": [each for timed in by_device.items() for each in headline_table(*timed)],
        "speed": [each for timed in by_device.items() for each in speed_table(*timed)],
        "missed": missed_table(folder),
        "paper": paper_table(scores),
        "tasks": task_table(scores),
        "trust": trust.summary_table(records.read(folder, "accuracy")),
        "links": links.summary_table(records.read(folder, "accuracy")),
        "molecules": molecules.summary_table(records.read(folder, "accuracy")),
        "related": related.summary_table(records.read(folder, "accuracy")),
    }
