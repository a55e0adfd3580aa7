"""Turns keywords into the command line's flags. Its own --help says which there are."""

import difflib
import functools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from cugat._fit import _command

# Flags that Python sets itself, or whose files it replaces with DataFrames.
_RESERVED = {
    "train": {"help", "json", "nodes", "edges", "graphs"},
    "predict": {"help", "json", "nodes", "edges", "graphs", "model"}
    | {"output", "logits", "embeddings", "attention", "pooling_weights"}
    | {"report", "report_node", "report_graph"},
}
# Where an empty list is not the same as leaving the option out.
_EMPTY_LISTS = {"hidden": ["none"], "missing": [""]}


@functools.cache
def keywords(command: str) -> dict[str, bool]:
    """For each option of the command, whether it takes a value."""
    manual = _command.run([command, "--help"]).text("output")
    found = re.findall(r"^ +(?:-\w, *)?--([\w-]+)( \S)?", manual, re.MULTILINE)
    named = {flag.replace("-", "_"): bool(placeholder) for flag, placeholder in found}
    return {name: value for name, value in named.items() if name not in _RESERVED[command]}


def as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike):
        return list(value)
    return [] if value is None else [value]


def _words(name: str, value: Any) -> list[str]:
    """The value of each use of a flag."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    items = as_list(value)
    if not items:
        return _EMPTY_LISTS.get(name, [])
    if all(isinstance(item, int | float | np.number) for item in items):
        return [",".join(map(str, items))]
    return [os.fsdecode(item) if isinstance(item, os.PathLike) else str(item) for item in items]


def _switch(name: str, on: bool, known: Collection[str]) -> list[str]:
    """--name or its opposite. Where the command has only one of them, the other is its default."""
    return [flag for flag in ([name] if on else ["no_" + name, "un" + name]) if flag in known]


def to_flags(command: str, options: Mapping[str, Any]) -> list[str]:
    known = keywords(command)
    flags = []
    for name, value in options.items():
        if name not in known and "no_" + name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"see cugat {command} --help"
            raise TypeError(f"unexpected option {name!r}; {hint}")
        is_switch = isinstance(value, bool | np.bool_)
        if value is None:
            continue
        if is_switch == known.get(name, False):
            expected = "a value" if is_switch else "True or False"
            raise TypeError(f"{name} needs {expected}, not {value!r}")
        if is_switch:
            flags += ["--" + flag.replace("_", "-") for flag in _switch(name, bool(value), known)]
            continue
        flag = "--" + name.replace("_", "-")
        for word in _words(name, value):
            # Joined, a value may start with a dash; but the parser takes "--flag=" for "--flag".
            flags += [f"{flag}={word}"] if word else [flag, word]
    return flags
