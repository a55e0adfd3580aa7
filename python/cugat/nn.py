"""A drop-in for PyTorch Geometric's GATConv."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

try:
    import torch_geometric
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "cugat.nn needs PyTorch Geometric (pip install torch-geometric); "
        "cugat.gat_attention works without it",
        name=error.name,
    ) from error
from torch_geometric.nn import GATConv as _PygGATConv
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import SumAggregation
from torch_geometric.utils.sparse import set_sparse_value

from cugat import _pyg_edges
from cugat._attention import attend
from cugat._native import DEVICES, PRECISIONS
from cugat._plans import Extent

__all__ = ["GATConv"]

# Whoever replaces or hooks one of these steps expects PyG's per-edge tensors to pass through it.
_STEPS = ("edge_update", "message", "aggregate", "update")
_HOOKS = tuple(
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "edge_update", "message", "aggregate")
    for when in ("_pre", "")
)


def _scores(features: Tensor, vectors: Tensor) -> Tensor:
    """[nodes, heads * width] and [k, heads, width] give each head's products, [k, nodes, heads]."""
    k, heads, width = vectors.shape
    if features.dtype != torch.float32:  # A matrix product would round the scores to 16 bits.
        return (features.view(-1, heads, width) * vectors.float().unsqueeze(1)).sum(3)
    # A block-diagonal matrix reads the features once and makes no temporary of their size.
    identity = torch.eye(heads, dtype=features.dtype, device=features.device)
    matrix = (identity.unsqueeze(2) * vectors.unsqueeze(1)).view(k * heads, heads * width)
    scores = torch.nn.functional.linear(features, matrix)
    return scores.view(-1, k, heads).transpose(0, 1).contiguous()


