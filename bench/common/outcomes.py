"""Turns a measurement, or its failure, into a row of a record."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from common import inputs, records
from common.inputs import MissingDataError, SkipError
from common.records import Record, scaled


def attempt(
    case: str, contender: str, measure: Callable[[], dict[str, Any]], deadline: float
) -> Record:
    """Prints the row too. `deadline` is on the clock of time.monotonic."""
    entry: Record = {"name": case, "contender": contender, "status": "verified"}
    try:
        if time.monotonic() > deadline:
            raise SkipError("past the time limit")
        entry |= measure()
        line = f"{scaled(entry['seconds'], 's'):>9} {scaled(entry.get('peak_bytes'), 'B'):>9}"
    except torch.OutOfMemoryError:
        entry |= {"status": "skipped", "reason": "does not fit"}
    except (SkipError, MissingDataError) as error:
        entry |= {"status": "skipped", "reason": str(error)}
    except Exception as error:  # One peer's trouble must not cost the other figures.
        entry |= {"status": "failed", "reason": f"{type(error).__name__}: {error}"[:500]}
    if "reason" in entry:
        line = f"{entry['status']}: {entry['reason']}"
    print(f"{case:44} {contender:20} {line}", flush=True)
    return entry


def finish(record: Record, path: Path, publish: bool) -> int:
    """Gives the script's exit status."""
    print(f"Wrote {path}")
    if publish:
        import publish as page  # It needs matplotlib, which a GPU machine may lack.

        page.publish(records.RESULTS, inputs.ROOT / "docs")
    return int(any(entry.get("status") == "failed" for entry in record["cases"]))
