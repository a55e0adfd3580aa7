"""Markdown tables, and the headings and cells that several of them share."""

from collections.abc import Iterable, Sequence

from common.records import Record, scaled

MISSING = "not measured"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|").replace("<", "&lt;") for cell in line) + " |\n"
        for line in lines
    )


def heading(record: Record) -> str:
    facts = [f"commit {record['commit']}", record["date"][:10]]
    if versions := record.get("versions"):
        facts.append(f"torch {versions['torch']}, PyG {versions['pyg']}")
    if variants := record["hardware"].get("variants"):
        facts.append(f"variants `{variants}`")
    return f"**{record['hardware']['device_name']}**, {', '.join(facts)}:\n\n"


def newest_by_device(found: list[Record]) -> list[Record]:
    return list({record["hardware"]["device_name"]: record for record in found}.values())


def time_cell(case: Record) -> str:
    if "seconds" not in case:
        return f"{case['status']}: {case.get('reason', 'not timed')}".splitlines()[0]
    return scaled(case["seconds"], "s") + (f" ± {case['spread']:.0%}" if case["spread"] else "")


def metric_cell(metric: Record) -> str:
    deviation = "" if metric["deviation"] is None else f" ± {100 * metric['deviation']:.2f}"
    return f"{100 * metric['mean']:.2f}{deviation} ({metric['seeds']})"
