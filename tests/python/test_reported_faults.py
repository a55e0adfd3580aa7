"""Faults that users report in other implementations, each with the right value."""

import subprocess
import sys

import pytest
import torch
from layers import assert_close, assert_same, each_kind, pair, random_edges, results

import cugat
from cugat.nn import GATConv


def unit_layer(device, att_src=0.0, heads=1, add_self_loops=False, **options):
    layer = GATConv(1, 1, heads, bias=False, add_self_loops=add_self_loops, **options)
    for parameter in layer.parameters():
        torch.nn.init.ones_(parameter)
    torch.nn.init.constant_(layer.att_src, att_src)
    torch.nn.init.zeros_(layer.att_dst)
    return layer.to(device)


def column(values, device):
    return torch.tensor(values, dtype=torch.float32, device=device).view(-1, 1).requires_grad_()


def edges(text, device):
    pairs = [[int(node) for node in edge.split(">")] for edge in text.split()]
    return torch.tensor(pairs, dtype=torch.int64, device=device).view(-1, 2).T


def flat(tensor):
    return tensor.flatten().tolist()


@pytest.mark.parametrize(
    ("x", "expected"), [([1000, 999, 0], 999.7311), ([-5000, -5005, 0], -5001.345)]
)
def test_exp_neither_overflows_nor_underflows(device, x, expected):
    x = column(x, device)
    layer = unit_layer(device, att_src=1.0)
    found = results(layer, x, edges("0>2 1>2", device), None, None, True, leaves=[x])
    assert flat(found["weights"]) == pytest.approx([0.7311, 0.2689], abs=1e-4)
    assert found["output"][2].item() == pytest.approx(expected, abs=1e-3)
    assert all(tensor.isfinite().all() for tensor in found.values())


@pytest.mark.parametrize(
    ("x", "graph", "loops", "expected"),
    [
        pytest.param([1, 2, 4], "0>1 0>2 1>2", False, [0, 1, 1.5], id="direction"),
        pytest.param([1, 2], "", False, [0, 0], id="no edges"),
        pytest.param([1, 2], "", True, [1, 2], id="only loops"),
        pytest.param([], "", False, [], id="no nodes"),
        pytest.param([], "", True, [], id="no nodes, loops"),
        pytest.param([3, 6, 0], "0>2 0>2 1>2", False, [0, 0, 4], id="duplicates"),
        pytest.param([2, 4], "1>1 0>1 1>1", True, [2, 3], id="loops are not doubled"),
    ],
)
def test_small_graphs(device, planner, x, graph, loops, expected):
    x = column(x, device)
    layer = unit_layer(device, add_self_loops=loops, dropout=0.5).eval()
    found = results(layer, x, edges(graph, device), None, None, True, leaves=[x])
    assert found["output"].shape == (len(expected), 1)
    assert flat(found["output"]) == pytest.approx(expected)
    assert all(tensor.isfinite().all() for tensor in found.values())
    found = results(layer.train(), x, edges(graph, device), None, None, True, leaves=[x])
    assert all(tensor.isfinite().all() for tensor in found.values())


@pytest.mark.parametrize(
    ("x", "graph", "listed", "expected"),
    [
        ([2, 4], "1>1 0>1 1>1", "0>1 0>0 1>1", [1 / 2, 1, 1 / 2]),
        (
            [1, 2, 4],
            "2>0 1>1 0>2 1>0",
            "2>0 0>2 1>0 0>0 1>1 2>2",
            [1 / 3, 1 / 2, 1 / 3, 1 / 3, 1, 1 / 2],
        ),
    ],
)
def test_which_weight_is_which_edges(device, x, graph, listed, expected):
    layer = unit_layer(device, add_self_loops=True)
    _, (index, weights) = layer(column(x, device), edges(graph, device), None, None, True)
    assert torch.equal(index, edges(listed, device))
    assert flat(weights) == pytest.approx(expected)


def test_edge_features(device):
    layer = unit_layer(device, add_self_loops=True, edge_dim=1)
    inputs = (column([0, 0, 0], device), edges("0>2 1>2 2>2", device), column([1, 3, 100], device))
    _, (index, weights) = layer(*inputs, return_attention_weights=True)
    assert flat(weights[index[1] == 2]) == pytest.approx([0.0900, 0.6652, 0.2447], abs=1e-4)


