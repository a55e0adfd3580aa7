"""Related tables as DataFrames, and their schema, for the trainer. It finds their keys itself."""

import json
import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa

from cugat._fit import _cells, _tables
from cugat._fit._options import as_list
from cugat._fit._tables import GraphData, find_column

_YAML = re.compile(r"\n|^\s*(\{|tables\s*:)")
_MAY_HAVE_ROLE = re.compile(r"id$|^id|key$|label|mask|split|date|time|year", re.IGNORECASE)
_Columns = dict[str, pa.Array]


def take_schema(data: GraphData) -> None:
    """A path stays an option. A dict becomes JSON, which is YAML too."""
    schema = data.options.get("schema")
    if isinstance(schema, Mapping):
        data.schema = json.dumps(data.options.pop("schema"), ensure_ascii=False, default=dict)
    elif isinstance(schema, str) and _YAML.search(schema):
        data.schema = data.options.pop("schema")


def _own_copy(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A named index becomes columns. No result may change when the caller's frame does."""
    frame = _tables.with_text_names(frame, name)
    levels = [n for n in frame.index.names if n is not None and not find_column(frame, [n])]
    return _tables.with_text_names(frame.reset_index(levels), name) if levels else frame.copy()


def _columns_named(wanted: Any, frames: Mapping[str, pd.DataFrame]) -> list[tuple[str, str]]:
    """The table and the column that TABLE.COLUMN names, or those that COLUMN does."""
    found = []
    for name, frame in frames.items():
        own = re.sub(rf"(?i)^\s*{re.escape(name)}\.", "", str(wanted))
        if column := find_column(frame, [own, wanted]):
            found.append((name, column))
    return found


def _spread_vectors(tables: dict[str, _Columns], data: GraphData) -> None:
    """A column of vectors that becomes several does so in the options that name it too."""
    spread: dict[tuple[str, str], list[str]] = {}
    for table, columns in tables.items():
        tables[table] = {}
        for name, cells in columns.items():
            spreads = _cells.is_list(cells.type) and data.needs_places(name)
            if vectors := _cells.spread_vectors(name, cells) if spreads else {}:
                if clash := find_column(data.frames[table], vectors):
                    raise ValueError(f"{table}: the vectors of {name!r} need the name {clash!r}")
                spread[table, name] = list(vectors)
            tables[table] |= vectors or {name: cells}
    for option in "label_column", "ignore_column":
        names: list[Any] = []
        for wanted in as_list(data.options.get(option)):
            found = _columns_named(wanted, data.frames)
            parts = [f"{t}.{part}" for t, c in found for part in spread.get((t, c), [c])]
            names += parts if spread.keys() & found else [wanted]
        data.options[option] = names


def _keep_label_dtype(tables: dict[str, _Columns], data: GraphData) -> None:
    chosen = as_list(data.options.get("label_column")) or ["label", "labels"]
    found = [each for wanted in chosen for each in _columns_named(wanted, data.frames)]
    for table, column in found if len(found) == 1 and data.level != "links" else []:
        if column in tables[table]:
            _tables.keep_label_dtype(data.frames[table][column], tables[table][column], data)


def _keep_categories(tables: dict[str, _Columns], data: GraphData) -> None:
    """Names the categories that the reader would take for numbers or dates.

    Naming a column also makes it a feature, so none is named that may be a key, a time or a label.
    """
    options, chosen = data.options, _tables.chosen_kinds(data.options)
    roles = [
        as_list(options.get(name)) for name in ("label_column", "split_column", "ignore_column")
    ]
    named = {
        each for wanted in chain(chosen, *roles) for each in _columns_named(wanted, data.frames)
    }
    options["column"] = {
        f"{table}.{name}": "category"
        for table, columns in tables.items()
        for name, cells in columns.items()
        if _cells.are_codes(cells)
        and (table, name) not in named
        and not (_MAY_HAVE_ROLE.search(name) or re.search(rf"\b{re.escape(name)}\b", data.schema))
        and len(_columns_named(name, data.frames)) == 1
        and not any(other.lower().startswith(name.lower()) for other in tables)
    } | chosen


def add_tables(frames: Mapping[Any, pd.DataFrame], data: GraphData) -> None:
    """Completes `data`."""
    for name, frame in frames.items():
        if not isinstance(name, str) or not name:
            raise TypeError(f"a table's name must be text, not {name!r}")
        data.frames[name] = _own_copy(frame, name)
    tables = {
        name: {str(column): _cells.to_arrow(values) for column, values in frame.items()}
        for name, frame in data.frames.items()
    }
    _spread_vectors(tables, data)
    if data.encoding is None:
        _keep_label_dtype(tables, data)
        _keep_categories(tables, data)
    data.related = {
        name: pa.table({n: _cells.with_lists_as_text(cells) for n, cells in columns.items()})
        for name, columns in tables.items()
    }
