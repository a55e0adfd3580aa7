"""The operators that multiply a sparse matrix by a dense one. _ops explains their arguments.

The matrix's pattern is a graph, with the rows as targets and the columns as sources. `entries` is
[edges, 1], and a dense matrix is [rows, 1, width], with a multiple of WIDTH_MULTIPLE as its width.
"""

from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor

from cugat._ops import beyond_kernels, differentiable, launch, one_for_each_input, operator
from cugat._ops._indices import Extent
from cugat._ops._plans import is_eager

WIDTH_MULTIPLE = 8  # As cugat::kWidthMultiple.


def _aligned(dense: Tensor) -> Tensor:
    """The kernels load 16 bytes at a time, and a view may start anywhere."""
    if isinstance(dense, FakeTensor) or dense.data_ptr() % 16 == 0:
        return dense
    return dense.clone(memory_format=torch.contiguous_format)


def _sparse_product(dense: Tensor, entries: Tensor, edge_index: Tensor, rows: int) -> Tensor:
    output = dense.new_empty(rows, *dense.shape[1:])
    arrays = {"weights": entries, "values": _aligned(dense), "output": output}
    launch("sparse_product", dense, edge_index, Extent(dense.size(0), rows, None), **arrays)
    return output


def _sparse_product_backward(
    grad_output: Tensor, entries: Tensor, edge_index: Tensor, columns: int
) -> Tensor:
    grad_dense = grad_output.new_empty(columns, *grad_output.shape[1:])
    arrays = {"weights": entries, "grad_output": _aligned(grad_output), "grad_values": grad_dense}
    extent = Extent(columns, grad_output.size(0), None)
    launch("sparse_product_backward", grad_dense, edge_index, extent, **arrays)
    return grad_dense


sparse_product = operator(_sparse_product)
sparse_product_backward = operator(_sparse_product_backward)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    dense, entries, edge_index, _ = inputs
    ctx.columns = dense.size(0)
    ctx.save_for_backward(entries, edge_index)


def _gradients(ctx: Any, grad_output: Tensor) -> Any:
    """Only the dense matrix gets a gradient."""
    entries, edge_index = ctx.saved_tensors
    if beyond_kernels(grad_output):
        terms = grad_output[edge_index[1]] * entries.unsqueeze(2)
        zeros = terms.new_zeros(ctx.columns, *terms.shape[1:])
        return one_for_each_input(ctx, [zeros.index_add(0, edge_index[0], terms)])
    backward: Any = _sparse_product_backward if is_eager(grad_output) else sparse_product_backward
    return one_for_each_input(ctx, [backward(grad_output, entries, edge_index, ctx.columns)])


eager_sparse_product = differentiable(sparse_product, _sparse_product, _save, _gradients)
