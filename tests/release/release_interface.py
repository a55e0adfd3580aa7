"""Lists a build's flags and JSON keys, in the same way for the release and for later builds."""

import json
import re


def flags_in(help_text):
    """Each flag, and each flag with each of the words that it lists as its choices."""
    found = set()
    for flags, choices in re.findall(r"^  (-[-\w,]+)(?: (\S+))?", help_text, re.MULTILINE):
        found.update(flags.split(","))
        if re.search(r"[|{]", choices):
            found.update(f"{flags} {word}" for word in re.findall(r"\b[a-z]+\b", choices))
    return found


def keys_in(value, path=""):
    """Each path to a value with that value's kind, such as `.runs[].seed: number`."""
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in keys_in(item, f"{path}.{name}")}
    if isinstance(value, list):
        return {f"{path}: list"} | {key for item in value for key in keys_in(item, f"{path}[]")}
    kinds = {bool: "boolean", int: "number", float: "number", str: "text", type(None): "null"}
    return {f"{path}: {kinds[type(value)]}"}


def describe_interface(run, fixtures):
    """`run(program, *words)` returns what a program of the build prints."""

    def keys(*command):
        found = keys_in(json.loads(run(*command, "--json")))
        return {key for key in found if not key.startswith(".notes[]")}  # Notes may come and go.

    classes, regression = fixtures / "data/classes", fixtures / "data/regression"
    two_classes = fixtures / "data/two-classes"
    train = ("cugat", "train", "--device=cpu", "--preset=cora", "--epochs=2")
    predict = ("cugat", "predict", "--device=cpu", "--model")
    bench = ("cugat-bench", classes, "--device=cpu", "--sample-time=0.001")
    interface = {
        "flags of cugat": flags_in(run("cugat", "--help")),
        **{
            f"flags of {c}": flags_in(run("cugat", c, "--help"))
            for c in ("train", "predict", "info")
        },
        "flags of cugat-bench": flags_in(run("cugat-bench", "--help")),
        "keys of train": keys(*train, classes, "--runs=2"),
        "keys of train, two classes": keys(*train, two_classes),
        "keys of train, regression": keys(*train, regression),
        "keys of predict": keys(*predict, fixtures / "models/learned.safetensors", classes),
        "keys of predict, two classes": keys(
            *predict, fixtures / "models/two-classes.safetensors", two_classes
        ),
        "keys of predict, regression": keys(
            *predict, fixtures / "models/regression.safetensors", regression
        ),
        "keys of info": keys("cugat", "info", classes),
        "keys of cugat-bench": keys(*bench, "--filter=8x8/fp32/fused/both"),
    }
    return {name: sorted(found) for name, found in interface.items()}
