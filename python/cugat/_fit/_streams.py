"""Hands Arrow tables to the trainer through the C stream interface: see python/trainer/tables.h."""

import ctypes
from collections.abc import Mapping

import pyarrow as pa

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Streams:
    """The last argument of one call to cugat_run. Keep it until that call returns.

    It holds the tables, so the trainer never drops the last reference to a buffer, and needs no
    interpreter to release one. A stream that the trainer does not take goes with its capsule.
    """

    def __init__(self, tables: Mapping[str, pa.Table]) -> None:
        self._tables = dict(tables)
        self._capsules = {name: table.__arrow_c_stream__() for name, table in tables.items()}
        found = {name: _pointer_in(c, b"arrow_array_stream") for name, c in self._capsules.items()}
        names = "nodes", "edges", "graphs", "pairs"
        self._as_parameter_ = (ctypes.c_void_p * len(names))(*map(found.get, names))
