"""From raw edges and their features to what the general model reads of them: see docs/model.md."""

import warnings
from typing import Any

import torch
from torch import Tensor

from cugat._model._preprocessing import ModelGraph, ranked_features, scale_features
from cugat._ops._attention import Graph


def _scaling(description: dict[str, Any]) -> dict[str, Any]:
    return dict(description["edges"], normalization="ranks")


def _side_width(description: dict[str, Any]) -> int:
    """The inputs of an edge in one direction."""
    edges = description["edges"]
    scaled = len(edges["feature_names"]) + len(ranked_features(_scaling(description)))
    return scaled + len(edges["missing_flags"]) + int(edges["repeats"])


def edge_input_count(description: dict[str, Any]) -> int:
    """What attention reads of each edge."""
    if description["attention"] in ("const", "gcn"):
        return 0
    width = _side_width(description)
    return 2 * width + 2 if description["edges"]["directions"] else width


def summary_count(description: dict[str, Any]) -> int:
    """The last of a node's inputs, which sum up its edges."""
    if description["readout"]["level"] == "links":
        return 0
    width = _side_width(description)
    return 2 * width + int(description["degree"]) if description["edges"]["directions"] else width


def _scale_edges(description: dict[str, Any], edge_attr: Tensor | None, given: Tensor) -> Tensor:
    """[edges of `given`, scaled features], in float64."""
    names, edges = description["edges"]["feature_names"], given.size(1)
    if not names:
        if edge_attr is not None:
            raise ValueError("this model was trained without edge features, so it takes none")
        return given.new_zeros(edges, 0, dtype=torch.float64)
    if edge_attr is None:
        warnings.warn(f"there is no edge_attr, so {names} count as missing", stacklevel=2)
        edge_attr = given.new_full((edges, len(names)), torch.nan, dtype=torch.float64)
    rows = edge_attr.unsqueeze(1) if edge_attr.dim() == 1 else edge_attr
    if rows.shape != (edges, len(names)):
        raise ValueError(
            f"edge_attr must have shape [{edges}, {len(names)}], not {list(edge_attr.shape)}"
        )
    return scale_features(_scaling(description), rows.double())


def _means(values: Tensor, groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each group's mean, 0 if it is empty, and its size."""
    sizes = groups.bincount(minlength=count).unsqueeze(1).to(values)
    sums = values.new_zeros(count, values.size(1)).index_add(0, groups, values)
    return sums / sizes.clamp(min=1), sizes


def _one_side(
    description: dict[str, Any], given: Tensor, scaled: Tensor, attended: Tensor, nodes: int
) -> list[Tensor]:
    """Along `attended`: the merged features, and whether there is an edge. Then for each node:
    their mean over its sources, and the number of those."""
    listed = given.size(1)
    if not description["directed"]:
        given, scaled = torch.cat([given, given.flip(0)], dim=1), scaled.repeat(2, 1)
    both = torch.cat([given, attended], dim=1).long()
    pairs, places = torch.unique(both[0] * nodes + both[1], return_inverse=True)
    merged, repeats = _means(scaled, places[: len(scaled)], len(pairs))
    if description["edges"]["repeats"]:
        # To list an undirected edge once each way is not to repeat it.
        forward = places[:listed].bincount(minlength=len(pairs)).unsqueeze(1).to(repeats)
        merged = torch.cat([merged, forward.maximum(repeats - forward).clamp(min=1).log()], dim=1)
    sources, targets = pairs // nodes, pairs % nodes
    others = (repeats[:, 0] > 0) & (sources != targets)
    along = places[len(scaled) :]
    summary = _means(merged[others], targets[others], nodes)
    return [merged[along], repeats[along].clamp(max=1), *summary]


def with_edges(
    description: dict[str, Any], x: Tensor, graph: Graph, edge_attr: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The nodes' inputs with their summaries of the edges, and the inputs of each attended edge."""
    edges = description["edges"]
    if edge_attr is None and not any(map(edges.get, ("directions", "repeats", "feature_names"))):
        return x, None
    attended = graph.edge_index
    given = graph.given if isinstance(graph, ModelGraph) else attended
    scaled = _scale_edges(description, edge_attr, given)
    inputs, is_along, summaries, _ = _one_side(description, given, scaled, attended, len(x))
    if edges["directions"]:
        against, is_against, mean_out, targets = _one_side(
            description, given.flip(0), scaled, attended, len(x)
        )
        degree = [targets.log1p()] if description["degree"] else []
        inputs = torch.cat([inputs, against, is_along, is_against], dim=1)
        summaries = torch.cat([summaries, mean_out, *degree], dim=1)
    if summary_count(description):
        x = torch.cat([x, summaries.to(x)], dim=1)
    return x, inputs.to(x) if edge_input_count(description) else None
