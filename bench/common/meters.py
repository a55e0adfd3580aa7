"""Time and memory of PyTorch code, on the CPU or a GPU."""

import ctypes
import gc
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch


def _kernel_bytes(file: str, field: str) -> int:
    lines = Path("/proc", file).read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def free_host_bytes() -> int:
    return _kernel_bytes("meminfo", "MemAvailable")


def release(device: str) -> None:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    if device == "cuda":
        torch.cuda.empty_cache()


def watch_memory(device: str) -> Callable[[], int]:
    """Gives a function that tells how far memory has risen, at its peak, since now."""
    release(device)
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        return lambda: torch.cuda.max_memory_allocated() - held
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak resident size.
    resident = _kernel_bytes("self/status", "VmRSS")
    return lambda: _kernel_bytes("self/status", "VmHWM") - resident


def summary(samples: list[float]) -> dict[str, Any]:
    """The median time, and half the samples' range over it."""
    median = statistics.median(samples)
    return {"seconds": median, "spread": (max(samples) - min(samples)) / 2 / median}


def time_once(work: Callable[[], object], device: str, calls: int = 1) -> float:
    """The mean time of a call on the host's clock, waiting for the device."""

    def wait() -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    wait()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    wait()
    return (time.perf_counter() - start) / calls


def time_calls(step: Callable[[], object], device: str, sample_seconds: float) -> dict[str, Any]:
    once = min(time_once(step, device) for _ in range(2))
    calls, samples = math.ceil(sample_seconds / once), 7 if once < 5 * sample_seconds else 3
    return summary([time_once(step, device, calls) for _ in range(samples)])
