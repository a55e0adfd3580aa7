"""Drop-ins for PyTorch Geometric's attention layers, on fused kernels.

Each has the arguments, state_dict and results of PyG's layer, and stores no message for each edge.
What cannot be fused, such as float64 or a hook on `message`, runs on PyG's own code with one
warning; docs/python.md has the list. `x` may be a sparse COO or CSR matrix.
"""

from typing import Any

import torch
from torch import Tensor

try:
    from torch_geometric import nn as _pyg
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "cugat.nn needs PyTorch Geometric (pip install torch-geometric); "
        "cugat.gat_attention works without it",
        name=error.name,
    ) from error

from cugat._ops import _attend
from cugat._ops._unfused import Dynamic
from cugat.nn import _fallback, _overrides, _whole_layer
from cugat.nn._fused_conv import FusedConv, with_weights
from cugat.nn._sparse_input import project
from cugat.nn._whole_layer import GatInputs, WholeLayer

__all__ = ["GATConv", "GATv2Conv", "TransformerConv"]

# PyG generates a layer's unfused code from comments of the form `propagate_type`, which it finds by
# the class's name. Our classes have the same names as its own, so each repeats those comments.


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


def _pair(x: Tensor | tuple[Tensor, Tensor | None]) -> tuple[Tensor, Tensor]:
    source, target = (x, x) if isinstance(x, Tensor) else x
    if target is None:
        raise ValueError("this layer's scores need the targets' features, but x[1] is None")
    return source, target


