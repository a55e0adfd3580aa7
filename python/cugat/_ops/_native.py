"""Calls python/binding on torch's stream, device and memory.

Every tensor is checked here, just before its address leaves Python.
"""

import ctypes
import re
import weakref
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_float, c_int, c_size_t, c_void_p
from importlib import resources
from operator import itemgetter

import torch
from torch import Tensor

from cugat._ops._indices import Extent, check_indices, with_loops

PRECISIONS = {torch.float32: 0, torch.bfloat16: 1, torch.float16: 2}  # As cugat::Precision.
ALIGNMENT = 256
SMALL_GRAPH = 2**15  # With up to this many edges and nodes, a graph is planned on the host.

# The axes of each array and of its gradient. Those in _WIDE are in the call's precision.
_WIDE = {
    "queries": "targets heads width",
    "keys": "sources heads width",
    "values": "sources heads width",
    "output": "targets heads width",
}
_FLOAT32 = {
    "source_scores": "sources heads",
    "target_scores": "targets heads",
    "edge_scores": "edges heads",
    "weights": "edges heads",
    "attention": "heads width",
    "edge_features": "edges features",
    "edge_projection": "features columns",
    "statistics": "two targets heads",
    "unrounded_output": "targets heads width",
    "input": "sources inputs",
    "weight": "columns inputs",
    "source_vector": "one heads width",
    "target_vector": "one heads width",
    "map_weights": "maps columns inputs",
    "map_biases": "maps columns",
    "bias": "columns",
    "joined": "targets columns",
}


def _shape_getter(axes: str) -> Callable[[dict[str, int]], tuple[int, ...]]:
    return itemgetter(*axes.split()) if " " in axes else lambda sizes: (sizes[axes],)


_ARRAYS = {
    prefix + name: (_shape_getter(axes), name in _WIDE)
    for name, axes in (_WIDE | _FLOAT32).items()
    for prefix in ("", "grad_")
}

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


