"""Calls python/binding/binding.h on torch's stream, device and memory.

Every tensor is checked here, just before its address leaves Python.
"""

import contextlib
import ctypes
import re
import weakref
from ctypes import c_bool, c_char_p, c_float, c_int, c_size_t, c_void_p
from importlib import resources

import torch
from torch import Tensor

PRECISIONS = {torch.float32: 0, torch.bfloat16: 1, torch.float16: 2}  # As cugat::Precision.
DEVICES = ("cpu", "cuda")
MAX_INDICES = 2**31 - 1
ALIGNMENT = 256

# What each array, and its gradient, has a row for. Those in _WIDE are [rows, heads, width] in the
# call's precision; the others are float32 [rows, heads].
_ROWS = {
    "values": "sources",
    "output": "targets",
    "source_scores": "sources",
    "target_scores": "targets",
    "edge_scores": "edges",
    "weights": "edges",
}
_WIDE = ("values", "output")

_Allocate = ctypes.CFUNCTYPE(c_void_p, c_size_t)
_Release = ctypes.CFUNCTYPE(None, c_void_p)

library = ctypes.CDLL(str(resources.files("cugat") / "libcugat_binding.so"))


def _call_fields() -> list[tuple[str, type]]:
    scalars = {"bool": c_bool, "int": c_int, "float": c_float, "std::size_t": c_size_t}
    library.cugat_call_fields.restype = c_char_p
    declarations = re.findall(r"([^;]+) (\w+);", library.cugat_call_fields().decode())
    return [(name, c_void_p if "*" in kind else scalars[kind]) for kind, name in declarations]


class Call(ctypes.Structure):
    """binding.h's CugatCall, as the library describes it."""

    __slots__ = ()  # Setting a field that the library lacks is then an error.
    _fields_ = _call_fields()


def new_call(device: torch.device) -> Call:
    """A call that will run where torch would run its own next operation."""
    if device.type == "cuda":
        return Call(cuda=True, stream=torch.cuda.current_stream(device).cuda_stream)
    return Call(threads=torch.get_num_threads())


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
        self._workspace_bytes: dict[tuple[int, int, int], int] = {}
        self._streams: set[int | None] = set()

        edges = edges.contiguous()
        ends = [c_void_p(row.data_ptr()) for row in edges]
        blocks = _Blocks(self.device)
        allocator = (_Allocate(blocks.allocate), _Release(blocks.release))
        self._blocks = blocks.live
        call = new_call(self.device)
        try:
            self._invoke("plan", call, sources, targets, edges.size(1), *ends, *allocator)
        except RuntimeError as error:
            raise (blocks.failure or error) from None
        self._handle = call.plan
        library.cugat_destroy_plan.restype = None
        weakref.finalize(self, library.cugat_destroy_plan, c_void_p(call.plan)).atexit = False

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
        call = new_call(self.device)
        call.heads, call.width, call.precision = shape
        call.plan, call.negative_slope, call.dropout = self._handle, negative_slope, dropout
        held = []  # Copies must outlive the call.
        for name, array in arrays.items():
            if array is not None:
                kind = name.removeprefix("grad_")
                rows = self.rows[_ROWS[kind]]
                if kind in _WIDE:
                    self._check(name, array, (rows, heads, width), like.dtype)
                else:
                    self._check(name, array, (rows, heads), torch.float32)
                held.append(array.contiguous())
                setattr(call, name, held[-1].data_ptr())
        if seed is not None:
            self._check("seed", seed, (1,), torch.int64)
            call.seed = seed.data_ptr()
        if saved is not None:
            self._check("saved", saved, (saved.numel(),), torch.uint8)
            saved = saved.contiguous()
            call.saved, call.saved_bytes = saved.data_ptr(), saved.numel()

        if shape not in self._workspace_bytes:
            self._invoke("workspace_bytes", call)
            self._workspace_bytes[shape] = call.workspace_bytes
        workspace = like.new_empty(self._workspace_bytes[shape], dtype=torch.uint8)
        call.workspace, call.workspace_bytes = workspace.data_ptr(), workspace.numel()
        self._invoke(operation, call)

    def _check(self, name: str, array: Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        if array.shape != shape:
            raise ValueError(f"{name} must have shape {list(shape)}, not {list(array.shape)}")
        if array.dtype != dtype:
            raise TypeError(f"{name} must be {dtype}, not {array.dtype}")
        if array.device != self.device:
            raise ValueError(f"{name} is on {array.device}, but the graph is on {self.device}")

    def _invoke(self, name: str, call: Call, *arguments: object) -> None:
        cuda = self.device.type == "cuda"
        if cuda and call.stream not in self._streams:
            # Unless it is told of this stream, torch's allocator may hand out the blocks of a freed
            # plan while the stream still reads them.
            for block in self._blocks.values():
                block.record_stream(torch.cuda.current_stream(self.device))
            self._streams.add(call.stream)
        function = getattr(self._library, "cugat_" + name)
        function.restype = c_char_p
        with torch.cuda.device(self.device) if cuda else contextlib.nullcontext():
            message = function(ctypes.byref(call), *arguments)
        if message is not None:
            raise RuntimeError(message.decode())
