"""What the build promises of the sources, of the user's flags and of the shared library."""

import json
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.packaging


def test_an_include_against_the_layers_fails_the_build(root, tmp_path):
    shutil.copytree(root / "kernels", tmp_path / "kernels")
    check = ["cmake", f"-DROOT={tmp_path}", "-P", root / "cmake/Layers.cmake"]
    subprocess.run(check, check=True)
    with open(tmp_path / "kernels/cpu/training/adam.cpp", "a") as file:
        file.write('#include "host/io/strings.h"\n')
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode != 0
    assert "kernels/cpu/training/adam.cpp" in done.stderr


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("host/data/columns/encoder.cpp", '#include "host/data/tables/tables.h"'),
        ("python/binding/binding.cpp", '#include "host/io/strings.h"'),
        ("python/cugat/_ops/_plans.py", "    from cugat.nn._shapes import node_count"),
        ("python/cugat/_loader/_sampler.py", "from cugat import _ops, _model  # Both."),
        ("python/cugat/_model/_stages.py", "import cugat._fit"),
        ("python/cugat/nn/_shapes.py", "import cugat"),
    ],
)
def test_the_layers_cover_the_readers_and_python(root, tmp_path, path, line):
    for folder in "host/data", "python":
        shutil.copytree(root / folder, tmp_path / folder)
    with open(tmp_path / path, "a") as file:
        file.write(line + "\n")
    check = ["cmake", f"-DROOT={tmp_path}", "-P", root / "cmake/Layers.cmake"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode != 0
    assert re.findall(r"(\S+)\s+goes\s+against", done.stderr) == [path]


def test_the_library_exports_only_the_public_api(root, build):
    command = ["nm", "--dynamic", "--defined-only", "--demangle", build / "libcugat.so"]
    names = set(re.findall(r" T cugat::(\w+)", subprocess.check_output(command, text=True)))
    headers = "".join(path.read_text() for path in (root / "include/cugat").iterdir())
    assert {"train", "GraphPlan"} <= names
    assert names <= set(re.findall(r"CUGAT_EXPORT (?:[\w:<>]+ )?(\w+)", headers))


@pytest.fixture(scope="module")
def split_commands(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    configure = ["cmake", "--preset", "split", "-B", folder, "-DCMAKE_CXX_FLAGS_RELEASE=-O1"]
    subprocess.run(configure, cwd=root, env=os.environ | {"CXXFLAGS": "-DOWN_FLAG"}, check=True)
    return json.loads((folder / "compile_commands.json").read_text())


def test_a_preset_keeps_the_users_flags(split_commands):
    (entry,) = (e for e in split_commands if e["file"].endswith("host/model/pass.cpp"))
    assert re.findall(r"-O\d|-DOWN_FLAG", entry["command"]) == ["-DOWN_FLAG", "-O1"]


# Sets of system headers, the larger ones last. Most of a source's time goes to parsing them.
BASIC = "functional memory optional span string vector"
OF_KERNELS = f"{BASIC} array cmath memory_resource variant"
OF_READERS = f"{BASIC} algorithm filesystem map sstream"
PRELUDES = [BASIC, OF_KERNELS, OF_READERS, f"{OF_KERNELS} {OF_READERS}"]
PRELUDES += [f"{names} nlohmann/json.hpp" for names in PRELUDES[2:]]


def test_each_source_of_the_product_compiles_alone(root, split_commands, tmp_path):
    """The CUDA sources as the emulated device has them, and the CPU's for one instruction set.

    A source gets a precompiled prelude only if it includes all of that anyway.
    """
    product = re.compile(rf"{re.escape(str(root))}/(kernels|host)/.*\.cpp|.*/cugat_cuda_emulated\.")
    entries = {e["file"]: e for e in reversed(split_commands) if product.match(e["file"])}
    assert len(entries) > 100
    compiler = shlex.split(split_commands[0]["command"])[0]
    shared = ["-std=c++20", "-fPIC"]

    def headers_of(command):
        return set(subprocess.check_output([*command, "-M"], text=True).split()[1:]) - {"\\"}

    def precompile(names):
        prelude = tmp_path / f"prelude{PRELUDES.index(names)}.h"
        prelude.write_text("".join(f"#include <{name}>\n" for name in names.split()))
        command = [compiler, *shared, "-xc++-header", prelude]
        subprocess.run(command, check=True)
        return prelude, headers_of(command) - {str(prelude)}

    def errors_of(entry):
        kept = re.findall(r" (-[DI]\S+|-isystem \S+|-include \S+|-fopenmp\S*)", entry["command"])
        command = [compiler, *shared, *shlex.split(" ".join(kept)), "-xc++", entry["file"]]
        own = headers_of(command)
        fitting = [f"-include{prelude}" for prelude, headers in preludes if headers <= own]
        command[1:1] = ["-fsyntax-only", *fitting[-1:]]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stderr if done.returncode != 0 else ""

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        preludes = list(pool.map(precompile, PRELUDES))
        assert not "".join(pool.map(errors_of, entries.values()))
