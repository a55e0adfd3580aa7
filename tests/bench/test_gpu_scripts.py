"""The scripts for GPU machines and for CI, with stand-ins for NVIDIA's tools and slow programs."""

import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import types

import pytest
from bench_support import BUILD, ROOT, cases_of, emulated, run, shared_data

CHECK, PROFILE = ROOT / "scripts/gpu-check", ROOT / "scripts/profile"
BUNDLE = ROOT / "scripts/gpu-bundle"
PASSES = "echo '[       OK ] A.B/gpu (3 ms)'"
SKIPS = "echo '[  SKIPPED ] A.C/gpu (0 ms)'; echo '[  SKIPPED ] 1 test, listed below:'"

TRAINS = """echo '{"runs":[{"test_metric":0.83,"history":{"val_loss":[1,2]}}]}'"""
TUNES = """echo '{"chosen":"async_gathers,tensor_tiles"}'"""


class Machine:
    """A folder that serves as the build and as the start of PATH."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.stem = folder, folder / "gpu-check/gpu-check-made-up-gpu-1"
        self.settings = {"CUGAT_BUILD": str(folder), "PATH": f"{folder}:{os.environ['PATH']}"}

    def install(self, name, body):
        (self.folder / name).write_text(f"#!/bin/bash\n{body}\n")
        (self.folder / name).chmod(0o755)

    def __call__(self, *command, status=0, **more):
        return run(*command, status=status, cwd=self.folder, **self.settings, **more)

    def record(self):
        return json.loads(self.stem.with_suffix(".json").read_text())

    def statuses(self):
        return {name: step["status"] for name, step in self.record()["steps"].items()}

    def archived(self, name):
        with tarfile.open(self.stem.with_suffix(".tar.gz")) as archive:
            return archive.extractfile(f"{self.stem.name}.outputs/{name}").read().decode()


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path / "a machine")
    made.install("nvidia-smi", """[[ $1 == *name ]] && echo 'Made-up "GPU" 1' || echo 999.1""")
    made.install("cugat-tests", f"((CUGAT_REQUIRE_GPU)) && {PASSES}")
    made.install("cugat", f"[[ $1 == autotune ]] && {TUNES} || {TRAINS}")
    made.install("cugat-bench", """echo '{"cases":[]}' >"${!#}" """)
    made.install("compute-sanitizer", '[[ $2 != racecheck ]] || { echo "a race"; exit 1; }')
    made.install("ncu", r"""printf '"Kernel Name","a\\b"\n"k",1\n'""")
    return made


def test_gpu_check_carries_on_and_leaves_a_record_and_an_archive(machine):
    done = machine(CHECK, status=1, PYTHON="no-such-python")
    record, statuses = machine.record(), machine.statuses()
    assert (record["gpu"], record["driver"]) == ('Made-up "GPU" 1', "999.1")
    assert list(statuses)[:4] == ["cora", "suite", "tune", "bench"]
    assert {name: status for name, status in statuses.items() if status != "passed"} == {
        "racecheck": "failed",
        "python": "skipped",
        "compare": "skipped",
        "workloads": "skipped",
    }
    assert record["steps"]["racecheck"]["note"] == "a race"
    assert record["figures"] == {
        "cora": {"runs": [{"test_metric": 0.83}]},
        "bench": {"cases": []},
        "tune": {"chosen": "async_gathers,tensor_tiles"},
        "ncu": '"Kernel Name","a\\b"\n"k",1',
    }
    assert "1 of 12 steps failed" in done.stdout
    assert len(list(machine.stem.parent.iterdir())) == 2
    assert "a race" in machine.archived("racecheck.log")
    assert json.loads(machine.archived("record.json")) == record


@pytest.mark.parametrize(
    ("step", "program", "body", "note"),
    [
        ("suite", "cugat-tests", f"{PASSES}; {SKIPS}", "a skipped test"),
        ("suite", "cugat-tests", "echo '[  PASSED  ] 0 tests.'", "no test ran"),
        ("suite", "cugat-tests", "echo '[  FAILED  ] A (1 ms)'; exit 1", "0 passed, 1 failed"),
        ("cora", "cugat", """echo '{"runs":[{"test_metric":0.3}]}'""", "expected an accuracy"),
        ("cora", "cugat", """echo '{"runs":[{"test_metric":null}]}'""", "expected an accuracy"),
        ("bench", "cugat-bench", """echo -n '{"cases":[' >"${!#}"; echo cut; exit 9""", "cut"),
        ("tune", "cugat", "echo 'variant   shapes    wrong: on a' >&2", "shapes wrong"),
        ("memcheck", "compute-sanitizer", "[[ $6 != train ]] || { echo bad; exit 1; }", "bad"),
        ("memcheck", "compute-sanitizer", "[[ $9 != links ]] || { echo bad; exit 1; }", "bad"),
        ("memcheck", "compute-sanitizer", "[[ $6 != power* ]] || { echo bad; exit 1; }", "bad"),
        ("memcheck", "compute-sanitizer", "[[ $6 != *RowOps* ]] || { echo bad; exit 1; }", "bad"),
    ],
)
def test_one_step_alone_can_fail(machine, step, program, body, note):
    machine(CHECK, step)
    machine.install(program, body)
    machine(CHECK, step, status=1)
    assert machine.statuses() == {step: "failed"}
    assert note in machine.record()["steps"][step]["note"]


def test_a_slow_first_start_does_not_count_towards_the_limit(machine):
    compiles_once = "[[ -e compiled ]] || { sleep 4; touch compiled; }"
    machine.install("cugat", f"""{compiles_once}; echo '{{"test_metric":0.83}}'""")
    machine(CHECK, "--time-limit", 3, "cora")
    assert machine.statuses() == {"cora": "passed"}


def test_the_output_ends_with_a_summary(machine):
    table = (
        "epoch/cora/sparse/fused/pruned/graph      61.5 us     2%             4.47 MB",
        "layer/arxiv-shape/8x8/fp32/fused/both *   1.20 ms     1%   2.07 G",
        "layer/reddit-shape/8x8/fp32/fused/both *  skipped: it does not fit",
        "layer/tolokers/8x8/fp32/fused/both        failed: a wrong result",
    )
    machine.install("cugat-bench", "printf '%s\\n' " + shlex.join(table) + "; exit 1")
    fails = 'for n in 1 2 3 4 5; do echo "[  FAILED  ] A.N$n/gpu, where P = 1 (1 ms)"; done'
    machine.install("cugat-tests", f"{PASSES}; {fails}; exit 1")
    done = machine(CHECK, status=1, PYTHON="no-such-python")
    summary = machine.archived("summary.txt")
    assert done.stdout.endswith(summary)
    assert len(summary.splitlines()) < 50
    for line in (
        'Card: +Made-up "GPU" 1 .*',
        "Driver: +999.1.*",
        "Tuning: +async_gathers,tensor_tiles",
        "Steps: +6 passed, 3 failed, 3 skipped, of 12",
        r" +suite +failed in \d+ s: 1 passed, 5 failed.*\n +A.N1/gpu\n.*\n.*\n +and 2 more",
        r" +racecheck +failed in \d+ s: a race",
        " +layer/tolokers/8x8/fp32/fused/both",
        " +Cora, an epoch +61.5 us",
        r".*arxiv-shape +1.20 ms \(generated graph\)",
    ):
        assert re.search(f"^{line}$", summary, re.MULTILINE), summary
    assert "reddit" not in summary

    shutil.copy(machine.folder / "cugat-bench", machine.folder / "cugat-bench-emulated")
    rehearsal = machine(CHECK, "--emulated", "bench", status=1).stdout
    assert rehearsal.endswith("Times:   none were measured on a GPU\n")


def test_a_skip_for_lack_of_memory_is_shown_and_passes(machine):
    machine.install("cugat-tests", f"{PASSES}; echo 'too little device memory: 1 GB'; {SKIPS}")
    assert "1 passed, 0 failed, 1 skipped, 1 for lack of memory" in machine(CHECK, "suite").stdout


def test_a_step_that_runs_out_keeps_what_it_has(machine):
    machine.install("cugat-bench", """echo '{"cases":[1]}' >"${!#}"; exec sleep 60""")
    machine.install("cugat-tests", f"{PASSES}; exec sleep 60")
    machine(CHECK, "--time-limit", 12, "bench", "suite", "cora", status=1)
    assert machine.statuses() == {"bench": "timed out", "suite": "timed out", "cora": "passed"}
    assert machine.record()["figures"]["bench"] == {"cases": [1]}
    assert machine.record()["steps"]["suite"]["note"].startswith("1 passed")


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, "interrupted"), (signal.SIGKILL, "not finished")]
)
def test_the_earlier_steps_survive_a_kill(machine, number, status):
    # It ends by itself when `running` goes, which matters after a SIGKILL.
    machine.install("cugat-tests", "echo $$ >running; while [[ -e running ]]; do sleep 0.05; done")
    running = machine.folder / "running"
    command, environment = [CHECK, "cora", "suite", "bench"], os.environ | machine.settings
    with subprocess.Popen(command, env=environment, cwd=machine.folder) as process:
        try:
            while not running.exists() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(number)
            assert process.wait(timeout=30) == (130 if number == signal.SIGTERM else -number)
        finally:
            running.unlink()
    assert machine.statuses() == {"cora": "passed", "suite": status, "bench": "not finished"}
    assert json.loads(machine.archived("cora.json")) == machine.record()["figures"]["cora"]


def test_the_steps_fit_in_ten_minutes():
    limits = dict(re.findall(r"\[(\w+)\]=(\d+)", CHECK.read_text()))
    assert list(limits) == run(CHECK, "--help").stdout.partition("Steps:")[2].split()
    assert sum(map(int, limits.values())) <= 10 * 60 - 30


def test_libraries_are_found_in_pips_wheels(machine):
    wheel = machine.folder / "site/nvidia/cu13/lib"
    wheel.mkdir(parents=True)
    (machine.folder / "library.cpp").write_text("double accuracy() { return 0.83; }")
    (machine.folder / "main.cpp").write_text(
        "#include <cstdio>\ndouble accuracy();\n"
        r'int main() { std::printf("{\"test_metric\":%g}\n", accuracy()); }'
    )
    machine("c++", "-shared", "-fPIC", "library.cpp", "-o", wheel / "libcublas.so.99")
    machine("c++", "main.cpp", f"-L{wheel}", "-l:libcublas.so.99", "-o", "cugat")
    assert "libcublas.so.99" in machine(CHECK, "cora", status=1, PYTHON=sys.executable).stdout
    found = machine(CHECK, "cora", PYTHON=sys.executable, PYTHONPATH=machine.folder / "site")
    assert "accuracy 0.83" in found.stdout


def test_bad_arguments_are_named(machine):
    assert "no step 'sweet'" in machine(CHECK, "sweet", status=2).stderr
    assert "--output needs" in machine(CHECK, "--output", status=2).stderr
    assert "--time-limit needs" in machine(CHECK, "--time-limit", "0", status=2).stderr
    assert "end in .tar.xz" in machine(BUNDLE, "packed.tar.gz", status=2).stderr
    assert "Usage" in machine(PROFILE, "everything", status=2).stderr
    assert "cannot run absent" in machine(PROFILE, "kernels", "absent", status=2).stderr


@pytest.mark.parametrize(
    ("words", "tunes"),
    [
        ("", True),
        ("--epochs 3", True),
        ("predict cora --device cuda", True),
        ("train cora --device cpu", False),
        ("train cora --variants=plain", False),
        ("train --help", False),
        ("info cora", False),
    ],
)
def test_run_tunes_before_it_uses_a_gpu_and_goes_on_if_that_fails(machine, words, tunes):
    machine.install("cmake", "true")
    machine.install("dpkg-query", "echo installed")
    machine.install("cugat", 'echo "$*" >>calls; [[ $1 != autotune ]]')
    machine(ROOT / "scripts/run", *words.split())
    calls = (machine.folder / "calls").read_text().splitlines()
    assert (calls[0] == "autotune --if-needed") == tunes
    assert calls[-1].endswith(words or "train cora")


def test_profile_passes_the_command_on_unchanged(machine):
    machine.install("nsys", 'printf "<%s>" "$@"')
    done = machine(PROFILE, "timeline", "--output", "my report", "cugat", "train", "my graph")
    assert done.stderr.endswith("<--output><my report><cugat><train><my graph>")
    assert done.stdout.endswith("<my report.nsys-rep>")


# ---- What the steps need of the benchmarks ----


def test_the_record_is_on_disk_before_the_benchmarks_end(tmp_path):
    path = tmp_path / "record.json"
    command = [emulated("cugat-bench"), "powerlaw:300:3000:100", "--all", "--output", path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert json.loads(path.read_text())["cases"][0]["name"] == "copy"


def test_tuning_stops_at_its_time_limit(tmp_path):
    words = ("--tune", "--time-limit", 1e-9, "--json")
    done = run(emulated("cugat-bench"), *words, XDG_CACHE_HOME=tmp_path)
    assert not list(tmp_path.rglob("*.txt"))
    assert [case["reason"] for case in cases_of(done).values()] == ["past the time limit"]


def test_the_cusparse_baseline_passes_over_an_algorithm_that_cannot_be_captured():
    case = ("--filter", "8x8/fp32/cusparse/forward", "--json")
    csr_alg1 = 4
    done = run(emulated("cugat-bench"), *case, CUGAT_EMULATED_UNCAPTURABLE_SPMM=csr_alg1)
    assert "cusparseSpMM during a capture" in done.stderr
    assert [case["status"] for case in cases_of(done).values()] == ["verified"] * 2


@pytest.mark.parametrize(
    ("version", "names", "capability", "obstacle"),
    [
        (92800, {"mha_gat": print}, (8, 0), None),
        (92600, {"mha_gat": print}, (9, 0), "mha_gat needs cuDNN 9.28, and this is 9.26"),
        (92800, {"mha_gat": print}, (7, 5), "mha_gat needs sm_80, and this GPU is sm_75"),
        (92800, {}, (9, 0), "this nvidia-cudnn-frontend has no mha_gat"),
        (92800, None, (9, 0), "cudnn.gnn of nvidia-cudnn-frontend cannot be loaded"),
    ],
)
def test_the_cudnn_contender_says_what_it_lacks(monkeypatch, version, names, capability, obstacle):
    pytest.importorskip("torch_geometric")
    monkeypatch.syspath_prepend(ROOT / "bench")
    from peers import cudnn_layers

    gnn = None if names is None else types.SimpleNamespace(**names)
    monkeypatch.setitem(
        sys.modules, "cudnn", types.SimpleNamespace(backend_version=lambda: version)
    )
    monkeypatch.setitem(sys.modules, "cudnn.gnn", gnn)
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: capability)
    found = cudnn_layers.obstacle("GATConv")
    assert (found and found.partition(":")[0]) == obstacle


# ---- The bundle ----


def bare(*command, **more):
    """Runs with nothing of this checkout's environment, and with no GPU."""
    environment = {"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment | more, cwd="/", capture_output=True, text=True)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    data, folder = shared_data(), tmp_path_factory.mktemp("bundle")
    if not (data / "../reference").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the authors' model is missing")
    if "libcublas" not in run("ldd", BUILD / "cugat").stdout:
        pytest.skip("this build has no CUDA back end")
    if shutil.which("patchelf") is None and not os.environ.get("CI"):
        pytest.skip("patchelf is not installed")
    run(BUNDLE, "--as-built", "--emulated", "packed.tar.xz", cwd=folder, CUGAT_DATA=data)
    run("tar", "xf", "packed.tar.xz", cwd=folder)
    return (folder / "cugat-gpu-bundle").rename(folder / "moved here")


@pytest.mark.usefixtures("bundle")  # It skips where none can be made.
def test_the_bundle_for_a_gpu_is_under_50_mb(tmp_path):
    done = run(BUNDLE, "--as-built", "packed.tar.xz", cwd=tmp_path, CUGAT_DATA=shared_data())
    # Its own build has two more architectures, whose code is smaller than this library.
    more = (BUILD / "kernels/libcugat_cuda.a").stat().st_size
    assert (tmp_path / "packed.tar.xz").stat().st_size + more < 50e6
    assert re.search(r"so\.(12 and driver R530|13 and driver R580) or later", done.stdout)


@pytest.mark.parametrize(
    ("known", "asked", "built"),
    [
        ("75 80 86 90 120 121", "", "80-real;90-real;120-real;75-virtual"),
        ("75 80 86 90", "", "80-real;90-real;75-virtual"),
        ("75 80 86 90", "75", "75"),
    ],
)
def test_a_bundle_has_its_own_build_for_the_usual_cards(machine, known, asked, built):
    (machine.folder / "planetoid").mkdir()
    machine.install("dpkg-query", "echo installed")
    machine.install("nvcc", f"printf 'sm_%s\\n' {known}")
    machine.install("cmake", 'printf "<%s>" "$@"; exit 9')
    done = machine(BUNDLE, status=9, CUDAARCHS=asked, CUGAT_DATA=machine.folder)
    assert f"<-B><{machine.folder}/bundle>" in done.stderr
    assert f"<-DCMAKE_CUDA_ARCHITECTURES={built}>" in done.stderr


def test_the_bundle_needs_only_the_systems_libraries_and_nvidias(bundle):
    native = [path.name for path in (BUILD / "python/cugat").glob("*.so")]
    for program in ("cugat", "cugat-bench", "cugat-tests", *(f"python/cugat/{n}" for n in native)):
        libraries = re.findall(r"(\S+) => (.*)", bare("ldd", bundle / "build" / program).stdout)
        foreign = [name for name, path in libraries if not path.startswith(str(bundle))]
        assert "libc.so.6" in foreign
        system = r"lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s|cublas(Lt)?|cusparse|nvJitLink)\.so"
        assert [name for name in foreign if not re.match(system, name)] == []
    assert (bundle / "examples/cora.py").exists()


def test_without_a_gpu_the_bundle_says_so(bundle, tmp_path):
    done = bare(bundle / "scripts/gpu-check", "--output", tmp_path, "suite", "cora", "bench")
    assert done.returncode == 1
    record = json.loads(next(tmp_path.glob("*.json")).read_text())
    assert [step["status"] for step in record["steps"].values()] == ["failed"] * 3
    assert "no usable GPU" in record["steps"]["cora"]["note"]
    assert record["commit"] == (bundle / "COMMIT").read_text().strip()


def test_the_bundle_passes_on_a_small_emulated_device(bundle, tmp_path):
    done = bare(
        *(bundle / "scripts/gpu-check", "--emulated", "--output", tmp_path),
        *("cora", "suite", "bench", "memcheck"),
        CUGAT_EMULATED_MEMORY=str(2**30),
        GTEST_FILTER="Cuda.RunsOnTheNullStream/*:VastArrays.*",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    record = json.loads((tmp_path / "gpu-check-emulated-device.json").read_text())
    assert [step["status"] for step in record["steps"].values()] == ["passed"] * 3 + ["skipped"]
    assert "1 passed, 0 failed, 4 skipped, 4 for lack of memory" in record["steps"]["suite"]["note"]
    assert record["figures"] == {}  # An emulator's times must never be published.


def test_the_bundles_python_package_runs_on_the_emulated_device(bundle, tmp_path):
    pytest.importorskip("torch_geometric")
    few = "test_against_a_dense_reference and emulated and dtype0"
    done = bare(
        *(bundle / "scripts/gpu-check", "--emulated", "--output", tmp_path, "python"),
        PYTHON=sys.executable,
        PYTEST_ADDOPTS=f"-k '{few}'",
    )
    assert re.match(r"python +passed in \d+ s: [1-9]\d* passed", done.stdout), done.stdout


# ---- CI ----


@pytest.mark.parametrize("beside", ["shared", "elsewhere/reference", "elsewhere/data"])
def test_ci_is_strict_exactly_when_it_has_all_of_the_data(tmp_path, beside):
    shutil.copytree(ROOT / ".ci", tmp_path / "checkout/.ci")
    Machine(tmp_path / "checkout/scripts").install("test", 'echo "$* ${CI:-lenient}"')
    for folder in ("elsewhere/data", beside):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    done = run(tmp_path / "checkout/.ci/run", CI="true", CUGAT_DATA=tmp_path / "elsewhere/data")
    strict = beside != "elsewhere/data"
    assert done.stdout == ("--all 1\n" if strict else "--all lenient\n")
    assert ("will skip" in done.stderr) != strict


def test_fetching_keeps_only_files_with_the_right_checksum(tmp_path):
    if shutil.which("curl") is None and not os.environ.get("CI"):
        pytest.skip("curl is not installed")
    (tmp_path / "good").write_text("good")
    (tmp_path / "changed").write_text("changed")
    run("tar", "czf", "packed.tgz", "good", cwd=tmp_path)
    known = f"{hashlib.sha256(b'good').hexdigest()} {tmp_path.as_uri()}"
    lines = [f"{path} {known}/%" for path in ("a/changed", "a/good", "b/absent")]
    (tmp_path / "list").write_text(
        "\n".join(["# A comment", *lines, f"c/x {known}/packed.tgz good\n"])
    )
    done = run(ROOT / ".ci/fetch-data", "data", "list", cwd=tmp_path, status=1)
    assert re.findall(r"(\w/\w+) could not be fetched", done.stderr) == ["a/changed", "b/absent"]
    kept = sorted(str(path.relative_to(tmp_path / "data")) for path in tmp_path.glob("data/**/*"))
    assert kept == ["a", "a/good", "c", "c/x"]


def test_the_published_checksums_are_those_of_the_data():
    data = shared_data()
    lines = [line.split() for line in (ROOT / ".ci/data.txt").read_text().splitlines()]
    sums = {path: known for path, known, *_ in lines if path != "#" and (data / path).exists()}
    assert "planetoid/ind.cora.graph" in sums
    assert {path: hashlib.sha256((data / path).read_bytes()).hexdigest() for path in sums} == sums
