"""The tables and the targets of the rows of accuracy.py that predict links."""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

from common.records import Record

from pages.cells import MISSING, heading, metric_cell, table


class Row(NamedTuple):
    title: str
    target: tuple[str, float] | None = None  # A figure, and the least that it should be.
    published: str = ""
    must_lead: str = ""  # The figure on which it should be ahead of every baseline.


RECALL, AUC = "Recall@20", "ROC-AUC"
OUTSIDE = {
    "links-usair": Row("usair", (AUC, 0.975)),
    "links-yeast": Row("yeast", (AUC, 0.97)),
    "links-pb": Row("pb", (AUC, 0.955)),
    "links-power": Row("power", (AUC, 0.86)),
    "links-movielens": Row("movielens", (RECALL, 0.273)),
    "links-lastfm": Row("lastfm", (RECALL, 0.28)),
    "links-gowalla": Row("gowalla", (RECALL, 0.183), "LightGCN: 18.3"),
}
TIMED = {
    "timed-movielens": Row("movielens, by time", must_lead=RECALL),
    "timed-collegemsg": Row("CollegeMsg, by time", must_lead=RECALL),
    "timed-bitcoin": Row("bitcoin, by time"),
}
CORA = {
    "links-cora": Row("Cora", (AUC, 0.94), "Graph autoencoder: 91.0", "MRR"),
    "links-cora-dot": Row("Cora, `--decoder dot`"),
}
ROWS = OUTSIDE | TIMED | CORA
BASELINES = {
    "popularity": "Popularity",
    "recent_popularity": "Recent popularity",
    "common_neighbours": "Common neighbours",
    "adamic_adar": "Adamic-Adar",
    "item_knn": "Item-kNN",
    "ease": "EASE",
}
SETTINGS = {"item_knn": "k", "ease": "ridge"}
GOWALLA_SECONDS = 1800


def newest(found: list[Record], rows: dict[str, Row] = ROWS) -> dict[str, Record]:
    """Each row's newest case, on whichever machine, with its record."""
    cases = {case["name"]: case | {"record": each} for each in found for case in each["cases"]}
    return {name: cases[name] for name in rows if name in cases}


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}"


def best_baseline(case: Record, figure: str) -> tuple[str, float]:
    scores = {name: each[figure] for name, each in case["baselines"].items() if figure in each}
    name = max(scores, key=scores.__getitem__)
    return BASELINES[name], scores[name]


def lost(case: Record) -> list[str]:
    """The figures on which a baseline is level with cugat, or ahead."""
    ours = case["figures"]
    return [name for name in ours if not ours[name]["mean"] > best_baseline(case, name)[1]]


def seconds(case: Record, command: str) -> float:
    return float(statistics.mean(run[f"{command}_seconds"] for run in case["runs"]))


def remarks(case: Record) -> str:
    facts = [f"{case['lists']:,} lists"] if "lists" in case else []
    if "unlinked" in case:
        facts.append(f"{case['links']:,} links against {case['unlinked']:,} pairs")
    facts += [
        f"{BASELINES[name]}'s {SETTINGS[name]}: {value}"
        for name, value in case.get("chosen", {}).items()
    ]
    if case["most_epochs"]:
        facts.append(f"`--epochs {case['most_epochs']}`")
    return "; ".join(facts)


def figure_table(cases: dict[str, Record]) -> str:
    names = [name for name in BASELINES if any(name in c["baselines"] for c in cases.values())]
    rows = [
        (
            *(ROWS[name].title, figure, metric_cell(ours)),
            *(percent(case["baselines"].get(each, {}).get(figure)) for each in names),
            best_baseline(case, figure)[0] if figure in lost(case) else "",
        )
        for name, case in cases.items()
        for figure, ours in case["figures"].items()
    ]
    header = ["Set", "Figure, %", "cugat (seeds)", *map(BASELINES.__getitem__, names)]
    return table([*header, "Not beaten"], rows)


