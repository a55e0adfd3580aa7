"""cugat autotune and what reads its file. tests/autotune plants faults in the search."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from cli_support import ENVIRONMENT, snapshot

# Rows of more than one edge take a block, which changes the order of their sums.
SHAPES = "shapes=64:1:64/262144/64:1:64"
SMALL = ("--depth", 1, "--width", 8, "--heads", 2, "--no-baselines")


def cache_in(folder):
    return {"XDG_CACHE_HOME": str(Path(folder).resolve()), "CUGAT_VARIANTS": ""}


@pytest.fixture(scope="module")
def tuned(emulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    done = emulated("autotune", "--if-needed", "--json", "--time-limit", 200, env=cache_in(folder))
    return folder, json.loads(done.stdout), done.stderr


@pytest.fixture
def store(tuned):
    """Gives the environment in which the card's file holds a list of variants."""
    folder, found, _ = tuned
    written = Path(found["file"])

    def write(variants):
        path = "cache" / written.relative_to(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(written.read_text().replace("variants plain", f"variants {variants}"))
        return cache_in("cache")

    return write


def train(program, data, *words, env):
    return json.loads(program("train", data, *words, "--json", env=env).stdout)


def test_every_variant_agrees_on_the_emulated_device_and_none_is_timed(emulated, tuned):
    folder, found, told = tuned
    assert len(found["findings"]) == 9
    for finding in found["findings"]:
        assert (finding["verdict"], finding["speedups"]) == ("agrees", []), finding
        assert finding["variants"].startswith(finding["name"])
    assert (found["device_name"], found["chosen"]) == ("emulated device", "plain")
    assert "not timed" in told
    before = snapshot(folder)
    assert list(before) == [Path(found["file"])]
    again = emulated("autotune", "--if-needed", env=cache_in(folder))
    assert (again.stdout, again.stderr, snapshot(folder)) == ("", "", before)


def test_a_damaged_file_is_replaced_and_a_slow_variant_is_given_up(emulated, store):
    env = store("shapes=")
    shown = emulated("autotune", "--if-needed", "--time-limit", 1e-6, env=env).stdout
    assert "variant   async_gathers        timed out: no answer in 1e-06 s\n" in shown
    assert "chosen    plain\n" in shown
    (held,) = snapshot("cache").values()
    assert held.endswith(b"\nvariants plain\n")


def test_without_a_gpu(cugat):
    env = cache_in("cache") | {"CUDA_VISIBLE_DEVICES": ""}
    assert "no usable GPU" in cugat.error("autotune", env=env)
    quiet = cugat("autotune", "--if-needed", env=env)
    assert (quiet.stdout, quiet.stderr, list(Path().iterdir())) == ("", "", [])


def test_mistakes_are_named_before_the_work(emulated, data):
    assert "names a cache" in emulated.error("autotune")
    Path("file").touch()
    assert "cannot make" in emulated.error("autotune", env=cache_in("file"))
    assert "above 0" in emulated.error("autotune", "--time-limit", 0, status=2)
    assert "its own data" in emulated.error("autotune", "cora", status=2)
    assert "no variant 'fast'" in emulated.error("train", data, "--variants", "fast", status=2)
    wrong = {"CUGAT_VARIANTS": "fast"}
    assert "CUGAT_VARIANTS: " in emulated.error("train", data, "--device", "auto", env=wrong)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def state_and_parent(process):
    try:
        state, parent = (process / "stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "gone", 0
    return state, int(parent)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_child_and_the_earlier_file(emulated, store, number):
    env = ENVIRONMENT | store("async_gathers")
    before = snapshot("cache")
    with subprocess.Popen(
        [emulated.binary, "autotune"],
        env=env,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:

        def children():
            everyone = Path("/proc").glob("[0-9]*")
            return [each for each in everyone if state_and_parent(each)[1] == process.pid]

        assert process.stderr.readline().startswith(b"tuning")
        child = wait_for(children)[0]
        process.send_signal(number)
        assert process.wait() == -number
    wait_for(lambda: state_and_parent(child)[0] in ("gone", "Z"))
    assert snapshot("cache") == before


def test_the_commands_take_the_file_unless_told_otherwise(emulated, data, model, store):
    def variants(*words, env):
        return train(emulated, data, *SMALL, "--epochs", 0, *words, env=env)["variants"]

    env = store(f"async_gathers,{SHAPES}")
    assert variants(env=env) == f"async_gathers,{SHAPES}"
    assert variants("--variants", "plain", env=env) == "plain"
    assert variants(env=env | {"CUGAT_VARIANTS": "tight_registers"}) == "tight_registers"
    predicted = emulated("predict", data, "--model", model, env=env)
    assert f"emulated device, with async_gathers,{SHAPES}\n" in predicted.stderr
    assert variants(env=store("shapes=1024:1:64/262144/64:1:64")) == "plain"
    assert variants(env=cache_in("empty")) == "plain"


@pytest.mark.parametrize("batches", [(), ("--fanout", 3)])
def test_a_run_resumes_with_the_rounding_that_it_had(emulated, data, store, batches):
    def run(variants, *words):
        result = train(emulated, data, *words, "--save", "model", env=store(variants))
        figures = {k: v for k, v in result["runs"][0].items() if k != "seconds_per_epoch"}
        return result["variants"], (figures, Path("model").read_bytes())

    recipe = (*SMALL, *batches)
    resume = ("--no-baselines", "--resume", "state", "--epochs")
    rounding = f"cublas_products,{SHAPES}"
    whole = {each: run(each, *recipe, "--epochs", 3)[1] for each in ("plain", rounding)}
    assert whole["plain"] != whole[rounding]

    run(f"streaming_stores,{rounding}", *recipe, "--epochs", 1, "--checkpoint", "state")
    run("plain", *resume, 2, "--checkpoint", "state")
    later = run("unforked_validation,tensor_tiles", *resume, 3)
    assert later == (f"unforked_validation,{rounding}", whole[rounding])
    assert run(rounding, *resume, 2, "--variants", "plain")[0] == "plain"

    run("plain", *recipe, "--epochs", 1, "--checkpoint", "state")
    assert run(rounding, *resume, 3) == ("plain", whole["plain"])