class GATConv(FusedConv, _pyg.GATConv):  # type: ignore[misc]
    """torch_geometric.nn.GATConv on fused kernels."""

    # edge_updater_type: (alpha: OptPairTensor, edge_attr: OptTensor)
    # propagate_type: (x: OptPairTensor, alpha: Tensor)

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
        if edge_attr is not None and self.lin_edge is None and not _overrides.changed_step(self):
            _fallback.warn_once("cugat: GATConv ignores edge_attr, because it has no edge_dim")
            edge_attr = None
        if not self._fusable(x_source, x_target, edge_index):
            return super().forward(x, edge_index, edge_attr, size, return_attention_weights)

        residual = None if self.res is None or x_target is None else project(self.res, x_target)
        want_weights = bool(return_attention_weights)
        parameters = (self.att_src, self.att_dst, self.bias)
        whole = x_source is x_target and _whole_layer.applies(x_source, [self.lin], *parameters)
        if whole and self.lin.bias is None:
            job, edges = self._job(x_source, x_target, edge_index, edge_attr, want_weights, size)
            output, weights = self._whole(x_source, job, edges.attributes, residual)
            return with_weights(output, edges, weights, output.dtype)

        values, source_scores, target_scores = self._project(x_source, x_target)
        job, edges = self._job(x_source, x_target, edge_index, edge_attr, want_weights, size)
        if target_scores is None:
            target_scores = source_scores.new_zeros(job.extent.targets, self.heads)
        scores = (source_scores, target_scores, self._edge_scores(job, edges.attributes))
        attended, weights = _attend.gat(job, self._by_head(values), scores)
        dtype = torch.promote_types(values.dtype, self.att_src.dtype)  # They differ in autocast.
        output = self._join_heads(attended, dtype, residual, self.bias)
        return with_weights(output, edges, weights, dtype)

    def _whole(
        self, x: Tensor, job: _attend.Job, attributes: Tensor | None, residual: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the weights, by the way that suits small graphs on the CPU."""
        edge_scores, seed = self._edge_scores(job, attributes), _attend.draw_seed(job)
        bias = self.bias if self.concat else None
        inputs = (x, self.lin.weight, self.att_src, self.att_dst, bias, edge_scores)
        output, _ = WholeLayer.apply(*inputs, seed, job, self.heads, GatInputs)
        output = self._finish_whole(output, residual, self.bias)
        if job.weight_rows is None:
            return output, None
        source, target = _scores(self.lin(x), torch.cat([self.att_src, self.att_dst])).unbind()
        return output, _attend.gat_weights(job, (source, target, edge_scores), seed)

    def _project(
        self, x_source: Tensor, x_target: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The values, and the scores of the sources and of the targets."""
        shared = self.lin is not None
        values = project(self.lin if shared else self.lin_src, x_source)
        if shared and x_target is x_source:
            source, target = _scores(values, torch.cat([self.att_src, self.att_dst])).unbind()
            return values, source, target
        source_scores = _scores(values, self.att_src).squeeze(0)
        if x_target is None:
            return values, source_scores, None
        projected = project(self.lin if shared else self.lin_dst, x_target)
        return values, source_scores, _scores(projected, self.att_dst).squeeze(0)

    def _edge_scores(self, job: _attend.Job, attributes: Tensor | None) -> Tensor | None:
        if attributes is None or self.lin_edge is None:
            return None
        # Both maps are linear: composed first, they need no [edges, heads, width] tensor.
        projection = self._by_head(self._edge_projection(attributes, like=self.att_edge))
        return _attend.edge_scores(job, attributes, (projection * self.att_edge.float()).sum(2))


class GATv2Conv(FusedConv, _pyg.GATv2Conv):  # type: ignore[misc]
    """torch_geometric.nn.GATv2Conv on fused kernels."""

    # edge_updater_type: (x: PairTensor, edge_attr: OptTensor)
    # propagate_type: (x: PairTensor, alpha: Tensor)

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: Any,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """Returns the output, or (output, (edge_index, weights)) if the weights are asked for."""
        x_source, x_target = _pair(x)
        if not self._fusable(x_source, x_target, edge_index):
            return super().forward(x, edge_index, edge_attr, return_attention_weights)

        residual = None if self.res is None else project(self.res, x_target)
        shared = self.share_weights and isinstance(x, Tensor)
        maps = [self.lin_l] if shared else [self.lin_l, self.lin_r]
        want_weights = bool(return_attention_weights)
        job, edges = self._job(x_source, x_target, edge_index, edge_attr, want_weights)
        if x_source is x_target and _whole_layer.applies(x_source, maps, self.att, self.bias):
            arrays = self._edge_arrays(edges, like=x_source)
            bias = self.bias if self.concat else None
            output, weights = _whole_layer.dynamic(
                job, x_source, maps, self.heads, *arrays, self.att.squeeze(0), bias
            )
            output = self._finish_whole(output, residual, self.bias)
            return with_weights(output, edges, weights, output.dtype)

        keys = self._by_head(project(self.lin_l, x_source))
        queries = keys if shared else self._by_head(project(self.lin_r, x_target))
        inputs = Dynamic(queries, keys, None, self.att.squeeze(0), *self._edge_arrays(edges, keys))
        attended, weights = _attend.dynamic(job, inputs)
        dtype = torch.promote_types(keys.dtype, self.att.dtype)  # They differ in autocast.
        output = self._join_heads(attended, dtype, residual, self.bias)
        return with_weights(output, edges, weights, dtype)


class TransformerConv(FusedConv, _pyg.TransformerConv):  # type: ignore[misc]
    """torch_geometric.nn.TransformerConv on fused kernels."""

    # propagate_type: (query: Tensor, key: Tensor, value: Tensor, edge_attr: OptTensor)

    _flattens_sources = True

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: Any,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """Returns the output, or (output, (edge_index, weights)) if the weights are asked for.

        As in PyG, False asks for them too, and they are the weights before dropout.
        """
        x_source, x_target = _pair(x)
        fused = self._fusable(x_source, x_target, edge_index)
        if fused and self.lin_edge is None and _has_features(edge_index, edge_attr):
            _fallback.announce(self, "it has no edge_dim, so edge_attr is added to each message")
            fused = False
        if not fused:
            return super().forward(x, edge_index, edge_attr, return_attention_weights)

        want_weights = isinstance(return_attention_weights, bool)
        job, edges = self._job(x_source, x_target, edge_index, edge_attr, want_weights)
        if edges.attributes is None and self.lin_edge is not None:
            raise ValueError("this TransformerConv has an edge_dim, so it needs edge_attr")
        maps = [self.lin_key, self.lin_query, self.lin_value]
        if adds_root := self.root_weight and self.concat and self.lin_beta is None:
            maps.append(self.lin_skip)
        if x_source is x_target and _whole_layer.applies(x_source, maps):
            arrays = self._edge_arrays(edges, like=x_source)
            output, weights = _whole_layer.dynamic(
                job, x_source, maps, self.heads, *arrays, drop_weights=False
            )
            if not adds_root:
                output = self._add_root(self._by_head(output), x_target, output.dtype)
        else:
            queries = self._by_head(project(self.lin_query, x_target))
            keys = self._by_head(project(self.lin_key, x_source))
            values = self._by_head(project(self.lin_value, x_source))
            inputs = Dynamic(queries, keys, values, None, *self._edge_arrays(edges, like=keys))
            attended, weights = _attend.dynamic(job, inputs, drop_weights=False)
            # PyG's softmax is widened by autocast on a GPU, and not on the CPU.
            widened = keys.is_cuda and torch.is_autocast_enabled("cuda")
            dtype = torch.float32 if widened else keys.dtype
            output = self._add_root(attended, x_target, dtype)
            weights = None if weights is None else weights.to(dtype)
        return output if weights is None else (output, (edge_index, weights))

    def _edge_rows(self, edge_attr: Tensor) -> Tensor:
        """To this layer alone, a vector that is as long as edge_dim is one row for all edges."""
        if edge_attr.dim() == 1 and edge_attr.size(0) == self.edge_dim:
            return edge_attr.unsqueeze(0)
        return super()._edge_rows(edge_attr)

    def _add_root(self, attended: Tensor, x_target: Tensor, dtype: torch.dtype) -> Tensor:
        root = project(self.lin_skip, x_target) if self.root_weight else None
        # The root keeps the axes of `x_target`, so it must broadcast over the output's rows.
        if root is not None and root.dim() > 2 and root.size(-2) not in (1, attended.size(0)):
            raise ValueError(f"x must have shape [nodes, features], not {list(x_target.shape)}")
        if root is None or self.lin_beta is None:
            return self._join_heads(attended, dtype, root)
        output = self._join_heads(attended, dtype)
        gate: Tensor = self.lin_beta(torch.cat([output, root, output - root], dim=-1)).sigmoid()
        gated: Tensor = gate * root + (1 - gate) * output
        return gated


def _has_features(edge_index: Any, edge_attr: Tensor | None) -> bool:
    """A sparse matrix's entries are edge features if they are vectors."""
    sparse = isinstance(edge_index, Tensor) and edge_index.layout != torch.strided
    return edge_attr is not None or (sparse and edge_index.dense_dim() > 0)
