"""On a GPU, a layer stops waiting to compare a graph that stays the same.

On the CPU, these take the GPU's rules, and count the operators whose results the host would read.
"""

import pytest
import torch
from layers import assert_close, each_kind, pair, random_edges
from torch_geometric import EdgeIndex
from torch_geometric.data import Data

import cugat
from cugat._ops import _changes

READS = {"aten::equal", "aten::nonzero", "aten::item", "aten::_local_scalar_dense"}


@pytest.fixture(autouse=True)
def _as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(_changes, "must_wait", lambda tensor: True)


def waits(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        work()
    # On the CPU, the assertion reads its own argument.
    return [
        event.name
        for event in profile.events()
        if event.name in READS and not _within(event, "aten::_assert_async")
    ]


def _within(event, name):
    return event is not None and (event.name == name or _within(event.cpu_parent, name))


def settle(layer, *arguments, **options):
    for _ in range(_changes.PROBATION + 1):
        output = layer(*arguments, **options)
    return output


@pytest.fixture
def case(real_device):
    x, edges = torch.randn(9, 4, device=real_device), random_edges(9, 9, 40, real_device)
    return *pair(4, 5, device=real_device), x, edges


@each_kind
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_an_unchanged_graph_needs_no_wait(real_device, kind, flow):
    ours, theirs = pair(4, 5, kind=kind, edge_dim=2, flow=flow, device=real_device)
    x, edges = torch.randn(9, 4, device=real_device), random_edges(9, 9, 40, real_device)
    arguments = (x, edges, torch.randn(40, 2, device=real_device))

    def step():
        ours(*arguments, return_attention_weights=True)[0].sum().backward()

    step()
    assert waits(step) == ["aten::equal"]
    assert_close(settle(ours, *arguments), theirs(*arguments))
    assert waits(step) == []


def test_views_and_pygs_edge_index_need_none(case):
    ours, _, x, edges = case
    wrapped = EdgeIndex(edges.clone())
    for form in lambda: edges[:, :30], lambda: wrapped:
        settle(lambda form=form: ours(x, form()))
        assert waits(lambda form=form: ours(x, form())) == []


def test_a_loaders_batch_needs_none_from_the_first_call(case):
    ours, _, x, edges = case
    (batch,) = cugat.NeighborLoader(Data(x, edges), [3], batch_size=9)
    assert waits(lambda: ours(batch.x, batch.edge_index)) == []


@pytest.mark.parametrize("route", ["in place", "view", "detached", "declared", "inference mode"])
def test_a_tracked_change_gets_a_new_plan(case, route):
    ours, theirs, x, edges = case
    before = settle(ours, x, edges)
    with torch.inference_mode(route == "inference mode"):
        aliases = {"view": edges[:], "detached": edges.detach(), "declared": edges.data}
        aliases.get(route, edges)[1, 17] = 8
    if route == "declared":
        torch.autograd.graph.increment_version(edges)
    assert not torch.equal(ours(x, edges), before)
    assert_close(ours(x, edges), theirs(x, edges))


@pytest.mark.parametrize("route", ["inference tensor", "new alias", "refilled buffer"])
def test_a_tensor_whose_counter_says_nothing_is_always_compared(case, route):
    ours, theirs, x, edges = case
    with torch.inference_mode(route == "inference tensor"):
        edges = edges.clone()
        if route == "refilled buffer":
            ours(x, edges)
            edges.data[1, 3] = 8
        given = (lambda: edges.data) if route == "new alias" else (lambda: edges)
        before = settle(lambda: ours(x, given()))
        edges.data[1, 17] = 8
        assert not torch.equal(ours(x, given()), before)
        assert_close(ours(x, given()), theirs(x, edges))


def test_a_new_tensor_at_an_old_address_gets_a_new_plan():
    (ours, theirs), x = pair(4, 5), torch.randn(9, 4)
    memory = random_edges(9, 9, 40).numpy()
    settle(ours, x, torch.from_numpy(memory))
    memory[1, 17] = 8
    edges = torch.from_numpy(memory)
    assert_close(ours(x, edges), theirs(x, edges))


def test_the_two_flows_do_not_share_a_plan(case):
    ours, _, x, edges = case
    settle(ours, x, edges)
    reversed_ours, theirs = pair(4, 5, flow="target_to_source", device=x.device)
    assert_close(reversed_ours(x, edges), theirs(x, edges))


def test_a_late_untracked_change_is_stopped_on_a_gpu_and_replanned_on_the_cpu(monkeypatch):
    (ours, theirs), x, edges = pair(4, 5), torch.randn(9, 4), random_edges(9, 9, 40)
    settle(ours, x, edges)
    edges.numpy()[1, 17] = 8
    monkeypatch.setattr(_changes, "must_wait", lambda tensor: False)
    assert_close(settle(ours, x, edges), theirs(x, edges))

    monkeypatch.setattr(_changes, "must_wait", lambda tensor: True)
    settle(ours, x, edges)
    edges.data[1, 18] = 8
    with pytest.raises(RuntimeError, match="increment_version"):
        ours(x, edges)
