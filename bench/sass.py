#!/usr/bin/env python3
"""Counts what each main kernel spends on an edge, from its SASS.

It needs no GPU, and times nothing. bench/results/kernels.md has the method.
"""

import argparse
import datetime
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import records
from common.records import Record

ARCHITECTURE = "sm_90"
ACCESS = {"fp32": "Access<float, 4>", "bf16": "Access<__nv_bfloat16, 8>"}
HASH_MULTIPLIER = "0x21f0aaad"  # Of kernels/base/runtime/dropout.h.
HEADS = WIDTH = 8


@dataclass(frozen=True)
class Walk:
    """An operation of reduce_rows, and the least that its formula asks of a lane for an edge."""

    title: str
    operation: str  # With {} for its Access, if it takes one.
    rows: int  # Arrays of which it gathers a 16-byte word.
    head_bytes: tuple[int, int]  # Gathered for the head: as stored, and the least.
    edge_bytes: int  # The neighbour's number, and any weight.
    scalar_steps: int
    element_steps: int

    def least_lane_bytes(self) -> int:
        return 16 * self.rows + self.head_bytes[1] + self.edge_bytes

    def least_instructions(self, precision: str) -> int:
        """Each load also needs its address, and each gathered bf16 must be widened."""
        loads = self.rows + bool(self.head_bytes[0]) + self.edge_bytes // 4
        if precision == "fp32":
            return 2 * loads + self.scalar_steps + 4 * self.element_steps
        return 2 * loads + self.scalar_steps + 8 * (self.element_steps + self.rows)

    def edge_total(self, precision: str) -> int:
        """The distinct bytes that all lanes of an edge load."""
        row = HEADS * WIDTH * (4 if precision == "fp32" else 2)
        return self.rows * row + HEADS * self.head_bytes[0] + self.edge_bytes


WALKS = [
    Walk("GAT forward", "AttendRow<{}, false, false>", 1, (4, 4), 4, 9, 1),
    Walk("GAT forward, training", "AttendRow<{}, true, false>", 1, (4, 4), 4, 11, 2),
    Walk("GAT backward", "GatherSource<{}, false>", 1, (16, 12), 4, 11, 2),
    Walk("GATv2 forward", "AttendDynamicRow<{}, (Scoring)0, true>", 1, (0, 0), 4, 7, 5),
    Walk("GATv2 by target", "GatherDynamic<{}, (Scoring)0, true, true>", 1, (0, 0), 4, 10, 8),
    Walk("GATv2 by source", "GatherDynamic<{}, (Scoring)0, false, true>", 2, (16, 8), 4, 10, 8),
    Walk("Dot product forward", "AttendDynamicRow<{}, (Scoring)1, true>", 2, (0, 0), 4, 7, 2),
    Walk("Dot product by target", "GatherDynamic<{}, (Scoring)1, true, true>", 2, (0, 0), 4, 10, 3),
    Walk(
        "Dot product by source", "GatherDynamic<{}, (Scoring)1, false, true>", 2, (16, 8), 4, 10, 4
    ),
    Walk("Sparse projection", "ProjectRow", 1, (0, 0), 8, 0, 1),
    Walk("Its weight's gradient", "SumWeightGradient", 1, (0, 0), 8, 0, 1),
]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def disassemble(binary: Path) -> dict[str, list[str]]:
    """The instructions of each operation's one_model<ReduceRows<...>>."""
    wheels = [str(folder) for path in sys.path for folder in Path(path).glob("nvidia/*/bin")]
    os.environ["PATH"] = os.pathsep.join([*wheels, os.environ["PATH"]])
    if not shutil.which("cuobjdump"):
        raise OSError("cuobjdump is missing; `scripts/test` installs it in build/venv")
    listing = output_of("cuobjdump", "-sass", "-arch", ARCHITECTURE, binary)
    parts = re.split(r"Function : (\S+)", listing)
    if len(parts) == 1:
        raise OSError(f"{binary} has no machine code for {ARCHITECTURE}")
    kernels = {}
    for name, code in zip(
        output_of("c++filt", *parts[1::2]).splitlines(), parts[2::2], strict=True
    ):
        plain = re.sub(r"cugat::(cuda::)?|\(anonymous namespace\)::| (?=>)", "", name)
        if match := re.match(r"void one_model<ReduceRows<(.*?)>>\(bool, Reduce", plain):
            kernels[match[1]] = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?) ?;", code)
    return kernels


