"""Finds and checks the times of nodes, edges and seeds."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


def as_times(value: Any, count: int, name: str) -> Tensor:
    """A tensor of `count` times, in their own type."""
    times = value.detach() if isinstance(value, Tensor) else torch.from_numpy(np.array(value))
    if times.shape != (count,):
        raise ValueError(f"{name} must have shape [{count}], not {list(times.shape)}")
    if times.isnan().any():
        raise ValueError(f"{name} holds NaN: give inf to what no seed should see")
    return times


def checked_times(value: Any, count: int, name: str) -> Tensor:
    """In int64 or float64, which hold every narrower type exactly."""
    times = as_times(value, count, name)
    return times.double() if times.is_floating_point() else times.long()


def check_comparable(times: list[Tensor]) -> None:
    if len({each.is_floating_point() for each in times}) > 1:
        raise TypeError(
            "some times are integers and some are floats, and rounding could show a later one: "
            "give time_attr and input_time one kind"
        )


def find_times(data: Any, name: str | None) -> tuple[dict[Any, Tensor], dict[Any, Tensor]]:
    """The times by node type and by edge type, of which one is empty. Data's type is None."""
    if name is None:
        return {}, {}
    typed = hasattr(data, "node_types")

    def collect(stores: list[Any], level: str) -> dict[Any, Tensor]:
        return {
            store._key: checked_times(
                store[name],
                getattr(store, f"num_{level}s"),
                f"data[{store._key!r}].{name}" if typed else f"data.{name}",
            )
            for store in stores
            if name in store and (typed or getattr(store, f"is_{level}_attr")(name))
        }

    of_nodes, of_edges = collect(data.node_stores, "node"), collect(data.edge_stores, "edge")
    if bool(of_nodes) == bool(of_edges):
        which = "both nodes and edges have" if of_nodes else "neither nodes nor edges have"
        raise ValueError(f"time_attr must be of nodes or of edges, and {which} '{name}'")
    check_comparable([*of_nodes.values(), *of_edges.values()])
    return of_nodes, of_edges
