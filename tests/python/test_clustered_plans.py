"""A large graph that layers see again and again gets a plan that follows its clusters.

Only a GPU does that by itself. The CPU stands in for one here, as the emulated device is slow.
"""

import pytest
import torch
from layers import assert_close, each_kind, pair, results

from cugat._ops import _native, _plans

NODES, EDGES, COMMUNITY = 2**16, 2**18, 64


def communities(device, shuffled=True, nodes=NODES):
    sources = torch.randint(nodes, (EDGES,))
    targets = sources - sources % COMMUNITY + torch.randint(COMMUNITY, (EDGES,))
    numbers = torch.randperm(nodes) if shuffled else torch.arange(nodes)
    return numbers[torch.stack([sources, targets])].to(device)


def plan_of(edges):
    (entry,) = (entry for entry in _plans._cache.values() if torch.equal(entry.frozen, edges))
    return _plans._plans[entry.frozen.untyped_storage()].plan


def is_replanned(edges, nodes=NODES, calls=3):
    layer, x = pair(2, 2, device=edges.device)[0], torch.randn(nodes, 2, device=edges.device)
    layer(x, edges)
    first = plan_of(edges)
    for _ in range(calls):
        layer(x, edges)
    return plan_of(edges) is not first


@pytest.fixture(autouse=True)
def _on_any_device(request, monkeypatch):
    if "device" not in request.fixturenames:
        monkeypatch.setattr(_plans, "_clusters_pay", lambda device: True)


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr(_plans, "PASSES_BEFORE_CLUSTERING", 2)


@each_kind
def test_results_keep_their_order_and_their_dropout(real_device, monkeypatch, kind):
    layer, _ = pair(3, 4, heads=2, dropout=0.3, edge_dim=2, kind=kind, device=real_device)
    x = torch.randn(NODES, 3, device=real_device, requires_grad=True)
    arguments = (x, communities(real_device), torch.randn(EDGES, 2, device=real_device))

    def run():
        torch.manual_seed(1)
        # Torch takes the gradient of some weights, with atomics, so they are compared without it.
        weights = layer(*arguments, return_attention_weights=True)[1][1]
        return results(layer, *arguments, leaves=[x]) | {"weights": weights}

    expected, first = run(), plan_of(arguments[1])
    monkeypatch.setattr(_plans, "PASSES_BEFORE_CLUSTERING", 0)
    actual = run()
    assert plan_of(arguments[1]) is not first
    for name in list(expected):
        if name in ("grad att", "grad lin_edge.weight"):  # Sums over all the rows.
            error = (actual.pop(name) - expected[name]).norm() / expected.pop(name).norm()
            assert error < 1e-5, name
    assert_close(actual, expected, tolerance=0)


def test_a_backward_pass_may_take_the_new_plan(real_device, monkeypatch):
    monkeypatch.setattr(_plans, "PASSES_BEFORE_CLUSTERING", 1)
    ours, theirs = pair(3, 4, device=real_device)
    x, edges = (
        torch.randn(NODES, 3, device=real_device, requires_grad=True),
        communities(real_device),
    )
    output, first = ours(x, edges), plan_of(edges)
    grad = torch.autograd.grad(output.square().sum(), x)
    assert plan_of(edges) is not first
    assert_close(grad, torch.autograd.grad(theirs(x, edges).square().sum(), x))


def test_only_a_gpu_replans(device, monkeypatch):
    monkeypatch.setattr(_plans, "PASSES_BEFORE_CLUSTERING", 1)
    layer, _ = pair(1, 1, device=device)
    x, edges = torch.randn(NODES, 1, device=device), communities(device)
    expected, first = layer(x, edges), plan_of(edges)
    assert_close(layer(x, edges), expected, tolerance=0)
    assert (plan_of(edges) is first) == _native.runs_on_cpu(x.device)


def test_a_graph_that_is_seen_a_few_times_is_left(real_device):
    assert not is_replanned(communities(real_device))


@pytest.mark.usefixtures("soon")
def test_small_and_ordered_graphs_are_left(real_device):
    assert is_replanned(communities(real_device))
    assert not is_replanned(communities(real_device, shuffled=False))
    assert not is_replanned(communities(real_device, nodes=NODES // 2), NODES // 2)


@pytest.mark.usefixtures("soon")
def test_a_captured_plan_is_never_replaced(monkeypatch):
    edges = communities("cpu")
    assert not is_replanned(edges, calls=0)
    with monkeypatch.context() as patch:
        patch.setattr(_plans, "_capturing", lambda tensor: True)
        assert not is_replanned(edges, calls=0)
    assert not is_replanned(edges)


@pytest.mark.usefixtures("soon")
def test_with_no_memory_for_another_plan_the_first_serves(monkeypatch):
    edges = communities("cpu")
    assert not is_replanned(edges, calls=0)
    refused = []
    monkeypatch.setattr(_native._Blocks, "allocate", lambda _, size: refused.append(size))
    assert not is_replanned(edges)
    assert len(refused) == 1
