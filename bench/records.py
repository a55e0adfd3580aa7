"""The JSON records of bench/results/, whose names start with the program that made them."""

import json
import math
import re
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).resolve().parent / "results"

Record = dict[str, Any]


def default_path(kind: str, record: Record) -> Path:
    device = re.sub(r"[^a-z0-9]+", "-", record["hardware"]["device_name"].lower()).strip("-")
    return RESULTS / f"{kind}-{device}.json"


def write(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".part")
    draft.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n")
    draft.replace(path)


def read(folder: Path, kind: str) -> list[Record]:
    """Oldest first, with those that scripts/gpu-check has wrapped."""
    found = [json.loads(path.read_text()) for path in folder.glob(f"{kind}-*.json")]
    for path in folder.glob("gpu-check-*.json"):
        found.append(json.loads(path.read_text())["figures"].get(kind))
    return sorted(filter(None, found), key=lambda record: record["date"])


def scaled(value: float | None, unit: str) -> str:
    """Three digits and an SI prefix."""
    if not value:
        return ""
    value = float(f"{value:.3g}")
    power = min(max(math.floor(math.log10(value) / 3), -3), 4)
    return f"{value / 1000**power:.3g} {'nµm kMGT'[power + 3].strip()}{unit}".strip()
