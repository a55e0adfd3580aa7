"""Calls python/binding/binding.h on torch's stream, device and memory.

Every tensor is checked here, just before its address leaves Python.
"""

import contextlib
import ctypes
import weakref
from ctypes import c_bool, c_float, c_int, c_int32, c_int64, c_size_t, c_void_p
from importlib import resources

import torch
from torch import Tensor

PRECISIONS = {torch.float32: 0, torch.bfloat16: 1, torch.float16: 2}
DEVICES = ("cpu", "cuda")
MAX_INDICES = 2**31 - 1
ALIGNMENT = 256

# The arrays of CugatArguments, in order: what numbers their rows, and whether they have a width.
_ARRAYS = {
    "values": ("sources", True),
    "source_scores": ("sources", False),
    "target_scores": ("targets", False),
    "edge_scores": ("edges", False),
    "output": ("targets", True),
    "weights": ("edges", False),
    "grad_output": ("targets", True),
    "grad_values": ("sources", True),
    "grad_source_scores": ("sources", False),
    "grad_target_scores": ("targets", False),
    "grad_edge_scores": ("edges", False),
    "grad_weights": ("edges", False),
}

_Allocate = ctypes.CFUNCTYPE(c_void_p, c_size_t)
_Release = ctypes.CFUNCTYPE(None, c_void_p)


class Queue(ctypes.Structure):
    _fields_ = (("cuda", c_bool), ("threads", c_int), ("stream", c_void_p))


class _Allocator(ctypes.Structure):
    _fields_ = (("allocate", _Allocate), ("release", _Release))


class _CooView(ctypes.Structure):
    _fields_ = (
        ("sources", c_int32),
        ("targets", c_int32),
        ("edges", c_int64),
        ("edge_sources", c_void_p),
        ("edge_targets", c_void_p),
    )


class _Shape(ctypes.Structure):
    _fields_ = (("heads", c_int32), ("width", c_int32), ("precision", c_int))


class _Arguments(ctypes.Structure):
    _fields_ = (
        ("shape", _Shape),
        ("negative_slope", c_float),
        ("dropout", c_float),
        ("seed", c_void_p),
        *((name, c_void_p) for name in _ARRAYS),
        ("saved", c_void_p),
        ("saved_bytes", c_size_t),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
    )


library = ctypes.CDLL(str(resources.files("cugat") / "libcugat_binding.so"))


def queue(device: torch.device) -> Queue:
    if device.type == "cuda":
        return Queue(cuda=True, stream=torch.cuda.current_stream(device).cuda_stream)
    return Queue(threads=torch.get_num_threads())


class _Blocks:
    """Lends torch's memory to a plan that is being built, and keeps what the plan holds on to."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.live: dict[int, Tensor] = {}
        self.failure: BaseException | None = None

    def allocate(self, size: int) -> int | None:
        try:
            block = torch.empty(size + ALIGNMENT, dtype=torch.uint8, device=self.device)
        except BaseException as failure:  # It cannot pass through C, so Plan raises it afterwards.
            self.failure = failure
            return None
        address = block.data_ptr() + -block.data_ptr() % ALIGNMENT
        self.live[address] = block
        return address

    def release(self, address: int) -> None:
        del self.live[address]


class Plan:
    """A graph's transpose and work lists. `edges` is int32 [2, edges], on the CPU or a GPU."""

    def __init__(self, edges: Tensor, sources: int, targets: int) -> None:
        self.device = edges.device
        self.rows = {"sources": sources, "targets": targets, "edges": edges.size(1)}
        self._library = library
        self._handle = c_void_p()
        self._workspace_bytes: dict[tuple[int, int, int], int] = {}
        self._streams: set[int | None] = set()

        edges = edges.contiguous()
        graph = _CooView(sources, targets, edges.size(1), edges[0].data_ptr(), edges[1].data_ptr())
        blocks = _Blocks(self.device)
        allocator = _Allocator(_Allocate(blocks.allocate), _Release(blocks.release))
        self._blocks = blocks.live
        try:
            self._call("plan", allocator, graph, ctypes.pointer(self._handle))
        except RuntimeError as error:
            raise (blocks.failure or error) from None
        library.cugat_destroy_plan.restype = None
        weakref.finalize(self, library.cugat_destroy_plan, self._handle).atexit = False

    def run(
        self,
        operation: str,
        like: Tensor,
        *,
        negative_slope: float = 0.0,
        dropout: float = 0.0,
        seed: Tensor | None = None,
        saved: Tensor | None = None,
        **arrays: Tensor | None,
    ) -> None:
        """Enqueues cugat_<operation>, with the heads, width and precision of `like`.

        `like` is [rows, heads, width] or [rows, heads]. Outputs must be contiguous.
        """
        heads, width = like.size(1), like.size(2) if like.dim() == 3 else 1
        shape = (heads, width, PRECISIONS[like.dtype])
        arguments = _Arguments(shape, negative_slope, dropout)
        held = []  # Copies must outlive the call.
        for name, array in arrays.items():
            if array is not None:
                rows, wide = _ARRAYS[name]
                if wide:
                    self._check(name, array, (self.rows[rows], heads, width), like.dtype)
                else:
                    self._check(name, array, (self.rows[rows], heads), torch.float32)
                held.append(array.contiguous())
                setattr(arguments, name, held[-1].data_ptr())
        if seed is not None:
            self._check("seed", seed, (1,), torch.int64)
            arguments.seed = seed.data_ptr()
        if saved is not None:
            self._check("saved", saved, (saved.numel(),), torch.uint8)
            saved = saved.contiguous()
            arguments.saved, arguments.saved_bytes = saved.data_ptr(), saved.numel()

        if shape not in self._workspace_bytes:
            size = c_size_t()
            self._call("workspace_bytes", self._handle, arguments.shape, ctypes.pointer(size))
            self._workspace_bytes[shape] = size.value
        workspace = like.new_empty(self._workspace_bytes[shape], dtype=torch.uint8)
        arguments.workspace, arguments.workspace_bytes = workspace.data_ptr(), workspace.numel()
        self._call(operation, self._handle, arguments)

    def _check(self, name: str, array: Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        if array.shape != shape:
            raise ValueError(f"{name} must have shape {list(shape)}, not {list(array.shape)}")
        if array.dtype != dtype:
            raise TypeError(f"{name} must be {dtype}, not {array.dtype}")
        if array.device != self.device:
            raise ValueError(f"{name} is on {array.device}, but the graph is on {self.device}")

    def _call(self, name: str, *arguments: object) -> None:
        on = queue(self.device)
        cuda = self.device.type == "cuda"
        if cuda and on.stream not in self._streams:
            # Or the allocator could reuse the plan's blocks while this stream still reads them.
            for block in self._blocks.values():
                block.record_stream(torch.cuda.current_stream(self.device))
            self._streams.add(on.stream)
        function = getattr(self._library, "cugat_" + name)
        function.restype = ctypes.c_char_p
        by_address = [
            ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in (on, *arguments)
        ]
        with torch.cuda.device(self.device) if cuda else contextlib.nullcontext():
            message = function(*by_address)
        if message is not None:
            raise RuntimeError(message.decode())
