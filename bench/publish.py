#!/usr/bin/env python3
"""Writes every table of figures from the records in bench/results/.

The README and docs/benchmarks.md get one figure for each piece of work, and the pages beside the
records get them all. A page marks each table's place with a comment that names it.
"""

import re
from pathlib import Path

from common import records
from pages import chart, details, summary
from pages.cells import newest_by_device


def sections(folder: Path) -> dict[str, str]:
    tables = summary.tables(folder) | details.tables(folder)
    return {name: "\n".join(parts) or "Not measured.\n" for name, parts in tables.items()}


def fill(page: str, folder: Path) -> str:
    parts = sections(folder)
    return re.sub(
        r"(<!-- (\w+): from bench/publish\.py -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{parts[match[2]]}\n{match[3]}",
        page,
        flags=re.DOTALL,
    )


def publish(folder: Path, docs: Path) -> None:
    for page in (docs.parent / "README.md", docs / "benchmarks.md", *folder.glob("*.md")):
        page.write_text(fill(page.read_text("utf-8"), folder), "utf-8")
    if compared := newest_by_device(records.read(folder, "compare")):
        chart.draw(compared, docs / "images/benchmarks.svg")


if __name__ == "__main__":
    publish(records.RESULTS, records.RESULTS.parents[1] / "docs")
