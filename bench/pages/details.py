"""The full tables, which the pages of bench/results/ hold."""

import itertools
import re
from pathlib import Path

from common import records
from common.records import Record, scaled

from pages import links, targets
from pages.cells import heading, metric_cell, newest_by_device, table, time_cell

PAPER = {
    "paper-cora": "83.0 ± 0.7",
    "paper-citeseer": "72.5 ± 0.7",
    "paper-cora-mask-per-head": "83.0 ± 0.7",
    "paper-citeseer-mask-per-head": "72.5 ± 0.7",
    "paper-pubmed": "79.0 ± 0.3",
    "paper-cora-gcn": "81.5",
}
# How the rows of the paper's model begin.
PAPERS_MODEL = ("paper-", "cora", "citeseer", "texas", "chameleon", "minesweeper", "tolokers")
# For the rows of graphs and samples: the target, and a published figure.
READOUTS = {
    "graphs-nci1": ("80", "GIN: 80.0"),
    "graphs-proteins": ("72", "GIN: 73.3"),
    "unsampled-tolokers": ("", ""),
    "sampled-tolokers": ("within 2 of unsampled", ""),
}
LOOKUP_TARGETS = {"GATConv": "under 60", "GATv2Conv": "99"}
# The rows of cugat-bench that the page shows. The records have the rest.
SHOWN = re.compile(r"^(copy|epoch/c|step/cora|seeds/|scale/|load/|layer/.*/both|kernel/.*/8x8/)")


def remarks(case: Record, record: Record) -> str:
    """What the heading of its record does not say about a row."""
    facts = [f"{name} {version}" for name, version in case.get("versions", {}).items()]
    facts += [f"{key}: {case[key]}" for key in ("workers", "threads") if key in case]
    if "command_seconds" in case:
        facts.append(f"whole command: {scaled(case['command_seconds'], 's')}")
    if "accuracy" in case:
        facts.append(f"test accuracy: {case['accuracy']:.1%}")
    if case.get("commit", record["commit"]) != record["commit"]:
        facts.append(f"commit {case['commit']}")
    return ", ".join(facts)


def contender_table(record: Record, memory: str) -> str:
    rows = [
        (
            *(case["name"], case["contender"], time_cell(case)),
            *(scaled(case.get("peak_bytes"), "B"), remarks(case, record)),
        )
        for case in sorted(record["cases"], key=lambda case: case["name"])
    ]
    return heading(record) + table(["Case", "Contender", "Time", memory, "Remarks"], rows)


def bench_table(record: Record) -> str:
    rows = [
        (
            f"`{case['name']}`" + (" (generated)" if case["generated"] else ""),
            time_cell(case),
            scaled(case.get("edges_per_second"), ""),
            f"{case['share_of_copy']:.0%}" if "share_of_copy" in case else "",
            scaled(case.get("peak_bytes"), "B"),
        )
        for case in record["cases"]
        if SHOWN.match(case["name"]) and case["status"] != "skipped"
    ]
    return heading(record) + table(["Case", "Time", "Edges/s", "Of copy", "Memory"], rows)


def by_machine(found: list[Record], *prefixes: str) -> list[tuple[Record, dict[str, Record]]]:
    """Each machine's newest record with a case of such a name, and the newest of each case."""
    found = [each for each in found if any(c["name"].startswith(prefixes) for c in each["cases"])]
    return [
        (
            newest,
            {
                case["name"]: case
                for record in found
                if record["hardware"] == newest["hardware"]
                for case in record["cases"]
            },
        )
        for newest in newest_by_device(found)
    ]


def accuracy_tables(found: list[Record]) -> list[str]:
    tables = []
    for newest, cases in by_machine(found, *PAPERS_MODEL):
        rows = [
            (
                name,
                case["metric"],
                str(case["most_epochs"] or ""),
                metric_cell(case["cugat"]),
                metric_cell(case["pyg"]) if "pyg" in case else "",
                PAPER.get(name, ""),
            )
            for name, case in cases.items()
            if name.startswith(PAPERS_MODEL)
        ]
        header = ["Set", "Metric, %", "Most epochs", "cugat (seeds)", "PyG (seeds)", "Paper"]
        tables += [heading(newest) + table(header, rows)] if rows else []
    return tables


def general_tables(found: list[Record]) -> list[str]:
    tables = []
    every = {case["name"]: case for record in found for case in record["cases"]}
    for newest, cases in by_machine(found, "general-"):
        rows = []
        for name, case in cases.items():
            data = name.removeprefix("general-")
            tuned = metric_cell(every[f"tuned-{data}"]["cugat"]) if f"tuned-{data}" in every else ""
            others = (
                f"{100 * case[key]:.2f}" if key in case else "" for key in ("no_graph", "trees")
            )
            rows.append((data, case["metric"], metric_cell(case["cugat"]), tuned, *others))
        header = ["Set", "Metric, %", "No option (runs)", "`--tune` (runs)", "No graph", "Trees"]
        tables += [heading(newest) + table(header, rows)] if rows else []
    return tables


def lookup_table(record: Record) -> str:
    rows = [
        (
            f"`{case['name']}`",
            str(case["keys"]),
            str(case["steps"]),
            *(
                ", ".join(f"{100 * run[part]:.1f}" for run in case["runs"])
                for part in ("train", "test")
            ),
            LOOKUP_TARGETS.get(case["name"], ""),
        )
        for case in record["cases"]
    ]
    header = ["Layer", "Keys", "Steps", "Training accuracy, %", "Test accuracy, %", "Target"]
    return heading(record) + table(header, rows)


