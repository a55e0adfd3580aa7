import json
import re

import pytest
from bench_support import BUILD, cases_of, emulated, run, shared_data

BENCH = (BUILD / "cugat-bench", "--device", "cpu")
BRIEFLY = ("--sample-time", 1e-5)
TIMES = {"seconds", "spread", "edges_per_second", "share_of_copy", "plan_seconds"}


def test_every_cpu_case_verifies(rings):
    cases = cases_of(run(*BENCH, rings, "powerlaw:1500:6000:900", "--all", "--verify", "--json"))
    assert {case["status"] for case in cases.values()} == {"verified"}
    assert {name.split("/")[0] for name in cases} == {
        *("copy", "epoch", "general", "step", "seeds", "sampled", "layer", "kernel")
    }
    assert cases["layer/rings/4x256/fp16/staged/both"]["edges"] == 72
    assert not cases["epoch/rings/dense/staged/all-rows"]["generated"]
    assert cases["layer/powerlaw:1500:6000:900/1x64/bf16/fused/forward"]["generated"]


def test_figures_follow_from_the_time_and_the_documented_bytes():
    done = run(*BENCH, "powerlaw:100:700:50", "--filter", "^layer.*8x8/fp32", "--json", *BRIEFLY)
    record, cases = json.loads(done.stdout), cases_of(done)
    assert record["hardware"]["device"] == "cpu"
    assert record["commit"] in done.stderr.splitlines()[0]
    name = "layer/powerlaw:100:700:50/8x8/fp32/{}".format
    forward, both = cases[name("fused/forward")], cases[name("fused/both")]
    assert forward["bytes"] == 800 * (4 + 32 + 256)
    assert both["bytes"] == 700 * (8 + 4 * 32 + 2 * 256) + 100 * (8 + 12 * 32 + 7 * 256)
    assert both["edges_per_second"] == pytest.approx(700 / both["seconds"])
    copy = cases["copy"]["bytes"] / cases["copy"]["seconds"]
    assert both["share_of_copy"] == pytest.approx(both["bytes"] / both["seconds"] / copy)
    assert both["peak_bytes"] > max(forward["peak_bytes"], 5 * 100 * 256)
    assert both["plan_seconds"] > 0
    assert re.search(r"fused/both \* +[\d.]+ [num]s +\d+% .*B/s", done.stderr)


def test_the_usual_cases_on_real_data():
    pattern = "^epoch/c.*/sparse/fused/pruned|^load|^layer/tolokers/8x8/fp32/fused/both|^scale/1x"
    cases = cases_of(
        run(*BENCH, "--verify", "--json", "--filter", pattern, CUGAT_DATA=shared_data())
    )
    assert [case["status"] for case in cases.values()] == ["verified"] * 6
    assert cases["layer/tolokers/8x8/fp32/fused/both"]["edges"] == 2 * 519_000 + 11_758


def test_missing_data_and_the_time_limit_skip_with_a_reason(tmp_path):
    pattern = "^layer/tolokers/8x8/fp32/fused/both"
    done = run(*BENCH, "--verify", "--filter", pattern, CUGAT_DATA=tmp_path)
    assert re.search(r"both +skipped: .*tolokers\.npz", done.stdout)
    done = run(*BENCH, "powerlaw:9:9:3", "--verify", "--time-limit", 1e-9)
    assert "skipped: past the time limit" in done.stdout
    assert "1 verified" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["powerlaw:10:200:5"], "no graph has 10 nodes, 200 edges and a longest row of 5"),
        (["powerlaw:0:0:0"], "no graph has 0 nodes"),
        (["powerlaw:10:x:5"], "expected powerlaw:NODES:EDGES:LONGEST_ROW"),
        (["powerlaw:10:3000000000:5"], "3000000000"),
        (["no-such-folder/"], "no-such-folder"),
        ([""], "DATA is empty"),
        (["--filter", "("], "not a regular expression"),
        (["--filter", "nothing"], "no case matches nothing"),
        (["--sample-time", "nan"], "--sample-time must be above 0"),
        (["--threads", "-1"], "threads"),
        (["--export", "folder"], "--export takes one DATA"),
        (["--tune"], "--tune sweeps a GPU's launch shapes"),
        (["--fast"], "--fast"),
    ],
)
def test_bad_arguments_get_one_line(arguments, message):
    done = run(*BENCH, *arguments, status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_the_gpu_cases_verify_on_the_emulated_device_and_show_no_time(rings):
    pattern = "^epoch|^general|^cohort|^step|^seeds"
    pattern += "|/8x8/fp32/|/8x8/bf16/fused/both|/4x256/fp32/cusparse/both"
    done = run(emulated("cugat-bench"), rings, "--filter", pattern, "--json")
    cases = cases_of(done)
    assert json.loads(done.stdout)["hardware"]["device_name"] == "emulated device"
    assert {case["status"] for case in cases.values()} == {"verified"}
    assert {"epoch/rings/cublas/fused/pruned/graph", "kernel/rings/8x8/fp32/cusparse/sddmm"} < {
        *cases
    }
    assert not any(TIMES & case.keys() for case in cases.values())
    assert not re.search(r"\d [num]?s\b", done.stderr)
    alone = cases["epoch/rings/sparse/fused/pruned/graph"]["graphs"]
    assert alone == cases["cohort/rings/32"]["graphs"] == [{"nodes": 16, "longest_chain": 10}]
    assert "graphs" not in cases["epoch/rings/sparse/fused/pruned/eager"]
    assert "graph of 16 nodes, longest chain 10" in done.stderr


def test_cusparse_handles_a_directed_graph_with_a_split_row_and_empty_ones():
    graph = "powerlaw:2100:2403:2100"
    done = run(emulated("cugat-bench"), graph, "--filter", "1x64/fp32/cusparse/both", "--json")
    assert cases_of(done)[f"layer/{graph}/1x64/fp32/cusparse/both"]["status"] == "verified"


def test_tuning_verifies_every_launch_shape_and_writes_the_file_of_autotune(tmp_path, rings):
    cache = {"XDG_CACHE_HOME": tmp_path, "CUGAT_VARIANTS": ""}
    done = run(emulated("cugat-bench"), "--tune", "powerlaw:18:30:17", "--json", **cache)
    assert [case["status"] for case in cases_of(done).values()] == ["verified"] * 150
    assert "tuning" not in json.loads(done.stdout)
    found = json.loads(done.stdout)["autotune"]
    assert (set(found["verdicts"].values()), found["chosen"]) == ({"agrees"}, "plain")
    assert run(emulated("cugat"), "autotune", "--if-needed", **cache).stderr == ""

    (file,) = tmp_path.rglob("*.txt")
    file.write_text(file.read_text().replace("plain", "unforked_validation"))
    case = "epoch/rings/sparse/fused/pruned/graph"
    done = run(emulated("cugat-bench"), rings, "--filter", case, "--json", **cache)
    assert json.loads(done.stdout)["hardware"]["variants"] == "unforked_validation"
    (graph,) = cases_of(done)[case]["graphs"]
    assert graph["longest_chain"] == graph["nodes"]
