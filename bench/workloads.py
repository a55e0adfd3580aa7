#!/usr/bin/env python3
"""Times whole jobs: epochs of the general model beside its peers, large graphs, and loading.

See docs/benchmarks.md.
"""

import argparse
import functools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from common import inputs, outcomes, records
from common.inputs import BenchError
from generated import PRODUCTS
from jobs import command_cases, csv_case, epoch_cases, link_case, table_cases
from jobs.cases import Contenders, Settings

# Each kind of case, and its usual data or size. The quick come first, for a time limit's sake.
KINDS: dict[str, tuple[Callable[[str, Settings], Contenders], str]] = {
    "graphs": (epoch_cases.graphs, "tu/NCI1.zip"),
    "full": (epoch_cases.full, "npz/tolokers.npz"),
    "together": (command_cases.together, "cora"),
    "load": (csv_case.load, "10000000"),
    "links": (link_case.step, "gowalla"),
    "tables": (table_cases.tables, "dblp"),
    "dated": (table_cases.dated, "f1"),
    "top": (command_cases.top, "100000"),
    "step": (command_cases.step, "400000"),
    "sampled": (epoch_cases.sampled, "500000"),
    "products": (command_cases.products, str(PRODUCTS.nodes)),
    "shop": (table_cases.shop, "20000000"),
}
MIN_SIZE = 200


def case_argument(text: str) -> tuple[str, str]:
    kind, _, data = text.partition(":")
    if kind not in KINDS:
        raise argparse.ArgumentTypeError(f"there is no case {kind}; choose from {', '.join(KINDS)}")
    usual = KINDS[kind][1]
    if data and usual.isdecimal() and not (data.isdecimal() and int(data) >= MIN_SIZE):
        raise argparse.ArgumentTypeError(f"{kind} needs a size of {MIN_SIZE} or more, not {data}")
    return kind, data or usual


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    usual = ", ".join(f"{kind}:{data}" for kind, (_, data) in KINDS.items())
    add("cases", nargs="*", type=case_argument, metavar="KIND[:DATA|SIZE]", help=f"[{usual}]")
    add("--repeats", type=inputs.count, default=3, help="samples of each time")
    add("--pyg-python", default=sys.executable, metavar="PYTHON", help="one that has pyg-lib")
    add("--dgl-python", default=sys.executable, metavar="PYTHON", help="one that has DGL")
    add("--eager-only", action="store_true", help="spare the minutes that torch.compile takes")
    add("--scratch", type=Path, metavar="FOLDER", help="keep the generated graphs here, for reuse")
    add("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    add("--time-limit", type=float, default=float("inf"), metavar="SECONDS")
    add("--output", type=Path, help="write the record here, and leave the docs as they are")
    return parser.parse_args()


def run(options: argparse.Namespace, scratch: Path) -> int:
    settings = Settings(
        options.device,
        options.repeats,
        scratch,
        options.pyg_python,
        options.dgl_python,
        options.eager_only,
    )
    record = inputs.new_record(options.device)
    path = options.output or records.default_path("workloads", record)
    earlier = [] if options.output else records.cases_in(path)
    deadline = time.monotonic() + options.time_limit
    for kind, data in options.cases or map(case_argument, KINDS):
        name, prepare = f"{kind}/{Path(data).stem}", functools.partial(KINDS[kind][0], data)
        try:
            contenders = prepare(settings) if time.monotonic() <= deadline else {}
        except inputs.MissingDataError as error:
            print(f"{name:44} skipped: {error}")
            continue
        for contender, measure in contenders.items():
            record["cases"].append(outcomes.attempt(name, contender, measure, deadline))
            records.write(path, records.joined(record, earlier))
    if not record["cases"]:
        raise BenchError("no case could run")
    return outcomes.finish(record, path, publish=options.output is None)


def main() -> int:
    options = parse()
    sys.path.insert(0, str(inputs.BUILD / "python"))
    with tempfile.TemporaryDirectory() as folder:
        return run(options, (options.scratch or Path(folder)).resolve())


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError) as failure:
        sys.exit(f"workloads.py: {failure}")
