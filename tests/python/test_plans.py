"""A plan is built once, is never stale, and is freed."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from layers import assert_close, assert_same, pair, random_edges, results
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

import cugat
from cugat._ops import _native, _plans
from cugat.nn import GATConv


@pytest.fixture
def built(monkeypatch):
    """Weak references to every plan that the test builds."""
    plans = []

    def build(*args):
        plan = _native.Plan(*args)
        plans.append(weakref.ref(plan))
        return plan

    monkeypatch.setattr(_plans, "Plan", build)
    return plans


def alive(plans):
    return sum(plan() is not None for plan in plans)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("weights", [False, True])
@pytest.mark.parametrize("form", [torch.clone, EdgeIndex, to_torch_coo_tensor, to_torch_csr_tensor])
def test_layers_and_epochs_share_one_plan(device, built, form, weights):
    x, edges = torch.randn(9, 4, device=device), form(random_edges(9, 10, 60, device))
    for heads in 1, 2, 1:
        output = GATConv(4, 5, heads).to(device)(x, edges, return_attention_weights=weights)
        (output[0] if weights else output).sum().backward()
    assert len(built) == 1


@pytest.mark.parametrize("route", ["in place", "view", "data", "numpy", "inference mode"])
def test_a_changed_edge_index_gets_a_new_plan(device, route):
    if route == "numpy" and device == "cuda":
        route = "data"
    ours, theirs = pair(4, 5, heads=2, device=device)
    x = torch.randn(9, 4, device=device)
    with torch.inference_mode(route == "inference mode"):
        edges = random_edges(9, 9, 40, device)
        before = ours(x, edges)
        aliases = {"view": lambda: edges[:], "data": lambda: edges.data, "numpy": edges.numpy}
        aliases.get(route, lambda: edges)()[1, 17] = 8
        after = ours(x, edges)
        assert not torch.equal(before, after)
        assert_close(after, theirs(x, edges))


def test_one_tensor_under_other_sizes_and_loop_rules(device):
    edges = random_edges(9, 9, 40, device)
    for nodes, loops, view in [(9, True, edges), (12, True, edges), (9, False, edges)] + [
        (9, False, part) for part in (edges[:, :20], edges[:, 20:], edges[:, ::2])
    ]:
        layers = pair(4, 5, add_self_loops=loops, device=device)
        assert_same(*layers, torch.randn(nodes, 4, device=device), view)


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("dtype", [torch.int64, torch.int16])
def test_small_and_large_graphs_get_the_same_plan(device, monkeypatch, loops, dtype):
    layer = GATConv(4, 8, heads=2, dropout=0.5, add_self_loops=loops).to(device)
    x = (torch.randn(30, 4, device=device), torch.randn(9, 4, device=device))
    edges, runs = random_edges(30, 9, 300, device).to(dtype), []
    for limit in _native.SMALL_GRAPH, -1:
        monkeypatch.setattr(_native, "SMALL_GRAPH", limit)
        torch.manual_seed(1)
        runs.append(results(layer, x, edges.clone()))
    assert_close(*runs, tolerance=0)


def test_a_plan_from_inference_mode_serves_training(device, built):
    layers = pair(4, 5, device=device)
    x, edges = torch.randn(9, 4, device=device), random_edges(9, 9, 40, device)
    with torch.inference_mode():
        layers[0](x, edges)
    assert_same(*layers, x, edges)
    assert len(built) == 1


def test_backward_keeps_the_plan_of_its_forward(device, built):
    ours, theirs = pair(4, 5, device=device)
    x, edges = torch.randn(9, 4, device=device), random_edges(9, 9, 40, device)
    theirs(x, edges).square().sum().backward()
    loss = ours(x, edges).square().sum()
    edges.zero_()
    del edges
    assert alive(built) == 1
    loss.backward()
    assert_close(ours.att_src.grad, theirs.att_src.grad)
    assert (len(built), alive(built)) == (1, 0)


@torch.no_grad()
def test_the_cache_is_bounded_and_follows_the_users_tensors(built):
    layer, x = GATConv(4, 5), torch.randn(9, 4)
    favourite, *graphs = [random_edges(9, 9, 40) for _ in range(2 * _plans.CACHED_GRAPHS)]
    for index in range(len(graphs)):
        layer(x, favourite)
        layer(x, graphs[index])
    assert len(built) == 2 * _plans.CACHED_GRAPHS
    assert alive(built) == _plans.CACHED_GRAPHS
    graphs.clear()
    assert alive(built) == 1


def test_threads_share_plans(real_device):
    layer = GATConv(4, 8, heads=2).to(real_device)
    x = torch.randn(500, 4, device=real_device)
    graphs = [random_edges(500, 500, 5000, real_device) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda edges: layer(x, edges), graphs * 20))
    assert_close(outputs, [layer(x, edges) for edges in graphs] * 20, tolerance=1e-6)


@pytest.mark.parametrize("allowed", [0, 3])
def test_running_out_of_memory_while_planning(device, monkeypatch, allowed):
    monkeypatch.setattr(_native, "SMALL_GRAPH", -1)
    edges, empty, blocks = random_edges(9, 9, 40, device), torch.empty, []

    def scarce(*args, **kwargs):
        if len(blocks) == allowed:
            raise torch.OutOfMemoryError("no room")
        blocks.append(empty(*args, **kwargs))
        return blocks[-1]

    with monkeypatch.context() as patch, pytest.raises(torch.OutOfMemoryError, match="no room"):
        patch.setattr(torch, "empty", scarce)
        cugat.Graph(edges, 9)
    assert_same(*pair(4, 5, device=device), torch.randn(9, 4, device=device), edges)


@torch.no_grad()
def test_the_rules_under_capture(monkeypatch, built):
    """The cache's side of a CUDA graph capture, which needs no GPU."""
    layer, x, edges = GATConv(4, 5), torch.randn(9, 4), random_edges(9, 9, 40)
    expected = layer(x, edges)
    monkeypatch.setattr(_plans, "_capturing", lambda tensor: True)
    assert torch.equal(layer(x, edges), expected)
    _plans._cache.clear()
    assert alive(built) == 1
    with pytest.raises(RuntimeError, match="run the layer once before"):
        layer(x, edges.clone())
    del edges
    assert alive(built) == 0
