"""From CSV files with text ids to arrays of node numbers on the disk, in cugat and in pandas."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from common import inputs, meters
from common.inputs import BenchError
from numpy.typing import NDArray

from jobs.cases import Contenders, Settings

EDGES_PER_NODE = 10
ENDS = ("source", "target")


def _write_tables(folder: Path, edges: int) -> NDArray[np.int64]:
    """Gives the edges' ends, [2, edges]."""
    numbers = np.arange(edges // EDGES_PER_NODE)
    ends = np.random.default_rng(0).integers(len(numbers), size=(2, edges))
    ids = pyarrow.array([f"n{number}" for number in numbers])
    tables = {
        "nodes.csv": {"id": ids, "label": numbers % 5, "size": numbers % 97},
        "edges.csv": {name: ids.take(end) for name, end in zip(ENDS, ends, strict=True)},
    }
    folder.mkdir(parents=True, exist_ok=True)
    plain = pyarrow.csv.WriteOptions(quoting_style="none")
    for name, columns in tables.items():
        pyarrow.csv.write_csv(pyarrow.table(columns), folder / name, plain)
    return ends


def _with_pandas(tables: Path, output: Path, engine: Literal["c", "pyarrow"]) -> None:
    nodes, edges = (
        pd.read_csv(tables / f"{name}.csv", engine=engine, dtype_backend="pyarrow")
        if engine == "pyarrow"
        else pd.read_csv(tables / f"{name}.csv")
        for name in ("nodes", "edges")
    )
    codes, _ = pd.factorize(pd.concat([nodes["id"], *(edges[name] for name in ENDS)]))
    output.mkdir(exist_ok=True)
    np.save(output / "edge_index.npy", codes[len(nodes) :].astype(np.int32).reshape(2, -1))


def load(size: str, settings: Settings) -> Contenders:
    tables = settings.scratch / "tables"
    ends = _write_tables(tables, int(size))

    def measure(name: str, convert: Callable[[Path], object]) -> dict[str, Any]:
        output = settings.scratch / f"tables-by-{name}"
        samples = [
            meters.time_once(lambda: convert(output), "cpu") for _ in range(settings.repeats)
        ]
        if not np.array_equal(np.load(output / "edge_index.npy"), ends):
            raise BenchError("the edges were loaded wrongly")
        return meters.summary(samples)

    ways: dict[str, Callable[[Path], object]] = {
        "cugat": functools.partial(inputs.run, "cugat", "convert", tables),
        "pandas": functools.partial(_with_pandas, tables, engine="c"),
        "pandas pyarrow": functools.partial(_with_pandas, tables, engine="pyarrow"),
    }
    return {name: functools.partial(measure, name, way) for name, way in ways.items()}
