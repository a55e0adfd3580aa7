#!/usr/bin/env python3
"""How long cugat.fit takes on DataFrames until its first epoch.

It times the package on PYTHONPATH, so run it in turns to compare two builds.
"""

import argparse
import contextlib
import io
import time
from typing import Any

import numpy as np
import pandas as pd

import cugat

FLOATS, CATEGORIES, CLASSES = 45, 3, 4  # With the id and the label, 50 columns.


class Stopwatch(io.StringIO):
    """Notes when the summary's line on the device is printed, which the first epoch follows."""

    ready: float

    def write(self, text: str) -> int:
        if text.startswith("device"):
            self.ready = time.perf_counter()
        return super().write(text)


def make_frames(rows: int, edges: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng(0)
    nodes = pd.DataFrame(random.normal(size=(rows, FLOATS))).add_prefix("x_")
    for column in range(CATEGORIES):
        codes = random.integers(5, size=rows)
        nodes[f"kind_{column}"] = pd.Categorical.from_codes(codes, pd.Index(list("abcde")))
    nodes = nodes.assign(id=np.arange(rows), label=random.integers(CLASSES, size=rows))
    ends = random.integers(rows, size=(edges, 2))
    return nodes, pd.DataFrame(ends, columns=["source", "target"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--edges", type=int, default=4_000_000)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    nodes, edges = make_frames(arguments.rows, arguments.edges)

    small: dict[str, Any] = {
        "depth": 1,
        "width": 8,
        "heads": 1,
        "baselines": False,
        "report": False,
    }
    fit, output, start = cugat.fit, Stopwatch(), time.perf_counter()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(io.StringIO()):
        fit(nodes, edges, epochs=0, device=arguments.device, **small)
    print(f"ready for the first epoch after {output.ready - start:.1f} s")


if __name__ == "__main__":
    main()