def runs_on_cpu(device: torch.device) -> bool:
    """Whether calls on this device's tensors go to the CPU's kernels, as they do but in tests."""
    return not new_call(device).cuda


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
    """A graph's transpose and work lists, on the device of `edge_index`."""

    def __init__(self, edge_index: Tensor, extent: Extent, clustered: bool = False) -> None:
        sources, targets, loops = extent
        self.device = edge_index.device
        self._on_gpu = edge_index.is_cuda
        self._library = library
        self._workspace_bytes: dict[tuple[object, ...], int] = {}
        self._streams: set[int | None] = set()

        call = new_call(self.device)
        small = not clustered and max(edge_index.size(1), sources, targets) <= SMALL_GRAPH
        blocks = _Blocks(self.device)
        self._blocks = blocks.live
        allocator: tuple[object, object] = (None, None)  # The heap saves the calls back to Python.
        if call.cuda or not small:
            allocator = (_Allocate(blocks.allocate), _Release(blocks.release))
        option: c_bool | c_int
        if clustered or (call.cuda and not small):
            check_indices(edge_index, extent)
            edges = with_loops(edge_index.int(), loops).contiguous()
            call.edges = edges.size(1)
            planner, option = "plan", c_bool(clustered)
        else:
            edges = edge_index.to("cpu", torch.int64).contiguous()
            planner, option = "plan_from_host", c_int(-1 if loops is None else loops)
        graph = (sources, targets, edges.size(1), c_void_p(edges.data_ptr()))
        try:
            self.invoke(planner, call, *graph, option, *allocator)
        except RuntimeError as error:
            check_indices(edge_index, extent)  # Names the index, if one is the cause.
            raise (blocks.failure or error) from None
        self._sizes = {"sources": sources, "targets": targets, "edges": call.edges}
        self._handle = call.plan
        library.cugat_destroy_plan.restype = None
        weakref.finalize(self, library.cugat_destroy_plan, c_void_p(call.plan)).atexit = False

    def by_clusters(self, edge_index: Tensor, extent: Extent) -> "Plan":
        """A plan of the same graph that takes neighbouring rows together, if that pays; or self."""
        sources, targets, _ = extent
        is_large = self._library.cugat_is_large_enough_to_order
        is_large.restype = c_bool
        if sources != targets or not is_large(targets, self._sizes["edges"]):
            return self
        try:
            plan = Plan(edge_index, extent, clustered=True)
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or "memory" in str(error):
                return self
            raise
        return self if plan._handle is None else plan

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
        projection = arrays.get("edge_projection")
        features = 0 if projection is None else projection.size(0)
        call = self.call(heads, width, negative_slope, dropout, seed)
        call.precision, call.edge_feature_count = PRECISIONS[like.dtype], features
        held = self.point(call, like.dtype, arrays)
        if saved is not None:
            held.append(self.point_saved(call, saved))

        full = projection is not None or "queries" in arrays
        if (key := (full, heads, width, like.dtype, features)) not in self._workspace_bytes:
            self.invoke("workspace_bytes", call, c_bool(full))
            self._workspace_bytes[key] = call.workspace_bytes
        workspace = like.new_empty(self._workspace_bytes[key], dtype=torch.uint8)
        call.workspace, call.workspace_bytes = workspace.data_ptr(), workspace.numel()
        self.invoke(operation, call)

    def call(
        self, heads: int, width: int, negative_slope: float, dropout: float, seed: Tensor | None
    ) -> Call:
        call = new_call(self.device)
        call.plan, call.heads, call.width = self._handle, heads, width
        call.negative_slope, call.dropout = negative_slope, dropout
        if seed is not None:
            self._check("seed", seed, (1,), torch.int64)
            call.seed = seed.data_ptr()
        return call

    def point(
        self, call: Call, precision: torch.dtype, arrays: dict[str, Tensor | None]
    ) -> list[Tensor]:
        """Checks the arrays and gives `call` their addresses. The result must outlive the call."""
        heads, width = call.heads, call.width
        sizes = {
            **self._sizes,
            "heads": heads,
            "width": width,
            "columns": heads * width,
            "features": call.edge_feature_count,
            "inputs": call.inputs,
            "maps": call.maps,
            "one": 1,
            "two": 2,
        }
        held = []
        for name, array in arrays.items():
            if array is not None:
                shape_from, wide = _ARRAYS[name]
                self._check(name, array, shape_from(sizes), precision if wide else torch.float32)
                array = array.contiguous()
                held.append(array)
                setattr(call, name, array.data_ptr())
        return held

    def point_saved(self, call: Call, saved: Tensor) -> Tensor:
        self._check("saved", saved, (saved.numel(),), torch.uint8)
        saved = saved.contiguous()
        call.saved, call.saved_bytes = saved.data_ptr(), saved.numel()
        return saved

    def _check(self, name: str, array: Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        if array.shape != shape:
            raise ValueError(f"{name} must have shape {list(shape)}, not {list(array.shape)}")
        if array.dtype != dtype:
            raise TypeError(f"{name} must be {dtype}, not {array.dtype}")
        if array.device != self.device:
            raise ValueError(f"{name} is on {array.device}, but the graph is on {self.device}")

    def invoke(self, name: str, call: Call, *arguments: object) -> None:
        function = getattr(self._library, "cugat_" + name)
        function.restype = c_char_p
        if self._on_gpu:
            self._tell_allocator_of_stream(call.stream)
            with torch.cuda.device(self.device):
                message = function(ctypes.byref(call), *arguments)
        else:
            message = function(ctypes.byref(call), *arguments)
        if message is not None:
            raise RuntimeError(message.decode())

    def _tell_allocator_of_stream(self, stream: int | None) -> None:
        """Or torch might hand out the blocks of a freed plan while the stream still reads them."""
        if stream not in self._streams:
            for block in self._blocks.values():
                block.record_stream(torch.cuda.current_stream(self.device))
            self._streams.add(stream)
