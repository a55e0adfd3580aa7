"""Dropout that takes sparse tensors too."""

import torch
from torch import Tensor


def dropout(x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """torch.nn.functional.dropout, for a dense, COO or CSR tensor.

    A sparse result shares the indices of `x`, with zeros for what is dropped, so a layer's plan for
    `x` serves it too. A COO tensor must be coalesced for that, as `to_sparse()` gives it.
    """
    if x.layout == torch.strided:
        return torch.nn.functional.dropout(x, p, training)
    if x.layout not in (torch.sparse_coo, torch.sparse_csr):
        raise ValueError(f"a sparse x must be COO or CSR, not {x.layout}")
    if not 0 <= p <= 1:
        raise ValueError(f"dropout must be from 0 to 1, not {p}")
    if not training or p == 0:
        return x
    if x.is_sparse:
        x = x.coalesce()  # The entries of one cell are dropped together.
    values = torch.nn.functional.dropout(x.values(), p)
    if x.is_sparse:
        return torch.sparse_coo_tensor(
            x.indices(), values, x.shape, check_invariants=False, is_coalesced=True
        )
    return torch.sparse_csr_tensor(
        x.crow_indices(), x.col_indices(), values, x.shape, check_invariants=False
    )
