"""The table and the targets of the rows of accuracy.py that train on SMILES."""

from collections.abc import Iterator

from common.records import Record

from pages import links
from pages.cells import MISSING, table

# For each row, its title and the target of each figure.
ROWS = {
    "molecules-esol": ("esol", {"RMSE": "at most 0.86"}),
    "molecules-esol-ensemble": ("esol, an ensemble of 5", {"RMSE": "at most 0.82"}),
    "molecules-lipophilicity": ("lipophilicity", {"RMSE": "at most 0.67"}),
    "molecules-lipophilicity-ensemble": (
        "lipophilicity, an ensemble of 5",
        {"RMSE": "at most 0.63"},
    ),
    "molecules-bbbp": ("bbbp", {"ROC-AUC": "0.73", "log loss": "under 0.8"}),
}


def _whole_runs(found: list[Record]) -> dict[str, Record]:
    cases = links.newest(found, {name: links.Row(title) for name, (title, _) in ROWS.items()})
    return {name: case for name, case in cases.items() if not case["most_epochs"]}


def _cell(figure: Record) -> str:
    deviation = "" if figure["deviation"] is None else f" ± {figure['deviation']:.3f}"
    return f"{figure['mean']:.3f}{deviation} ({figure['seeds']})"


def summary_table(found: list[Record]) -> list[str]:
    if not (cases := _whole_runs(found)):
        return []
    rows = [
        (title, figure, _cell(cases[name]["figures"][figure]) if name in cases else MISSING, target)
        for name, (title, wanted) in ROWS.items()
        for figure, target in wanted.items()
    ]
    devices = dict.fromkeys(case["record"]["hardware"]["device_name"] for case in cases.values())
    header = ["Data", "Metric", "cugat (seeds)", "Target"]
    return [table(header, rows), f"These ran on {' and '.join(devices)}.\n"]


def targets(found: list[Record]) -> Iterator[tuple[str, str, str, str]]:
    cases = _whole_runs(found)
    for name, (title, wanted) in ROWS.items():
        for figure, target in wanted.items():
            measured = f"{cases[name]['figures'][figure]['mean']:.3f}" if name in cases else MISSING
            yield "Any", f"Molecules of {title}: {figure}", target, measured
