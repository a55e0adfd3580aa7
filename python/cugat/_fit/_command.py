"""Runs one of the command line's commands in this process, through python/trainer/trainer.cpp.

The native call has a thread of its own. The caller's thread shows what it says and takes Ctrl-C as
an ordinary KeyboardInterrupt, so no signal handler is needed.
"""

import ctypes
import math
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cugat import _library
from cugat._fit._streams import Streams

_Send = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t)
_SHOWN = ("result", "remark", "progress")
_FAILURES = (ValueError, MemoryError, RuntimeError)
# `timeout` and wrapper scripts deliver one Ctrl-C twice, so an echo is not a second request.
_ECHO_SECONDS = 1.0


class Reply:
    """What a command has sent, by name."""

    def __init__(self) -> None:
        self.parts: defaultdict[str, list[bytes]] = defaultdict(list)

    def text(self, name: str) -> str:
        return b"".join(self.parts[name]).decode(errors="replace")

    def texts(self, name: str) -> list[str]:
        return self.text(name).split("\0")[:-1]

    def array(self, name: str, dtype: type[np.generic]) -> np.ndarray:
        return np.frombuffer(self.parts[name][0], dtype)

    def failure(self, reword: Callable[[str], str] = str) -> Exception | None:
        sent = [kind for kind in _FAILURES if self.parts[kind.__name__]]
        return sent[0](reword(self.text(sent[0].__name__))) if sent else None


def run(
    arguments: Sequence[str],
    show: Callable[[str, str], None] | None = None,
    tables: Mapping[str, Any] | None = None,
) -> Reply:
    """Calls show(name, line) for each result, remark and progress line as it comes.

    Ctrl-C during training asks it to stop and keep its best model. Ctrl-C before training, or for
    a second time, is raised; the native call then ends by itself at its next chance.
    """
    library = _library.load()
    argc, argv = _library.argc_and_argv(arguments)
    reply, streams = Reply(), Streams(tables or {})
    lines: queue.SimpleQueue[tuple[str, str] | None] = queue.SimpleQueue()
    stop, done = threading.Event(), threading.Event()

    def receive(raw_name: bytes, address: int | None, size: int) -> bool:
        name = raw_name.decode()
        try:
            data = bytes((ctypes.c_char * size).from_address(address)) if address else b""
        except MemoryError:  # An exception cannot pass through C.
            name, data = "MemoryError", f"no room for the {size} bytes of the {name}".encode()
        if name in _SHOWN:
            lines.put((name, data.decode(errors="replace")))
        if name != "progress":
            reply.parts[name].append(data)
        return not stop.is_set()

    def call() -> None:
        try:
            library.cugat_run(argc, argv, _Send(receive), streams)
        finally:
            done.set()
            lines.put(None)

    stopped_at = math.inf
    try:
        threading.Thread(target=call, name="cugat").start()
        while not (done.is_set() and lines.empty()):
            try:
                # With a timeout, the wait ends even if the signal went to another thread.
                if (line := lines.get(timeout=0.2)) and show:
                    show(*line)
            except queue.Empty:
                pass
            except KeyboardInterrupt:
                if not reply.parts["training"] or time.monotonic() - stopped_at >= _ECHO_SECONDS:
                    raise
                stopped_at = min(stopped_at, time.monotonic())
                stop.set()
    finally:
        stop.set()
    return reply
