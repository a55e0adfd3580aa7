"""The scripts for GPU machines, with stand-ins for NVIDIA's tools and for the slow programs."""

import json
import os
import re
import shutil
import subprocess

import pytest
from bench_support import BUILD, ROOT, run, shared_data

CHECK, PROFILE = ROOT / "scripts/gpu-check", ROOT / "scripts/profile"


@pytest.fixture
def machine(tmp_path):
    folder = tmp_path / "a machine"
    folder.mkdir()

    def install(name, body):
        (folder / name).write_text(f"#!/bin/bash\n{body}\n")
        (folder / name).chmod(0o755)

    def call(*command, status=0, **more):
        path = f"{folder}:{os.environ['PATH']}"
        return run(*command, status=status, cwd=folder, CUGAT_BUILD=folder, PATH=path, **more)

    install("nvidia-smi", """[[ $1 == *name ]] && echo 'Made-up "GPU" 1' || echo 999.1""")
    install("cugat-tests", '((CUGAT_REQUIRE_GPU)) && echo "[  PASSED  ] 5 tests."')
    install("cugat", """echo '{"runs":[{"test_metric":0.83,"history":{"val_loss":[1,2]}}]}'""")
    install("cugat-bench", """echo '{"cases":[]}'""")
    install("compute-sanitizer", '[[ $2 != racecheck ]] || { echo "a race"; exit 1; }')
    install("ncu", r"""printf '"Kernel Name","a\\b"\n"k",1\n'""")
    call.install = install
    call.record = lambda: json.loads(
        (folder / "gpu-check/gpu-check-made-up-gpu-1.json").read_text()
    )
    return call


def test_gpu_check_carries_on_and_writes_one_record(machine):
    done = machine(CHECK, status=1, PYTHON="no-such-python")
    record = machine.record()
    assert (record["gpu"], record["driver"]) == ('Made-up "GPU" 1', "999.1")
    assert {name: step["status"] for name, step in record["steps"].items()} == {
        **dict.fromkeys(
            ["suite", "memcheck", "initcheck", "cora", "bench", "tune", "ncu"], "passed"
        ),
        "racecheck": "failed",
        "python": "skipped",
        "compare": "skipped",
    }
    assert record["steps"]["racecheck"]["note"] == "a race"
    assert record["figures"]["cora"] == {"runs": [{"test_metric": 0.83}]}
    assert record["figures"]["ncu"] == '"Kernel Name","a\\b"\n"k",1'
    assert "1 of 10 steps failed" in done.stdout


@pytest.mark.parametrize(
    ("step", "program", "body", "note"),
    [
        ("suite", "cugat-tests", "echo '[  SKIPPED ] A'; echo '[  PASSED  ] 4'", "a skipped test"),
        ("suite", "cugat-tests", "echo '[  PASSED  ] 0 tests.'", "no test ran"),
        ("cora", "cugat", """echo '{"runs":[{"test_metric":0.3}]}'""", "expected an accuracy"),
        ("cora", "cugat", """echo '{"runs":[{"test_metric":null}]}'""", "expected an accuracy"),
        ("bench", "cugat-bench", """echo -n '{"cases":['; echo cut >&2; exit 9""", "cut"),
    ],
)
def test_one_step_alone_can_fail(machine, step, program, body, note):
    machine(CHECK, step)
    machine.install(program, body)
    machine(CHECK, step, status=1)
    assert list(machine.record()["steps"]) == [step]
    assert note in machine.record()["steps"][step]["note"]


def test_the_steps_fit_in_eight_minutes():
    limits = [int(limit) for limit in re.findall(r"\[\w+\]=(\d+)", CHECK.read_text())]
    assert len(limits) == 10
    assert sum(limits) + 2 * len(limits) < 8 * 60


def test_bad_arguments_are_named(machine):
    assert "no step 'sweet'" in machine(CHECK, "sweet", status=2).stderr
    assert "--output needs" in machine(CHECK, "--output", status=2).stderr
    assert "Usage" in machine(PROFILE, "everything", status=2).stderr
    assert "cannot run absent" in machine(PROFILE, "kernels", "absent", status=2).stderr


def test_profile_passes_the_command_on_unchanged(machine):
    machine.install("nsys", 'printf "<%s>" "$@"')
    done = machine(PROFILE, "timeline", "--output", "my report", "cugat", "train", "my graph")
    assert done.stderr.endswith("<--output><my report><cugat><train><my graph>")
    assert done.stdout.endswith("<my report.nsys-rep>")


def test_the_bundle_works_from_another_folder(tmp_path):
    data = shared_data()
    if "libcublas" not in run("ldd", BUILD / "cugat").stdout:
        pytest.skip("this build has no CUDA back end")
    if shutil.which("patchelf") is None and not os.environ.get("CI"):
        pytest.skip("patchelf is not installed")
    run(ROOT / "scripts/gpu-bundle", "packed.tar.gz", cwd=tmp_path, CUGAT_DATA=data)
    assert (tmp_path / "packed.tar.gz").stat().st_size < 50e6
    run("tar", "xzf", "packed.tar.gz", cwd=tmp_path)
    bundle = (tmp_path / "cugat-gpu-bundle").rename(tmp_path / "moved here")

    def bare(*command):
        environment = {"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        return subprocess.run(command, env=environment, cwd="/", capture_output=True, text=True)

    for program in ("cugat", "cugat-bench", "cugat-tests", "python/cugat/libcugat_binding.so"):
        libraries = re.findall(r"(\S+) => (.*)", bare("ldd", bundle / "build" / program).stdout)
        foreign = [name for name, path in libraries if not path.startswith(str(bundle))]
        assert "libc.so.6" in foreign
        system = r"lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s|cublas(Lt)?|cusparse|nvJitLink)\.so"
        assert [name for name in foreign if not re.match(system, name)] == []

    own_data = f"CUGAT_DATA={bundle}/shared/data"
    tests = bare(
        "env", own_data, "CI=1", bundle / "build/cugat-tests", "--gtest_filter=Authors*/cpu"
    )
    assert re.search(r"PASSED  \] [1-9]", tests.stdout) and tests.returncode == 0, tests.stdout

    assert bare(bundle / "scripts/gpu-check", "suite", "cora", "bench").returncode == 1
    record = json.loads(next((bundle / "build/gpu-check").glob("gpu-check-*.json")).read_text())
    assert [step["status"] for step in record["steps"].values()] == ["failed"] * 3
    assert "no usable GPU" in record["steps"]["cora"]["note"]
    assert record["commit"] == (bundle / "COMMIT").read_text().strip()
