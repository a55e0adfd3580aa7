"""Turns keywords into the library's options. Its own table says which there are."""

import ctypes
import difflib
import functools
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cugat import _library

# The types of `fit`'s keywords.
File = str | os.PathLike[str]
Name = str | int
Names = Name | Iterable[Name]
Sizes = int | str | Iterable[int | str]

_COMMANDS = {"train": 1, "predict": 2}  # As in host/config/option.h.
# Options that Python sets itself, or whose files it replaces with DataFrames.
_RESERVED = {
    "train": {"json", "nodes", "edges", "graphs"},
    "predict": {"json", "nodes", "edges", "graphs", "model"}
    | {"output", "logits", "embeddings", "attention", "pooling_weights", "explain"}
    | {"report", "report_node", "report_graph"},
}
# Python reserves the word `for`.
_KEYWORD_OF = {"for": "top_for"}
_OPTION_OF = {keyword: option for option, keyword in _KEYWORD_OF.items()}
# Where an empty list is not the same as leaving the option out.
_EMPTY_LISTS = {"hidden": ["none"], "missing": [""]}


@functools.cache
def keywords(command: str) -> dict[str, bool]:
    """For each option of the command, whether it takes a value."""
    describe = _library.load().cugat_options
    describe.restype = ctypes.c_char_p
    return {
        _KEYWORD_OF.get(name, name): bool(option["placeholder"])
        for option in json.loads(describe())
        for name in (option["name"], option["off_name"])
        if option["commands"] & _COMMANDS[command] and name and name not in _RESERVED[command]
    }


def as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike):
        return list(value)
    return [] if value is None else [value]


def _words(name: str, value: Any) -> list[str]:
    """The value of each use of an option."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    items = as_list(value)
    if not items:
        return _EMPTY_LISTS.get(name, [])
    words = [os.fsdecode(item) if isinstance(item, os.PathLike) else str(item) for item in items]
    return [",".join(words)]


def spell(command: str, options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each use of an option, as its name and its value in words."""
    known = keywords(command)
    spelled = []
    for name, value in options.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"see cugat {command} --help"
            raise TypeError(f"unexpected option {name!r}; {hint}")
        is_switch = isinstance(value, bool | np.bool_)
        if value is None:
            continue
        if is_switch == known[name]:
            expected = "a value" if is_switch else "True or False"
            raise TypeError(f"{name} needs {expected}, not {value!r}")
        words = [str(value).lower()] if is_switch else _words(name, value)
        spelled += [(_OPTION_OF.get(name, name), word) for word in words]
    return spelled
