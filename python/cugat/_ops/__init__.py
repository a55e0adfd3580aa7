"""What the kernels' torch.library operators share.

An operator takes only tensors and numbers. So the graph arrives as `edge_index` and `loops`, which
_plans turns into a plan, and dropout arrives as a `seed`, of which its mask is a pure function.
Arrays with a row for each edge follow the order of _indices.with_loops.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_batchedtensor, is_legacy_batchedtensor
from torch._library.custom_ops import CustomOpDef
from torch._subclasses import FakeTensor

from cugat._ops._indices import Extent, with_loops
from cugat._ops._native import PRECISIONS
from cugat._ops._plans import plan_for


def operator(function: Callable[..., Any]) -> CustomOpDef:
    """Registers `function` as torch.ops.cugat.<its name>.

    To learn the shapes of the outputs, a compiler calls the same function on tensors that have no
    data. So each allocates its outputs itself, and leaves all work on the data to launch.
    """
    name = "cugat::" + function.__name__.removeprefix("_")
    # Inductor's CUDA graphs refill their input buffers between replays, which would give edge_index
    # contents that its plan has not seen. The tag keeps the operator out of those graphs.
    tags = (torch.Tag.cudagraph_unsafe,)
    operator = torch.library.custom_op(name, function, mutates_args=(), tags=tags)
    operator.register_fake(function)
    return operator


def launch(kernel: str, like: Tensor, edges: Tensor, extent: Extent, **arguments: Any) -> None:
    if not (like.is_meta or isinstance(like, FakeTensor)):
        plan_for(edges, extent).run(kernel, like, **arguments)


def differentiable(
    op: CustomOpDef,
    function: Callable[..., Any],
    save: Callable[..., None],
    gradients: Callable[..., Any],
) -> Callable[..., Any]:
    """Gives `op`, which is `function` registered, its gradients.

    The result does the same without torch's dispatcher, which takes longer than a small graph's
    kernels. It serves calls that no compiler records.
    """
    op.register_autograd(gradients, setup_context=save)

    def forward(ctx: Any, *inputs: Any) -> Any:
        outputs = function(*inputs)
        save(ctx, inputs, outputs)
        return outputs

    name = "Cugat" + function.__name__.title().replace("_", "")
    methods = {"forward": staticmethod(forward), "backward": staticmethod(gradients)}
    eager: Any = type(name, (torch.autograd.Function,), methods)
    apply: Callable[..., Any] = eager.apply
    return apply


def check_wide(name: str, array: Tensor) -> None:
    if array.dim() != 3:
        raise ValueError(f"{name} must have shape [nodes, heads, width], not {list(array.shape)}")
    if array.dtype not in PRECISIONS:
        raise TypeError(f"{name} must be float32, bfloat16 or float16, not {array.dtype}")


def empty_gradients(**inputs: Tensor | None) -> dict[str, Tensor]:
    """One for each input that is given, under the binding's name."""
    return {"grad_" + name: t.new_empty(t.shape) for name, t in inputs.items() if t is not None}


def one_for_each_input(ctx: Any, grads: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
    """Autograd wants a None for each input after those that have gradients."""
    return *grads, *[None] * (len(ctx.needs_input_grad) - len(grads))


def beyond_kernels(grad: Tensor) -> bool:
    """Whether a backward pass must take _unfused's way.

    It must under create_graph=True, where the gradients need gradients of their own, and for a
    batch of gradients, which has no memory that a kernel could read.
    """
    return torch.is_grad_enabled() or is_legacy_batchedtensor(grad) or is_batchedtensor(grad)


@operator
def dropout_factors(
    edge_index: Tensor,
    loops: int | None,
    sources: int,
    targets: int,
    edges: int,
    heads: int,
    dropout: float,
    seed: Tensor,
) -> Tensor:
    """What dropout multiplies each weight by, [edges, heads].

    No kernel writes the mask out. But a weight's gradient is its factor times a value times the
    output's gradient, so the backward kernel yields the factors when those two are all ones.
    """
    factors = seed.new_empty(edges, heads, dtype=torch.float32)
    values = factors.new_ones(sources, heads, 1)
    launch(
        "aggregate_backward",
        values,
        edge_index,
        Extent(sources, targets, loops),
        dropout=dropout,
        seed=seed,
        values=values,
        weights=torch.ones_like(factors),
        grad_output=factors.new_ones(targets, heads, 1),
        grad_values=torch.empty_like(values),
        grad_weights=factors,
    )
    return factors


@operator
def listed_edges(edge_index: Tensor, loops: int | None, edges: int) -> Tensor:
    """with_loops as int64, for compilers: they need its size, `edges`, without reading indices."""
    if edge_index.is_meta or isinstance(edge_index, FakeTensor):
        return edge_index.new_empty(2, edges, dtype=torch.int64)
    return with_loops(edge_index.to(torch.int64, copy=True), loops).contiguous()


def edges_and_factors(
    edge_index: Tensor, extent: Extent, heads: int, dropout: float, seed: Tensor | None
) -> tuple[Tensor, Tensor | float]:
    """The graph and the dropout mask in the form that _unfused takes."""
    sources, targets, loops = extent
    edges = with_loops(edge_index.long(), loops)
    if seed is None:
        return edges, 1.0
    count = edges.size(1)
    return edges, dropout_factors(edge_index, loops, sources, targets, count, heads, dropout, seed)