@pytest.mark.parametrize("kind", ["GATConv", "GATv2Conv"])
@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.bool])
def test_edge_features_of_another_type(device, kind, dtype):
    layers = pair(4, 5, heads=2, edge_dim=1, kind=kind, device=device)
    edge_attr = torch.randint(3, (40,), device=device).to(dtype)
    assert_same(
        *layers, torch.randn(9, 4, device=device), random_edges(9, 9, 40, device), edge_attr
    )


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("GATConv", {"fill_value": 0.5}),
        ("GATv2Conv", {"fill_value": "add"}),
        ("TransformerConv", {}),
    ],
)
@pytest.mark.parametrize("dtype", [torch.int64, torch.bool, torch.float64])
def test_edge_features_that_pyg_refuses_count_as_float32(kind, options, dtype):
    ours, theirs = pair(4, 5, heads=2, edge_dim=2, kind=kind, **options)
    inputs, edge_attr = (torch.randn(9, 4), random_edges(9, 9, 40)), torch.randint(2, (40, 2))
    assert_close(ours(*inputs, edge_attr.to(dtype)), theirs(*inputs, edge_attr.float()))


def test_edge_features_that_go_nowhere():
    layers = pair(4, 5, heads=2)
    inputs = (torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 3))
    with pytest.warns(UserWarning, match="ignores edge_attr, because it has no edge_dim") as caught:
        assert_same(*layers, *inputs)
        assert_same(*layers, *inputs)
    assert len(caught) == 1


@each_kind
@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_batched_gradients(device, kind):
    graph = random_edges(5, 5, 12, device)
    inputs = (torch.randn(5, 4, device=device), torch.randn(12, 3, device=device))

    def jacobians(layer):
        def call(x, edge_attr):
            output, (_, weights) = layer(x, graph, edge_attr, return_attention_weights=True)
            return output, weights

        x = inputs[0].clone().requires_grad_()
        output, _ = call(x, inputs[1])
        rows = torch.vmap(lambda grad: torch.autograd.grad(output, x, grad))(
            output.expand(2, -1, -1)
        )
        return torch.autograd.functional.jacobian(call, inputs, vectorize=True), rows

    assert_close(*map(jacobians, pair(4, 2, heads=2, edge_dim=3, kind=kind, device=device)))


def test_bipartite_block(device):
    x = (column([1, 2], device), column([0, 0, 0, 0], device))
    layer = unit_layer(device, add_self_loops=True)
    output, (index, _) = layer(x, edges("0>0 1>1 1>2 1>3", device), None, None, True)
    assert flat(output) == [1, 2, 2, 2]
    assert torch.equal(index, edges("1>2 1>3 0>0 1>1", device))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_sums_do_not_stall_on_a_hub(device, dtype):
    spokes = torch.arange(1, 20_001, device=device)
    x = torch.ones(20_001, 1, dtype=dtype, device=device)
    output = unit_layer(device).to(dtype)(x, torch.stack([spokes, torch.zeros_like(spokes)]))
    assert output.dtype == dtype
    assert output[0].item() == 1.0


def test_dropout_of_a_single_edge(device):
    layer = unit_layer(device, heads=256, dropout=0.5)
    x, graph = column([1, 0], device), edges("0>1", device)
    output, (_, weights) = layer(x, graph, return_attention_weights=True)
    assert set(flat(weights)) == {0, 2}
    assert 96 < weights.count_nonzero() < 160
    assert flat(output[1]) == flat(weights)
    output.sum().backward()
    assert flat(layer.lin.weight.grad) == flat(weights)
    assert flat(layer(x, graph)[1]) != flat(weights)
    assert set(flat(layer.eval()(x, graph)[1])) == {1}


def test_the_same_seed_gives_the_same_bits(real_device):
    nodes = 100_000
    graph = random_edges(nodes, nodes, 400_000, real_device)
    graph[0, :50_000], graph[1, 50_000:100_000] = 1, 2
    layer = GATConv(4, 4, heads=2, dropout=0.5, edge_dim=2).to(real_device)
    x = torch.randn(nodes, 4, device=real_device, requires_grad=True)
    edge_attr = torch.randn(400_000, 2, device=real_device, requires_grad=True)
    runs = []
    for seed in 5, 5, 6:
        torch.manual_seed(seed)
        runs.append(results(layer, x, graph.clone(), edge_attr, leaves=[x, edge_attr]))
    assert_close(runs[0], runs[1], tolerance=0)
    assert not torch.equal(runs[0]["output"], runs[2]["output"])