def branch_target(instruction: str) -> int | None:
    match = re.search(r"\bBRA\b.*0x(\w+)", instruction)
    return int(match[1], 16) // 16 if match else None


def one_turn(code: list[str], dropout: bool) -> list[str]:
    """The longest way once through the loop over edges. An inner loop counts once."""

    def holds(loop: range, pattern: str) -> bool:
        return any(re.search(pattern, code[at]) for at in loop)

    targets = list(map(branch_target, code))
    loops = [range(to, at + 1) for at, to in enumerate(targets) if to is not None and to <= at]
    gathering = [each for each in loops if holds(each, r"LDG\S*\.128") and not holds(each, "STG")]
    loop = min((each for each in gathering if holds(each, HASH_MULTIPLIER)), key=len)

    ways = {loop[-1]: [code[loop[-1]]]}  # From an instruction to the loop's end.
    for at in reversed(loop[:-1]):
        always = re.fullmatch(r"BRA 0x\w+", code[at])
        onward = [ways[to] for to in (targets[at], None if always else at + 1) if to in ways]
        if onward and (dropout or HASH_MULTIPLIER not in code[at]):
            ways[at] = [code[at], *max(onward, key=len)]
    return ways[loop[0]]


def loaded_bytes(instruction: str) -> int:
    match = re.search(r"\bLDG\S*?(?:\.(64|128))?(?:\.CONSTANT)? ", instruction)
    return int(match[1] or 32) // 8 if match else 0


def count(walk: Walk, precision: str, code: list[str]) -> Record:
    turn = one_turn(code, dropout=False)
    loads = list(map(loaded_bytes, turn))
    edges = loads.count(16) / (walk.rows + (walk.head_bytes[0] == 16))
    return {
        "name": walk.title,
        "precision": precision,
        "lane_bytes": sum(loads) / edges,
        "least_lane_bytes": walk.least_lane_bytes(),
        "edge_bytes": walk.edge_total(precision),
        "instructions": len(turn) / edges,
        "least_instructions": walk.least_instructions(precision),
        "with_dropout": len(one_turn(code, dropout=True)) / edges,
    }


def count_all(binary: Path) -> list[Record]:
    kernels = disassemble(binary)
    return [
        count(walk, precision, kernels[walk.operation.format(access)])
        for walk in WALKS
        for precision, access in ACCESS.items()
        if precision == "fp32" or "{}" in walk.operation
    ]


def main() -> None:
    root = Path(__file__).resolve().parents[1]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, help="write the record here, and leave the docs")
    options = parser.parse_args()
    build = Path(os.environ.get("CUGAT_BUILD", root / "build"))
    binary = build / "kernels/libcugat_cuda_kernels_only.a"
    if not binary.exists():
        raise OSError(f"{build} holds no build by nvcc; `scripts/test` makes one")
    compiler = max(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"))
    record = {
        "date": datetime.datetime.now(datetime.timezone.utc).strftime("%FT%TZ"),
        "architecture": ARCHITECTURE,
        "nvcc": re.findall(r'CUDA_COMPILER_VERSION "(.*)"', compiler.read_text())[0],
        "cases": count_all(binary),
    }
    path = options.output or records.RESULTS / f"sass-{ARCHITECTURE}.json"
    records.write(path, record)
    print(f"Wrote {path}")
    if options.output is None:
        import publish  # It needs matplotlib.

        publish.publish(records.RESULTS, root / "docs")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"sass.py: {failure}")