class GATConv(_PygGATConv):  # type: ignore[misc]
    """torch_geometric.nn.GATConv on fused kernels: the same arguments, state_dict and results.

    It stores no message for each edge. What cannot be fused, such as float64 or a hook on
    `message`, runs on PyG's own code; docs/python.md has the list.
    """

    # PyG reads the next two comments to generate its unfused code. They are copied from the base
    # class because PyG finds source code by the class's name, which is the same for both.
    # edge_updater_type: (alpha: OptPairTensor, edge_attr: OptTensor)
    # propagate_type: (x: OptPairTensor, alpha: Tensor)

    # Explainers switch back to the first `propagate` that a class had. It must be the general one,
    # not the one that PyG may have generated for the base class.
    propagate = MessagePassing.propagate

    _customised = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # Decided as the subclass is defined, because its first instance makes PyG write a
        # `propagate` and an `edge_updater` into it, which would look like the user's own.
        cls._customised = (
            cls._customised
            or not {"propagate", "edge_updater"}.isdisjoint(vars(cls))
            or any(getattr(cls, step) is not getattr(_PygGATConv, step) for step in _STEPS)
        )

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor | None],
        edge_index: Any,
        edge_attr: Tensor | None = None,
        size: tuple[int, int] | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """Returns the output, or (output, (edge_index, weights)) if the weights are asked for."""
        x_source, x_target = (x, x) if isinstance(x, Tensor) else x
        if not self._can_fuse(x_source, x_target, edge_index):
            return super().forward(x, edge_index, edge_attr, size, return_attention_weights)
        for features in x_source, x_target:
            if features is not None and features.dim() != 2:
                raise ValueError(f"x must have shape [nodes, features], not {list(features.shape)}")

        residual = None if self.res is None or x_target is None else self.res(x_target)
        values, source_scores, target_scores = self._project(x_source, x_target)
        extent = self._extent(x_source, x_target, edge_index, size)
        if target_scores is None:
            target_scores = source_scores.new_zeros(extent.targets, self.heads)
        want_weights = bool(return_attention_weights)
        edges = self._edges(edge_index, edge_attr, extent, want_weights)
        attended, weights = attend(
            edges.indices,
            edges.loops,
            values.view(-1, self.heads, self.out_channels),
            source_scores,
            target_scores,
            self._edge_scores(edges.attributes),
            self.negative_slope,
            self.dropout if self.training else 0.0,
            weight_rows=edges.listed_count if want_weights else None,
        )

        dtype = torch.promote_types(values.dtype, self.att_src.dtype)  # They differ in autocast.
        output = attended.flatten(1) if self.concat else attended.mean(1, dtype=dtype)
        # The backward pass reads `attended`, so the caller must get another tensor to write to.
        output = output.to(dtype, copy=True) if self.bias is None else output + self.bias
        if residual is not None:
            output = output + residual
        if weights is None:
            return output
        weights = weights.to(dtype)
        dense = edge_index.layout == torch.strided
        return output, (edges.listed if dense else set_sparse_value(edges.listed, weights), weights)

    def _can_fuse(self, x_source: Tensor, x_target: Tensor | None, edge_index: Any) -> bool:
        return (
            isinstance(edge_index, Tensor)
            and x_source.device.type in DEVICES
            and self.att_src.dtype in PRECISIONS
            and type(self.aggr_module) is SumAggregation
            and (
                self.flow == "source_to_target"
                or (x_source is x_target and not _is_sparse(edge_index))
            )
            and not (self.explain or self._customised)
            and not any(self.__dict__.get(name) for name in _STEPS + _HOOKS)
            and not _is_transformed()
        )

    def _project(
        self, x_source: Tensor, x_target: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The values, and the scores of the sources and of the targets."""
        shared = self.lin is not None
        values = (self.lin if shared else self.lin_src)(x_source)
        if shared and x_target is x_source:
            source, target = _scores(values, torch.cat([self.att_src, self.att_dst])).unbind()
            return values, source, target
        source_scores = _scores(values, self.att_src).squeeze(0)
        if x_target is None:
            return values, source_scores, None
        projected = (self.lin if shared else self.lin_dst)(x_target)
        return values, source_scores, _scores(projected, self.att_dst).squeeze(0)

    def _extent(
        self,
        x_source: Tensor,
        x_target: Tensor | None,
        edge_index: Tensor,
        size: Sequence[int | None] | None,
    ) -> Extent:
        sources, targets = x_source.size(0), None if x_target is None else x_target.size(0)
        if _is_sparse(edge_index):
            size = (edge_index.size(1), edge_index.size(0))
        elif size is None and isinstance(edge_index, torch_geometric.EdgeIndex):
            size = (None, edge_index.num_cols if x_target is None else None)
        stated_sources, stated_targets = size or (None, None)
        sides = ("source", sources, stated_sources), ("target", targets, stated_targets)
        for side, found, expected in sides:
            if found is not None and expected is not None and found != expected:
                raise ValueError(f"x has {found} {side} nodes, but the graph's size is {expected}")
        targets = next(count for count in (targets, stated_targets, sources) if count is not None)
        return Extent(sources, targets, min(sources, targets) if self.add_self_loops else None)

    def _edges(
        self, edge_index: Tensor, edge_attr: Tensor | None, extent: Extent, want_weights: bool
    ) -> _pyg_edges.Edges:
        if self.lin_edge is None:
            edge_attr = None
        elif edge_attr is not None and edge_attr.dim() == 1:
            edge_attr = edge_attr.unsqueeze(1)
        if _is_sparse(edge_index):
            return _pyg_edges.from_sparse(edge_index, edge_attr, extent, want_weights)
        reverse = self.flow == "target_to_source"
        return _pyg_edges.from_indices(
            edge_index, edge_attr, extent, self.fill_value, reverse, want_weights
        )

    def _edge_scores(self, attributes: Tensor | None) -> Tensor | None:
        if attributes is None or self.lin_edge is None:
            return None
        # Both maps are linear: composed first, they need no [edges, heads, width] tensor.
        basis = torch.eye(attributes.size(1), dtype=attributes.dtype, device=attributes.device)
        composed = _scores(self.lin_edge(basis), self.att_edge).squeeze(0)
        return attributes @ composed.to(attributes.dtype)


def _is_sparse(edge_index: Tensor) -> bool:
    return edge_index.layout != torch.strided


def _is_transformed() -> bool:
    """Whether torch.func, forward-mode differentiation, torch.jit.trace or ONNX is watching."""
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return True
    return (
        torch.onnx.is_in_onnx_export() if torch.compiler.is_compiling() else torch._C._is_tracing()
    )
