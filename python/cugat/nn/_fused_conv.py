"""What cugat's three PyG layers share."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import add_self_loops, remove_self_loops
from torch_geometric.utils.sparse import set_sparse_value

from cugat._ops._attend import Job
from cugat._ops._indices import Extent
from cugat.nn import _fallback, _pyg_edges, _shapes
from cugat.nn._pyg_edges import Edges


def change_class(layer: Any, cls: type) -> None:
    """Turns one of PyG's layers into ours, or back. The two hold the same attributes."""
    layer.__class__ = cls
    # PyG generates each class's unfused code from what its inspector says.
    layer.inspector = copy.copy(layer.inspector)
    layer.inspector._cls, layer.inspector._source_dict = cls, {}
    # On a blank instance, because an explainer leaves a `propagate` of the old class in `layer`.
    blank: Any = object.__new__(cls)
    blank.inspector, blank.fuse = layer.inspector, layer.fuse
    blank._set_jittable_templates()


class FusedConv(MessagePassing):  # type: ignore[misc]
    """Comes before PyG's layer in a drop-in's bases. It adds nothing to the layer's state."""

    _pyg_class: ClassVar[type]
    _flattens_sources: ClassVar[bool] = False  # Each of PyG's layers flattens its targets.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if FusedConv in cls.__bases__:
            cls._pyg_class = cls.__bases__[-1]
            # Explainers switch back to the first `propagate` that a class had. It must be the
            # general one, not the one that PyG may have generated for its own layer.
            cls.propagate = MessagePassing.propagate

    def __prepare_scriptable__(self) -> Any:
        """What torch.jit.script compiles instead: PyG's layer, on the same parameters."""
        if FusedConv not in type(self).__bases__:
            raise TypeError(
                f"torch.jit.script cannot compile {type(self).__name__}, a subclass of a cugat "
                "layer: derive it from PyG's layer, or use torch.compile or torch.export"
            )
        _fallback.announce(self, "torch.jit.script cannot compile cugat's")
        twin = copy.copy(self)
        change_class(twin, self._pyg_class)
        return twin

    def _fusable(self, x_source: Tensor, x_target: Tensor | None, edge_index: Any) -> bool:
        if reason := _fallback.obstacle(self, x_source, x_target, edge_index):
            _fallback.announce(self, reason)
            return False
        _shapes.check_features(x_source, self._flattens_sources)
        if x_target is not None:
            _shapes.check_features(x_target, flattens=True)
        return True

    def _job(
        self,
        x_source: Tensor,
        x_target: Tensor | None,
        edge_index: Tensor,
        edge_attr: Tensor | None,
        want_weights: bool,
        size: Sequence[int | None] | None = None,
    ) -> tuple[Job, Edges]:
        """TransformerConv has neither loops nor a slope, so those attributes may be absent."""
        options = self.__dict__
        sources, targets = _node_counts(x_source, x_target, edge_index, size)
        loops = min(sources, targets) if options.get("add_self_loops") else None
        extent = Extent(sources, targets, loops)
        fill_value = options.get("fill_value")
        if edge_attr is not None:
            edge_attr = self._edge_rows(edge_attr)
            if loops is None:
                edge_attr = _shapes.for_each_edge(edge_attr, edge_index)
            elif isinstance(fill_value, Tensor) and fill_value.dim() > 2:
                fill_value = fill_value.flatten(0, -2)
        if edge_index.layout != torch.strided:
            if loops is not None and edge_index.dense_dim() > 0:  # The loops need entries too.
                others, _ = remove_self_loops(edge_index)
                edge_index, _ = add_self_loops(others, fill_value=fill_value, num_nodes=loops)
                extent = extent._replace(loops=None)
            edges = _pyg_edges.from_sparse(edge_index, edge_attr, extent, want_weights)
            if edges.attributes is not None:  # They may be the matrix's entries.
                edges = edges._replace(attributes=self._edge_rows(edges.attributes))
        else:
            reverse = self.flow == "target_to_source"
            edges = _pyg_edges.from_indices(
                edge_index, edge_attr, extent, fill_value, reverse, want_weights
            )
        job = Job(
            edges.indices,
            edges.extent,
            self.dropout if self.training else 0.0,
            edges.listed_count if want_weights else None,
            options.get("negative_slope", 0.0),
        )
        return job, edges

    def _edge_rows(self, edge_attr: Tensor) -> Tensor:
        """[rows, features]. A vector has a number for each edge."""
        if edge_attr.dim() == 0:
            raise ValueError("edge_attr must have shape [edges, features], not []")
        return edge_attr.unsqueeze(1) if edge_attr.dim() == 1 else edge_attr.flatten(0, -2)

    def _edge_projection(self, attributes: Tensor, like: Tensor) -> Tensor:
        """lin_edge's matrix, [features, heads * width]. lin_edge takes the dtype of `like`."""
        if self.lin_edge is None:
            raise ValueError(f"{type(self).__name__} was given edge features, but has no edge_dim")
        # Calling the module, and not reading its weight, lets lazy sizes and hooks do their work.
        basis = torch.eye(attributes.size(1), dtype=like.dtype, device=attributes.device)
        matrix: Tensor = self.lin_edge(basis)
        return matrix

    def _edge_arrays(self, edges: Edges, like: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """The edges' features and their projection, for GATv2 or dot products."""
        rows = edges.attributes
        return rows, None if rows is None else self._edge_projection(rows, like)

    def _by_head(self, features: Tensor) -> Tensor:
        return features.view(-1, self.heads, self.out_channels)

    def _join_heads(self, attended: Tensor, dtype: torch.dtype, *added: Tensor | None) -> Tensor:
        """Concatenates or averages the heads, and adds those of `added` that are given."""
        output = attended.flatten(1) if self.concat else attended.mean(1, dtype=dtype)
        terms = [term for term in added if term is not None]
        # The backward pass reads `attended`, so the caller must get another tensor to write to.
        output = output.to(dtype, copy=not terms)
        for term in terms:
            output = output + term
        return output

    def _finish_whole(self, output: Tensor, residual: Tensor | None, bias: Tensor | None) -> Tensor:
        """_join_heads for a whole layer, which has added the bias if it concatenates its heads."""
        if not self.concat:
            return self._join_heads(self._by_head(output), output.dtype, residual, bias)
        return output if residual is None else output + residual


def with_weights(output: Tensor, edges: Edges, weights: Tensor | None, dtype: torch.dtype) -> Any:
    """What GATConv and GATv2Conv return."""
    if weights is None:
        return output
    weights = weights.to(dtype)
    dense = edges.listed.layout == torch.strided
    return output, (edges.listed if dense else set_sparse_value(edges.listed, weights), weights)


def _node_counts(
    x_source: Tensor,
    x_target: Tensor | None,
    edge_index: Tensor,
    size: Sequence[int | None] | None,
) -> tuple[int, int]:
    sources = _shapes.node_count(x_source)
    targets = None if x_target is None else _shapes.node_count(x_target)
    if edge_index.layout != torch.strided:
        size = (edge_index.size(1), edge_index.size(0))
    elif size is None and isinstance(edge_index, EdgeIndex):
        size = (None, edge_index.num_cols if x_target is None else None)
    if size is None:
        return sources, sources if targets is None else targets
    for side, found, expected in ("source", sources, size[0]), ("target", targets, size[1]):
        if found is not None and expected is not None and found != expected:
            raise ValueError(f"x has {found} {side} nodes, but the graph's size is {expected}")
    return sources, next(count for count in (targets, size[1], sources) if count is not None)
