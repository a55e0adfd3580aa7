"""The table and the targets of the rows of accuracy.py that train on related tables."""

from collections.abc import Iterator

from common.records import Record

from pages import links
from pages.cells import MISSING, metric_cell, table
from pages.links import AUC, RECALL, Row

ALONE = "timed-movielens"  # The same ratings, without the other tables.
ROWS = {
    "related-dblp": Row("dblp", ("accuracy", 0.94), "Simple-HGN: 94.5, SeHGNN: 95.4"),
    "related-dnf": Row("f1, dnf", (AUC, 0.83)),
    "related-top3": Row("f1, top3", (AUC, 0.92)),
    "related-dnf-2010": Row(
        "f1 before 2010, dnf", published="GraphSAGE: 71.7, LightGBM: 73.0, RelGT: 71.2"
    ),
    "related-top3-2010": Row(
        "f1 before 2010, top3", published="GraphSAGE: 72.6, LightGBM: 73.9, RelGT: 81.1"
    ),
    "related-movielens": Row("movielens' links", must_lead=RECALL),
}


def _whole_runs(found: list[Record]) -> dict[str, Record]:
    cases = links.newest(found, ROWS | {ALONE: links.ROWS[ALONE]})
    return {name: case for name, case in cases.items() if not case["most_epochs"]}


def summary_table(found: list[Record]) -> list[str]:
    cases = _whole_runs(found)
    alone = f"Ratings alone: {metric_cell(cases[ALONE]['cugat'])}" if ALONE in cases else ""
    shown = [(row, cases[name]) for name, row in ROWS.items() if name in cases]
    if not shown:
        return []
    rows = [
        (
            row.title,
            case["metric"],
            metric_cell(case["cugat"]),
            alone if row.must_lead else row.published,
        )
        for row, case in shown
    ]
    devices = dict.fromkeys(case["record"]["hardware"]["device_name"] for _, case in shown)
    header = ["Data", "Metric, %", "cugat (seeds)", "Beside it"]
    return [table(header, rows), f"These ran on {' and '.join(devices)}.\n"]


def targets(found: list[Record]) -> Iterator[tuple[str, str, str, str]]:
    means = {
        name: links.percent(case["cugat"]["mean"]) + "%"
        for name, case in _whole_runs(found).items()
    }
    for name, row in ROWS.items():
        work, measured = f"Related tables of {row.title}: ", means.get(name, MISSING)
        if row.target:
            yield "Any", work + row.target[0], f"{100 * row.target[1]:g}%", measured
        if row.must_lead and ALONE in means:
            yield "Any", work + row.must_lead, f"over {means[ALONE]} (ratings alone)", measured
        elif row.must_lead:
            yield "Any", work + row.must_lead, "over the ratings alone", MISSING