def edge_tables(found: list[Record]) -> list[str]:
    tables = []
    for newest, cases in by_machine(found, "edges-"):
        rows = [
            (
                name,
                "bidirectional"
                if case.get("bidirectional")
                else "directed"
                if case["directed"]
                else "undirected",
                ", ".join(dict.fromkeys(each.split(":")[0] for each in case["edge_features"])),
                metric_cell(case["validation"]),
                metric_cell(case["cugat"]),
            )
            for name, case in cases.items()
            if name.startswith("edges-")
        ]
        header = ["Row", "Edges", "Edge columns", "Validation (runs)", "Test (runs)"]
        tables += [heading(newest) + table(header, rows)] if rows else []
    return tables


def readout_tables(found: list[Record]) -> list[str]:
    tables = []
    for newest, cases in by_machine(found, *READOUTS):
        rows = [
            (name, cases[name]["metric"], metric_cell(cases[name]["cugat"]), *beside)
            for name, beside in READOUTS.items()
            if name in cases
        ]
        header = ["Row", "Metric, %", "Test (runs)", "Target", "Published"]
        tables += [heading(newest) + table(header, rows)] if rows else []
    return tables


def precision_tables(found: list[Record]) -> list[str]:
    tables = []
    for newest, cases in by_machine(found, "fp32-", "bf16-"):
        rows = [
            (data, case["metric"], metric_cell(case["cugat"]), metric_cell(narrow["cugat"]))
            for name, case in cases.items()
            if (data := name.removeprefix("fp32-")) != name
            and (narrow := cases.get(f"bf16-{data}"))
        ]
        header = ["Set", "Metric, %", "fp32 (seeds)", "bf16 (seeds)"]
        tables += [heading(newest) + table(header, rows)] if rows else []
    return tables


def sass_table(record: Record) -> str:
    def beside_least(case: Record, key: str) -> str:
        return f"{case[key]:.0f} ({case['least_' + key]})"

    rows = []
    for name, group in itertools.groupby(record["cases"], key=lambda case: case["name"]):
        fp32, *bf16 = cases = list(group)
        rows.append(
            (
                name,
                " / ".join(str(case["edge_bytes"]) for case in cases),
                beside_least(fp32, "lane_bytes"),
                beside_least(fp32, "instructions"),
                "".join(beside_least(case, "instructions") for case in bf16),
                f"{fp32['with_dropout'] - fp32['instructions']:.0f}",
            )
        )
    header = ["Kernel", "An edge's bytes, fp32 / bf16", "A lane's bytes", "Its instructions, fp32"]
    title = f"**Counts, not timings**, for {record['architecture']} from nvcc {record['nvcc']}:\n\n"
    return title + table([*header, "In bf16", "Dropout adds"], rows)


def cache_table(record: Record) -> str:
    def cell(traffic: Record) -> str:
        return f"{traffic['hits']:.1%}, {traffic['bytes']:.0f} B"

    rows = [
        (
            f"`{case['name']}`" + (" (generated)" if case["generated"] else ""),
            *(cell(case[order]) for order in ("by_length", "given")),
            cell(case["renumbered"]) if "renumbered" in case else "not renumbered",
            f"{case['given']['least_bytes']:.0f} B",
        )
        for case in record["cases"]
    ]
    header = ["Graph", "All rows sorted by length", "The plan", "The plan, renumbered", "Least"]
    size = scaled(record["cache_bytes"], "B")
    title = f"**A model, not a measurement**: hits in {size}, and an edge's bytes of memory traffic"
    return f"{title}, commit {record['commit']}:\n\n" + table(header, rows)


def numbering_table(record: Record) -> str:
    rows = []
    for name, group in itertools.groupby(record["cases"], key=lambda case: case["name"]):
        cases = list(group)
        rows += [
            (
                *(name, case["contender"], time_cell(case)),
                f"{case['seconds'] / cases[0]['seconds']:.2f} x",
                scaled(case.get("set_up_seconds"), "s"),
            )
            for case in cases
        ]
    return heading(record) + table(["Case", "Node numbers", "Time", "Of ordered", "Once"], rows)


def tables(folder: Path) -> dict[str, list[str]]:
    compared, worked = (
        newest_by_device(records.read(folder, kind)) for kind in ("compare", "workloads")
    )
    return {
        "targets": [table(["Where", "Work", "Target", "Measured"], targets.rows(folder))],
        "accuracy": accuracy_tables(records.read(folder, "accuracy")),
        "general": general_tables(records.read(folder, "accuracy")),
        "lookup": list(map(lookup_table, newest_by_device(records.read(folder, "lookup")))),
        "edges": edge_tables(records.read(folder, "accuracy")),
        "readouts": readout_tables(records.read(folder, "accuracy")),
        "outside": links.detail_tables(records.read(folder, "accuracy"), links.OUTSIDE),
        "timed": links.detail_tables(records.read(folder, "accuracy"), links.TIMED),
        "citations": links.detail_tables(records.read(folder, "accuracy"), links.CORA),
        "precision": precision_tables(records.read(folder, "accuracy")),
        "sass": list(map(sass_table, records.read(folder, "sass")[-1:])),
        "cache": list(map(cache_table, records.read(folder, "cache")[-1:])),
        "numbering": list(
            map(numbering_table, newest_by_device(records.read(folder, "numbering")))
        ),
        "compare": [contender_table(record, "Extra memory") for record in compared],
        "workloads": [contender_table(record, "Memory") for record in worked],
        "bench": list(map(bench_table, newest_by_device(records.read(folder, "bench")))),
    }
