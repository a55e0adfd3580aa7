"""Finds the user's own code in a layer. It expects PyG's per-edge tensors to pass through it."""

import functools
from operator import attrgetter
from types import MethodType
from typing import Any

import torch
from torch_geometric.nn import Linear

_STEPS = ("edge_update", "message", "aggregate", "message_and_aggregate", "update")
# These call the steps. PyG writes its own into a class when that gets its first instance, and into
# a layer when that is explained, so it is not enough to see that one has changed.
_DRIVERS = ("propagate", "edge_updater")
_functions_of = attrgetter(*_STEPS, *_DRIVERS)
_WATCHED = _STEPS + tuple(
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "edge_update", "message", "aggregate", "message_and_aggregate")
    for when in ("_pre", "")
)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_pygs(module_name: str, cls: type, name: str) -> bool:
    """Whether the module is part of PyG, or one that it generated for this method of the class."""
    if module_name.startswith("torch_geometric."):
        return True
    return any(module_name == f"{base.__module__}_{base.__name__}_{name}" for base in cls.__mro__)


@functools.lru_cache(maxsize=64)
def _any_is_changed(cls: Any, functions: tuple[Any, ...]) -> bool:
    for name, function in zip(_STEPS + _DRIVERS, functions, strict=True):
        if name in _STEPS and function is not getattr(cls._pyg_class, name):
            return True
        # Not `__module__`, which functools.wraps copies.
        if not _is_pygs(getattr(function, "__globals__", {}).get("__name__", ""), cls, name):
            return True
    return False


# A class can be patched at any time, so every call asks. A compiler asks once, as it traces.
@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _class_is_changed(cls: Any) -> bool:
    return _any_is_changed(cls, _functions_of(cls))


def _is_intercepted(module: Any) -> bool:
    """Whether anything but its class's `forward` makes a module's result, or sees its gradient."""
    hooks = module._forward_hooks or module._backward_pre_hooks or module._backward_hooks
    return bool(hooks) or "forward" in module.__dict__


def changed_step(layer: Any) -> str | None:
    """How the layer's message passing differs from that of PyG's class, if it does."""
    if _class_is_changed(type(layer)):
        return "its class replaces a step of message passing"
    own = layer.__dict__
    changed = any(map(own.get, _WATCHED))
    for name in _DRIVERS:
        if (driver := own.get(name)) is not None:
            bound = type(driver) is MethodType
            changed = changed or not (bound and _is_pygs(driver.__module__, type(layer), name))
    if (aggregation := layer.aggr_module) is not None:
        changed = changed or bool(aggregation._forward_pre_hooks) or _is_intercepted(aggregation)
    return "a step of its message passing is hooked or replaced" if changed else None


def is_linear(module: Any) -> bool:
    """Whether what a module makes of the identity matrix tells what it makes of any input."""
    if type(module).forward not in (Linear.forward, torch.nn.Linear.forward):
        return False
    # The libraries' own hooks only set the weight: for lazy sizes, pruning and normalised weights.
    for hook in module._forward_pre_hooks.values():
        if not getattr(hook, "__module__", "").startswith(("torch.nn.", "torch_geometric.nn.")):
            return False
    return module.bias is None and not _is_intercepted(module)
