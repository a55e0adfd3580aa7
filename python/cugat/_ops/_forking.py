"""Keeps torch's threads, on which the layers run too, from hanging a forked child.

GNU OpenMP does not notice a fork, so a child would wait for ever for its parent's threads. The
parent therefore dismisses them first, and each process starts its own when it next needs them.
"""

import ctypes
import functools
import os

import torch

from cugat._ops import _native

_SOFT_PAUSE = 1  # omp_pause_soft, which keeps the number of threads and the other settings.


def make_safe() -> None:
    # A look-up searches a library's dependencies, so it finds the runtime that each really uses.
    for library in ctypes.CDLL(torch._C.__file__), _native.library:
        if pause := getattr(library, "omp_pause_resource_all", None):
            os.register_at_fork(before=functools.partial(pause, _SOFT_PAUSE))
        else:  # Before OpenMP 5, a child can only do without threads.
            os.register_at_fork(after_in_child=functools.partial(torch.set_num_threads, 1))