def test_strided_and_misaligned_tensors(device):
    graph = cugat.Graph(random_edges(9, 9, 80, device).T.contiguous().T[:, ::2], 9)
    views = [
        torch.randn(9 * 2 * 8 + 1, device=device)[1:].view(9, 2, 8),
        torch.randn(2, 9, device=device).T,
        torch.randn(1, 2, device=device).expand(9, 2),
        torch.randn(40, 4, device=device)[:, ::2],
        torch.randn(8, 2, 9, device=device).permute(2, 1, 0),
    ]
    runs = []
    for *inputs, grad in views, [v.clone(memory_format=torch.contiguous_format) for v in views]:
        inputs = [tensor.requires_grad_() for tensor in inputs]
        output = cugat.gat_attention(graph, *inputs[:3], edge_scores=inputs[3])
        runs.append([output, *torch.autograd.grad(output, inputs, grad)])
    assert_close(*runs, tolerance=1e-5)


@pytest.mark.parametrize("index", [4, -1, 2**32 + 1])
@pytest.mark.parametrize("row", [0, 1])
def test_raw_ids_used_as_indices(device, planner, index, row):
    ours, theirs = pair(3, 2, device=device)
    x, graph = torch.randn(4, 3, device=device), edges("0>1 1>2 2>3", device)
    bad = graph.clone()
    bad[row, 1] = index
    role = ("source", "target")[row]
    with pytest.raises(IndexError, match=rf"edge 1 has {role} index {index}, .* \[0, 4\)"):
        ours(x, bad)
    assert_close(ours(x, graph), theirs(x, graph))


def test_more_edges_than_an_index_can_number():
    too_many = torch.zeros(2, 1, dtype=torch.int64).expand(2, 2**31)
    with pytest.raises(ValueError, match=r"edges must be from 0 to 2147483647, not 2147483648"):
        cugat.Graph(too_many, 1)


def test_a_product_that_passes_2_to_the_31(real_device):
    """Edges x heads x width; each head of the last target sees one source, many times over."""
    nodes, heads, width, count = 64, 8, 512, 2**19 + 64
    target = torch.arange(count, device=real_device) % nodes
    graph = cugat.Graph(torch.stack([nodes - 1 - target, target]), nodes)
    values = torch.randn(nodes, heads, width, device=real_device)
    scores = torch.zeros(nodes, heads, device=real_device)
    assert_close(cugat.gat_attention(graph, values, scores, scores), values.flip(0), 1e-3)


@pytest.mark.cuda
def test_node_arrays_that_pass_2_to_the_31():
    nodes = 2**21 + 8
    # The values and the output take 4.3 GB each, and the rest of the call less than as much again.
    needed = 4 * nodes * 4 * 256 * 2
    torch.cuda.empty_cache()
    if (free := torch.cuda.mem_get_info()[0]) < needed:
        pytest.skip(f"too little device memory: it needs {needed} bytes, and {free} are free")
    graph = cugat.Graph(torch.tensor([[nodes - 1], [nodes - 2]], device="cuda"), nodes)
    values = torch.zeros(nodes, 4, 256, dtype=torch.bfloat16, device="cuda")
    values[-1] = torch.randn(4, 256)
    scores = torch.zeros(nodes, 4, device="cuda")
    output = cugat.gat_attention(graph, values, scores, scores)
    assert torch.equal(output[-2], values[-1])
    assert not output[-1].any()


SMALL_MODEL = """
import re, sys, torch
from cugat.nn import GATConv

def resident(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])

device = sys.argv[1]
before = resident("VmRSS")
layer = GATConv(64, 64, heads=8, dropout=0.5).to(device)
edges = torch.randint(10_000, (2, 5_000_000), device=device)
layer(torch.randn(10_000, 64, device=device), edges).square().mean().backward()
assert layer.lin.weight.grad.abs().sum() > 0
print(torch.cuda.max_memory_allocated() if device == "cuda" else resident("VmHWM") - before)
"""


def test_a_small_model_stays_under_a_gigabyte(real_device):
    """The graph, the plan and both passes. One tensor of messages would take 10.2 GB."""
    peak = int(subprocess.check_output([sys.executable, "-c", SMALL_MODEL, real_device]))
    print(f"peak: {peak / 1e6:.0f} MB")
    assert 80e6 < peak < 1e9
