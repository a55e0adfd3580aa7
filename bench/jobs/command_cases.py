"""cugat by itself: its memory on large graphs, how a step scales, and two trainings at once."""

import functools
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import generated
from common import inputs, meters
from common.inputs import BenchError

from jobs.cases import Contenders, Settings
from jobs.epoch_cases import FANOUT

TOP = 10
STEP_SEEDS = 4096
TOGETHER_EPOCHS = 300
# What a user would have to know of, to tame OpenMP's waiting threads.
WAITING = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")


def watched(*arguments: object) -> tuple[Any, dict[str, Any]]:
    """What `cugat` gives as JSON, and the time and peak resident size of its whole process."""
    with tempfile.NamedTemporaryFile() as file:
        launcher = (sys.executable, "-I", "-S", Path(__file__).with_name("peak.py"), file.name)
        result = json.loads(inputs.run("cugat", *arguments, "--json", launcher=launcher))
        return result, json.loads(Path(file.name).read_text()) | {"spread": 0}


def one_epoch(*arguments: object) -> dict[str, Any]:
    """The time of an epoch of `cugat train`, and the peak of the whole command."""
    result, figures = watched("train", *arguments, "--epochs", 1)
    (run,) = result["runs"]
    whole = {"command_seconds": figures["seconds"], "accuracy": run["test_metric"]}
    return figures | whole | {"seconds": run["seconds_per_epoch"]}


def _expect_rows(file: Path, rows: int) -> None:
    with file.open("rb") as lines:
        found = sum(1 for _ in lines) - 1
    file.unlink()
    if found != rows:
        raise BenchError(f"predict wrote {found} rows, not {rows}")


def products(size: str, settings: Settings) -> Contenders:
    shape = generated.PRODUCTS.resized(int(size))
    source = generated.folder_of(shape, settings.scratch)
    model = settings.scratch / f"{source.name}.safetensors"

    def train() -> dict[str, Any]:
        recipe = ("--fanout", FANOUT, "--no-edge-repeats", "--save", model)
        return one_epoch(source, *recipe, *settings.flags())

    def predict() -> dict[str, Any]:
        output = settings.scratch / "predictions.csv"
        files = ("--model", model, "--output", output)
        result, figures = watched("predict", source, *files, *settings.flags())
        _expect_rows(output, shape.nodes)
        return figures | {"accuracy": result["test_metric"]}

    return {"train": train, "predict": predict}


def top(size: str, settings: Settings) -> Contenders:
    nodes = int(size)
    source = generated.folder_of(generated.Shape(nodes, 5 * nodes), settings.scratch)

    def predict() -> dict[str, Any]:
        model, output = settings.scratch / "links.safetensors", settings.scratch / "top.csv"
        recipe = ("--task", "links", "--epochs", 1, "--no-baselines", "--save", model)
        inputs.run("cugat", "train", source, *recipe, *settings.flags())
        files = ("--model", model, "--output", output)
        _, figures = watched("predict", source, "--top", TOP, *files, *settings.flags())
        _expect_rows(output, TOP * nodes)
        return figures

    return {"predict": predict}


def step(size: str, settings: Settings) -> Contenders:
    seeds = min(STEP_SEEDS, int(size) // 2)

    def measure(nodes: int) -> dict[str, Any]:
        shape = generated.Shape(nodes, 8 * nodes, seeds, seeds // 64 + 1, 1)
        source = generated.folder_of(shape, settings.scratch)
        found = inputs.run_json("cugat-bench", source, "--filter", "^sampled/", *settings.flags())
        return {key: found["cases"][-1][key] for key in ("seconds", "spread", "peak_bytes")}

    return {f"{times}x": functools.partial(measure, times * int(size)) for times in (1, 10)}


def together(name: str, settings: Settings) -> Contenders:
    source = inputs.locate(name)
    environment = {key: value for key, value in os.environ.items() if key not in WAITING}

    def epoch_seconds(_: int) -> float:
        limits = ("--epochs", TOGETHER_EPOCHS, "--patience", TOGETHER_EPOCHS)
        command = ("train", source, *limits, *settings.flags(), "--json")
        result = json.loads(inputs.run("cugat", *command, environment=environment))
        return float(result["runs"][0]["seconds_per_epoch"])

    def slowest(count: int) -> dict[str, Any]:
        with ThreadPoolExecutor(count) as pool:
            rounds = range(settings.repeats)
            return meters.summary([max(pool.map(epoch_seconds, range(count))) for _ in rounds])

    return {"alone": functools.partial(slowest, 1), "two at once": functools.partial(slowest, 2)}
