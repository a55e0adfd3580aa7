"""bench/sass.py, and that the kernels are as lean as their record says."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).parents[2] / "bench"
sys.path.insert(0, str(BENCH))
import sass  # noqa: E402

# Two edges a turn. The loop at 0x80 is inside that at 0x10, and the one that stores is around both.
LISTING = """
MOV R0, RZ
LDG.E.128 R4, [R2.64]
LDG.E.128 R8, [R2.64]
@P0 BRA 0x70
@P1 LDG.E R1, [R2.64]
IMAD R1, R1, 0x21f0aaad, RZ
BRA 0x80
MOV R1, RZ
SHFL.BFLY PT, R1, R1, R0, 0x1f
@P2 BRA 0x80
LDG.E.64 R2, [R2.64]
@P3 BRA 0x10
STG.E.128 [R2.64], R4
@P4 BRA 0x0
"""


def test_a_turn_is_counted_with_and_without_its_dropout():
    walk = sass.Walk("", "", 1, (0, 0), 4, 0, 1)
    counted = sass.count(walk, "fp32", LISTING.strip().splitlines())
    assert (counted["instructions"], counted["with_dropout"]) == (8 / 2, 10 / 2)
    assert counted["lane_bytes"] == counted["least_lane_bytes"] == 20
    assert (counted["least_instructions"], counted["edge_bytes"]) == (8, 260)


def test_no_kernel_has_grown_past_its_recorded_counts(compile_commands, tmp_path):
    if not any("sm_90" in entry["command"] for entry in compile_commands):
        pytest.skip("this is no build for sm_90")
    subprocess.run([sys.executable, BENCH / "sass.py", "--output", tmp_path / "now"], check=True)
    now = json.loads((tmp_path / "now").read_text())
    recorded = json.loads((BENCH / "results/sass-sm_90.json").read_text())
    if now["nvcc"] != recorded["nvcc"]:
        pytest.skip("the record is of another compiler")
    for case, before in zip(now["cases"], recorded["cases"], strict=True):
        assert case["lane_bytes"] <= before["lane_bytes"], case["name"]
        assert case["least_instructions"] <= case["instructions"] <= 1.05 * before["instructions"]