def run_table(cases: dict[str, Record]) -> str:
    timed = all("train_seconds" in case["runs"][0] for case in cases.values())
    commands = ("train", "predict") if timed else ()
    rows = [
        (
            ROWS[name].title,
            ", ".join(f"{run['best_epoch']} of {run['epochs']}" for run in case["runs"]),
            *(f"{seconds(case, command):.1f} s" for command in commands),
            remarks(case),
        )
        for name, case in cases.items()
    ]
    return table(["Set", "Kept epoch", *(f"`{each}`" for each in commands), "Remarks"], rows)


def unseen_tables(cases: dict[str, Record]) -> list[str]:
    figures = (RECALL, "NDCG@20", AUC)
    rows = [
        (
            *(ROWS[name].title, f"{unseen['links']:,}", f"{unseen['lists']:,}"),
            *(percent(unseen["figures"].get(figure)) for figure in figures),
        )
        for name, case in cases.items()
        if (unseen := case.get("unseen"))
    ]
    header = ["Nodes with no training link", "Links", "Lists", *(f"{f}, %" for f in figures)]
    return [table(header, rows)] if rows else []


def detail_tables(found: list[Record], rows: dict[str, Row]) -> list[str]:
    by_heading: dict[str, dict[str, Record]] = {}
    for name, case in newest(found, rows).items():
        by_heading.setdefault(heading(case["record"]), {})[name] = case
    return [
        part
        for title, cases in by_heading.items()
        for part in (title + figure_table(cases), run_table(cases), *unseen_tables(cases))
    ]


def _whole_runs(found: list[Record]) -> dict[str, Record]:
    return {name: case for name, case in newest(found).items() if not case["most_epochs"]}


def summary_table(found: list[Record]) -> list[str]:
    """Each set's metric, and every other figure that has a target or that a baseline wins."""
    cases, rows = _whole_runs(found), []
    cases.pop("links-cora-dot", None)
    for name, case in cases.items():
        row = ROWS[name]
        for figure in filter(None, dict.fromkeys([case["metric"], row.must_lead, *lost(case)])):
            who, theirs = best_baseline(case, figure)
            best = f"{who}: {percent(theirs)}"
            rows.append(
                (
                    *(row.title, figure, metric_cell(case["figures"][figure])),
                    f"**{best}**" if figure in lost(case) else best,
                    row.published if figure == case["metric"] else "",
                )
            )
    if not rows:
        return []
    devices = dict.fromkeys(case["record"]["hardware"]["device_name"] for case in cases.values())
    header = ["Data", "Figure, %", "cugat (seeds)", "The best baseline", "Published"]
    return [table(header, rows), f"These ran on {' and '.join(devices)}.\n"]


def targets(found: list[Record]) -> Iterator[tuple[str, str, str, str]]:
    """A run whose epochs were limited is no measure of a target."""
    cases = _whole_runs(found)

    def measured(name: str, figure: str) -> str:
        return percent(cases[name]["figures"][figure]["mean"]) + "%" if name in cases else MISSING

    for name, row in ROWS.items():
        work = f"Links of {row.title}: "
        if row.target:
            metric, least = row.target
            yield "Any", work + metric, f"{100 * least:g}%", measured(name, metric)
        if figure := row.must_lead:
            target = "over every heuristic"
            if name in cases:
                who, theirs = best_baseline(cases[name], figure)
                target = f"over {percent(theirs)}% ({who})"
            yield "Any", work + figure, target, measured(name, figure)

    took = MISSING
    if (case := cases.get("links-gowalla")) and case["record"]["hardware"]["device"] == "cpu":
        took = f"{seconds(case, 'train') + seconds(case, 'predict'):.0f} s"
    work = "Links of gowalla: training, and every user's list"
    yield "CPU", work, f"at most {GOWALLA_SECONDS} s", took
