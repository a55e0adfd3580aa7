"""The JSON records of bench/results/, whose names start with the program that made them."""

import json
import math
import re
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).resolve().parents[1] / "results"

Record = dict[str, Any]


def default_path(kind: str, record: Record) -> Path:
    device = re.sub(r"[^a-z0-9]+", "-", record["hardware"]["device_name"].lower()).strip("-")
    return RESULTS / f"{kind}-{device}.json"


def write(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".part")
    draft.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n")
    draft.replace(path)


def cases_in(path: Path) -> list[Record]:
    """Those of the record at `path`, if there is one, each with the commit that it measured."""
    if not path.exists():
        return []
    record = json.loads(path.read_text())
    return [{"commit": record["commit"]} | case for case in record["cases"]]


def joined(record: Record, earlier: list[Record]) -> Record:
    """Adds the earlier cases that were not run again. A case's contenders stay those of one run."""
    names = {case["name"] for case in record["cases"]}
    kept = [case for case in earlier if case["name"] not in names]
    return record | {"cases": kept + record["cases"]}


def read(folder: Path, kind: str) -> list[Record]:
    """Oldest first, with those that scripts/gpu-check has wrapped."""
    found = [json.loads(path.read_text()) for path in folder.glob(f"{kind}-*.json")]
    for path in folder.glob("gpu-check-*.json"):
        found.append(json.loads(path.read_text())["figures"].get(kind))
    return sorted(filter(None, found), key=lambda record: record["date"])


def best_peer(record: Record, case: str, key: str = "seconds") -> Record | None:
    """Of a case's contenders that are not cugat's, the one with the least `key`."""
    found = [each for each in record["cases"] if each["name"] == case and key in each]
    peers = [each for each in found if not each["contender"].startswith("cugat")]
    return min(peers, key=lambda each: each[key], default=None)


def scaled(value: float | None, unit: str) -> str:
    """Three digits and an SI prefix."""
    if not value:
        return ""
    value = float(f"{value:.3g}")
    power = min(max(math.floor(math.log10(value) / 3), -3), 4)
    return f"{value / 1000**power:.3g} {'nµm kMGT'[power + 3].strip()}{unit}".strip()
