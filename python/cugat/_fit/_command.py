"""Calls the library's `fit` or `predict` in this process, through python/trainer/trainer.cpp.

The native call has a thread of its own. The caller's thread shows its events and takes Ctrl-C as
an ordinary KeyboardInterrupt, so no signal handler is needed.
"""

import ctypes
import functools
import json
import math
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from cugat import _library

_KINDS = ("remark", "result", "progress", "training", "json")  # As in cugat::Event.
_TABLES = ("nodes", "edges", "graphs", "pairs", "top_for")
_FAILURES = (ValueError, MemoryError, ImportError, RuntimeError)
# `timeout` and wrapper scripts deliver one Ctrl-C twice, so an echo is not a second request.
_ECHO_SECONDS = 1.0

_OnEvent = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int, ctypes.c_int
)
_OnPart = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Call(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_char_p),
        ("options", ctypes.POINTER(ctypes.c_char_p)),
        *((name, ctypes.c_void_p) for name in _TABLES),
        ("related_names", ctypes.POINTER(ctypes.c_char_p)),
        ("related", ctypes.POINTER(ctypes.c_void_p)),
        ("schema", ctypes.c_char_p),
        *((name, ctypes.c_bool) for name in ("predicts", "attention", "embeddings", "contents")),
        ("on_event", _OnEvent),
        ("on_part", _OnPart),
        ("chemistry", _library.Chemistry),
    )


class Event(NamedTuple):
    kind: str
    topic: str
    text: str
    epoch: int = 0
    finished_runs: int = 0


class Reply:
    """The texts and the arrays that a call has sent, by name."""

    def __init__(self) -> None:
        self.parts: defaultdict[str, list[bytes]] = defaultdict(list)

    @functools.cached_property
    def json(self) -> dict[str, Any]:
        return dict(json.loads(self.text("json")))

    @functools.cached_property
    def sides(self) -> np.ndarray:
        """For each node of a two-sided graph, "source" or "target", as in cugat::Side."""
        return np.array([None, "source", "target"]).take(self.array("sides", np.uint8))

    def text(self, name: str, at: int = 0) -> str:
        """`at` chooses among the parts of one name, such as those of each table."""
        return b"".join(self.parts[name][at : at + 1]).decode(errors="replace")

    def texts(self, name: str, at: int = 0) -> list[str]:
        return self.text(name, at).split("\0")[:-1]

    def each_text(self, name: str) -> list[str]:
        return [self.text(name, at) for at in range(len(self.parts[name]))]

    def array(self, name: str, dtype: npt.DTypeLike, at: int = 0) -> np.ndarray:
        return np.frombuffer(self.parts[name][at], dtype)

    def failure(self, reword: Callable[[str], str] = str) -> Exception | None:
        sent = [kind for kind in _FAILURES if self.parts[kind.__name__]]
        return sent[0](reword(self.text(sent[0].__name__))) if sent else None


def run(
    data: str,
    options: Sequence[tuple[str, str]],
    tables: Mapping[str, pa.Table] | None = None,
    show: Callable[[Event], None] | None = None,
    related: Mapping[str, pa.Table] | None = None,
    schema: str = "",
    **wanted: bool,
) -> Reply:
    """Trains, unless `wanted` has `predicts`, and perhaps `attention`, `embeddings` or `contents`.

    Ctrl-C during training asks it to stop and keep its best model. Ctrl-C before training, or for
    a second time, is raised; the native call then ends by itself at its next chance.
    """
    library, reply = _library.load(), Reply()
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    training, stop, done = threading.Event(), threading.Event(), threading.Event()

    def on_event(kind: int, topic: bytes, text: bytes, epoch: int, finished_runs: int) -> bool:
        if _KINDS[kind] == "training":
            training.set()
        events.put(Event(_KINDS[kind], topic.decode(), text.decode(), epoch, finished_runs))
        return not stop.is_set()

    def on_part(name: bytes, address: int | None, size: int) -> None:
        try:
            part = bytes((ctypes.c_char * size).from_address(address)) if address else b""
        except MemoryError:  # An exception cannot pass through C.
            name, part = b"MemoryError", b"no room for the %d bytes of the %s" % (size, name)
        reply.parts[name.decode()].append(part)

    # The thread holds the tables, so the library never drops the last reference to a buffer, and
    # needs no interpreter to release one. A stream that it does not take goes with its capsule.
    held = {name: (table, table.__arrow_c_stream__()) for name, table in (tables or {}).items()}
    held_related = [(table, table.__arrow_c_stream__()) for table in (related or {}).values()]
    request = _Call(
        related_names=_library.c_strings(list(related or {})),
        related=(ctypes.c_void_p * len(held_related))(),
        schema=_library.c_strings([schema])[0],
        data=_library.c_strings([data])[0],
        options=_library.c_strings([word for option in options for word in option]),
        on_event=_OnEvent(on_event),
        on_part=_OnPart(on_part),
        chemistry=_library.chemistry,
        **wanted,
    )

    def call() -> None:
        try:
            for name, (_, capsule) in held.items():
                setattr(request, name, _pointer_in(capsule, b"arrow_array_stream"))
            for at, (_, capsule) in enumerate(held_related):
                request.related[at] = _pointer_in(capsule, b"arrow_array_stream")
            library.cugat_run(ctypes.byref(request))
        finally:
            done.set()
            events.put(None)

    stopped_at = math.inf
    try:
        threading.Thread(target=call, name="cugat").start()
        while not (done.is_set() and events.empty()):
            try:
                # With a timeout, the wait ends even if the signal went to another thread.
                if (event := events.get(timeout=0.2)) and show:
                    show(event)
            except queue.Empty:
                pass
            except KeyboardInterrupt:
                if not training.is_set() or time.monotonic() - stopped_at >= _ECHO_SECONDS:
                    raise
                stopped_at = min(stopped_at, time.monotonic())
                stop.set()
    finally:
        stop.set()
    return reply
