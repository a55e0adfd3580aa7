"""The release's flags, JSON keys, presets and C++ interface are all still there."""

import re
import subprocess
from pathlib import Path

import pytest
from cli_support import BUILD, ENVIRONMENT, Program, read_tensors
from release_interface import describe_interface
from release_support import FIXTURES, RELEASES, assert_holds, record

PRESETS = record("presets")
LAYER_TENSOR = r"layers\.\d+\.(lin\.weight|att_(src|dst)(_bias)?|bias|res\.weight)"


def test_no_flag_and_no_key_is_gone():
    now = describe_interface(lambda name, *words: Program(name, "cpu")(*words).stdout, FIXTURES)
    for release in RELEASES:
        old = record("interface", release)
        gone = {name: sorted(set(old[name]) - set(now[name])) for name in old}
        assert {name: items for name, items in gone.items() if items} == {}


def train_the_papers_model(cpu, *options, data=FIXTURES / "data/classes"):
    result = cpu.json("train", data, *options, "--epochs=0", "--save=model")
    names = list(read_tensors("model"))
    assert "layers.1.lin.weight" in names
    assert [name for name in names if not re.fullmatch(LAYER_TENSOR, name)] == []
    return result["recipe"]


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_what_it_was(cpu, name):
    assert_holds(train_the_papers_model(cpu, "--preset", name), PRESETS[name])


@pytest.mark.parametrize(
    ("option", "preset", "changes"),
    [
        ("--hidden=5", "cora", {"hidden": [5]}),
        ("--heads=2", "cora", {"heads": [2, 1]}),
        ("--residual", "cora", {"residual": True}),
        ("--no-residual", "cora", {}),
        ("--attention=learned", "cora", {}),
        ("--attention=const", "cora", {"attention": "const"}),
        ("--attention=gcn", "gcn", {}),
        ("--hops=1", "cora", {}),
        ("--hops=2", "cora", {"hops": 2}),
    ],
)
def test_an_architecture_option_changes_the_papers_model(cpu, option, preset, changes):
    expected = PRESETS[preset] | changes
    assert_holds(train_the_papers_model(cpu, f"--preset={preset}", option), expected)
    on_its_own_data = train_the_papers_model(cpu, option, data="synthetic")
    assert_holds(on_its_own_data, expected | {"normalize": "rows"})


def test_a_program_that_uses_the_whole_cpp_interface():
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
    compiler = [cache["CMAKE_CXX_COMPILER"], "-std=c++20", "-Wall", "-Werror"]
    headers = f"-I{cache['CMAKE_HOME_DIRECTORY']}/include"
    library = [BUILD / "libcugat.so", f"-Wl,-rpath,{BUILD}"]
    source = Path(__file__).with_name("whole_api.cpp")
    subprocess.run([*compiler, headers, source, *library, "-o", "program"], check=True)
    done = subprocess.run(["./program", FIXTURES], env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    names = list(read_tensors("default-recipe.safetensors"))
    assert names and [name for name in names if not re.fullmatch(LAYER_TENSOR, name)] == []
