"""The caller's ids and classes, which the trainer knows only as text."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
# The readers take these for comments, or rewrite them: 7.0 and 7e0 become 7.
_UNSAFE = re.compile(r"[#%].*|(?=.*[.eE+])[-+]?[0-9.]+([eE][-+]?[0-9]+)?")


def text_of(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if whole else value).strip()


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def spelled_as(ids: "pd.Index[Any]", values: "pd.Series[Any]") -> "pd.Series[Any]":
    """The values, with text matched to `ids` as in a file: apart from blanks and encodings."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    different: pd.Index[Any] = pd.Index(values.unique(), tupleize_cols=False)
    unknown = [
        v for v in different[ids.to_flat_index().get_indexer(different) < 0] if isinstance(v, str)
    ]
    if not unknown:
        return values
    own = {_composed(value.strip()): value for value in ids if isinstance(value, str)}
    matched = {value: own.get(_composed(value.strip()), value) for value in unknown}
    return values.map(lambda value: matched.get(value, value))


class Names:
    """Different values, and the text that stands for each."""

    def __init__(
        self, values: "pd.Index[Any] | None" = None, texts: list[str] | None = None
    ) -> None:
        self.values = pd.Index([], dtype=np.int64) if values is None else values
        if texts is not None:
            self.texts = texts

    @functools.cached_property
    def texts(self) -> list[str]:
        return [text_of(value) for value in self.values]

    def cells_of(self, values: "pd.Index[Any] | pd.Series[Any]") -> pa.Array:
        """The column that names these values to the trainer. Whole numbers need no text."""
        if all(map(pd.api.types.is_integer_dtype, (self.values, values))):
            return pa.array(values.to_numpy())
        rows = self.values.to_flat_index().get_indexer(pd.Index(values, tupleize_cols=False))
        return pa.array(self.texts, pa.large_string()).take(rows)

    def make_safe(self, header: Collection[str]) -> bool:
        """Changes the texts that a table's reader would alter, or take for one another.

        A value has the same text in any table, unless they had to be numbered. Returns whether.
        """
        if pd.api.types.is_integer_dtype(self.values):
            return False
        taken = {"", *header}
        self.texts = [
            f"<{text!a}>"
            if text in taken or not text.isprintable() or _UNSAFE.fullmatch(text)
            else text
            for text in self.texts
        ]
        if numbered := len(set(self.texts)) < len(self.texts):
            self.texts = [str(row) for row in range(len(self.texts))]
        return numbered

    def texts_of(self, values: Iterable[Any]) -> list[str]:
        """One that is not among the values gets its plain text."""
        asked: pd.Index[Any] = pd.Index(values, tupleize_cols=False)
        rows = self.values.to_flat_index().get_indexer(asked)
        texts = np.array([*self.texts, ""], dtype=object)[rows]
        texts[rows < 0] = [text_of(value) for value in asked[rows < 0]]
        return list(texts)

    def restore(self, texts: list[str]) -> "pd.Index[Any]":
        """The value of each text. One from a file stays text, unless all are whole numbers."""
        position_of = {_composed(text): position for position, text in enumerate(self.texts)}
        position_of |= {text: position for position, text in enumerate(self.texts)}
        positions = [position_of.get(text) for text in texts]
        if None not in positions:
            return self.values.take(np.array(positions, dtype=np.int64))
        numeric = pd.api.types.is_numeric_dtype(self.values)
        parse = int if numeric and all(map(_WHOLE.fullmatch, texts)) else str
        known = list(self.values)
        values = [
            parse(t) if at is None else known[at] for t, at in zip(texts, positions, strict=True)
        ]
        return pd.Index(values, name=self.values.name, tupleize_cols=False)
