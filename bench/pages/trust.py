"""The table and the targets of what the default model of nodes gives beside its score."""

from collections.abc import Iterator

from common.records import Record

from pages import links
from pages.cells import MISSING, metric_cell, table

SETS = ("counties", "airports", "bitcoin", "tolokers", "minesweeper", "facebook")
# The data, the key of its record, what that is, and the target.
TARGETS = (
    ("facebook", "cugat", "accuracy", "95.5%"),
    ("facebook", "no_labels", "accuracy with no label known", "88%"),
    ("minesweeper", "cugat", "ROC-AUC", "97.5%"),
    *(
        (data, "calibration_error", "calibration error", "under 4%")
        for data in ("airports", "tolokers", "facebook")
    ),
    ("counties", "coverage", "coverage of the 90% interval", "87%"),
    ("counties", "coverage", "coverage of the 90% interval", "at most 93%"),
)


def _calibrated_runs(found: list[Record]) -> dict[str, Record]:
    cases = links.newest(found, {f"general-{data}": links.Row(data) for data in SETS})
    return {
        name.removeprefix("general-"): case
        for name, case in cases.items()
        if not case["most_epochs"] and case.keys() & {"calibration_error", "coverage"}
    }


def summary_table(found: list[Record]) -> list[str]:
    rows = [
        (
            data,
            "Yes" if case["label_inputs"] else "No",
            links.percent(case["no_labels"]) if "no_labels" in case else "",
            *(
                metric_cell(case[key]) if key in case else ""
                for key in ("calibration_error", "coverage")
            ),
        )
        for data, case in _calibrated_runs(found).items()
    ]
    header = ["Data", "Reads labels", "Score with none, %", "Calibration error, %", "Coverage, %"]
    return [table(header, rows)] if rows else []


def targets(found: list[Record]) -> Iterator[tuple[str, str, str, str]]:
    cases = _calibrated_runs(found)
    for data, key, figure, target in TARGETS:
        case = cases.get(data, {})
        reads_none = key == "no_labels" and not case.get("label_inputs")
        value = case.get("cugat" if reads_none else key)
        mean = value["mean"] if isinstance(value, dict) else value
        measured = MISSING if mean is None else links.percent(mean) + "%"
        yield "Any", f"Nodes of {data}: {figure}", target, measured
