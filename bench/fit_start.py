#!/usr/bin/env python3
"""How long cugat.fit takes on DataFrames until its first epoch.

It times the package on PYTHONPATH, so run it in turns to compare two builds.
"""

import argparse
import time

import numpy as np
import pandas as pd

import cugat

FLOATS, CATEGORIES, CLASSES = 45, 3, 4  # With the id and the label, 50 columns.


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

    # With no epoch, all that follows the start is one test of the smallest model.
    small = {"depth": 1, "width": 8, "heads": 1, "baselines": False, "report": False}
    fit, start, processor = cugat.fit, time.perf_counter(), time.process_time()
    fit(nodes, edges, epochs=0, device=arguments.device, verbose=False, **small)
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    print(f"{seconds:.1f} s, of which processors were busy for {processor:.1f} s")


if __name__ == "__main__":
    main()
