"""Turns a DataFrame's columns into those of an Arrow table that the trainer reads exactly.

What the cells mean (numbers, categories, dates) is left to the native encoder.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugat._fit._names import text_of

_LIST_MARKS = "|;,[]{}"


def _as_text(column: "pd.Series[Any]") -> pa.Array:
    present = column.notna()
    texts = [
        text_of(value) if known else None for value, known in zip(column, present, strict=True)
    ]
    return pa.array(texts, pa.string())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def to_arrow(column: "pd.Series[Any]") -> pa.Array:
    """Numbers, booleans, times of day, text or lists; or a dictionary, for what are categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = pa.array(column.cat.codes.to_numpy(), mask=column.isna().to_numpy())
        return pa.DictionaryArray.from_arrays(codes, _as_text(pd.Series(column.cat.categories)))
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    try:
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Objects of several types, or of unusual ones.
        return _as_text(column)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    kind = cells.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return cells
    if pa.types.is_timestamp(kind):  # pandas leaves out the time where all are midnight.
        moments = cells.to_pandas()
        return pa.array(
            moments.astype(str).to_numpy(object), pa.string(), moments.isna().to_numpy()
        )
    if pa.types.is_duration(kind):
        return pa.array(cells.to_pandas().dt.total_seconds())
    if pa.types.is_float16(kind) or pa.types.is_decimal(kind):
        return cells.cast(pa.float64())
    plain = pa.types.is_boolean(kind) or pa.types.is_time(kind) or pa.types.is_dictionary(kind)
    return cells if plain or _is_number(kind) or is_list(kind) else _as_text(column)


def are_codes(cells: pa.Array) -> bool:
    """Whether the cells are of several categories, some of which start as a number does."""
    if not pa.types.is_dictionary(cells.type):
        return False
    values = pc.unique(cells.dictionary_decode()).drop_null().cast(pa.string())
    return len(values) > 1 and bool(pc.any(pc.match_substring_regex(values, r"^\W*\d")).as_py())


def spread_vectors(name: str, cells: pa.Array) -> dict[str, pa.Array]:
    """NAME_0, NAME_1... if the cells are lists of equally many numbers; else nothing."""
    if not is_list(cells.type) or not _is_number(cells.type.value_type):
        return {}
    lengths = pc.unique(pc.list_value_length(cells).drop_null()).to_pylist()
    places = range(lengths[0] if len(lengths) == 1 else 0)
    return {f"{name}_{p}": pc.list_element(cells, p).cast(pa.float64(), safe=False) for p in places}


def check_listed_labels(lists: pa.Array) -> None:
    for label in lists.flatten().to_pylist():
        if not set(text_of(label)).isdisjoint(_LIST_MARKS):
            raise ValueError(f"a listed label cannot hold any of {_LIST_MARKS}, as {label!r} does")


def _listed(items: list[Any]) -> str:
    texts = [text_of(item) for item in items if item is not None]
    if set("".join(texts)).isdisjoint(_LIST_MARKS):
        return f"[{'|'.join(texts)}]"
    return repr(texts)


def with_lists_as_text(cells: pa.Array) -> pa.Array:
    """As [a|b] or [0.1,0.2], the command line's forms for lists and vectors."""
    if not is_list(cells.type):
        return cells
    if not _is_number(cells.type.value_type):
        rows = cells.to_pylist()
        return pa.array([None if row is None else _listed(row) for row in rows], pa.string())
    if pa.types.is_float16(cells.type.value_type):
        cells = cells.cast(pa.large_list(pa.float32()))
    lists = cells.cast(pa.large_list(pa.large_string()))
    opening, comma, closing, nothing = pa.array(["[", ",", "]", ""], pa.large_string())
    if lists.values.null_count:
        places = lists.values.fill_null("nan")
        lists = pa.LargeListArray.from_arrays(lists.offsets, places, mask=lists.is_null())
    return pc.binary_join_element_wise(opening, pc.binary_join(lists, comma), closing, nothing)


def for_trainer(cells: pa.Array) -> pa.Array:
    # Numbers may lie in the caller's memory, and a result must not change when that does.
    return pa.concat_arrays([cells]) if _is_number(cells.type) else with_lists_as_text(cells)
