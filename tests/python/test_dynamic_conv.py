"""cugat.nn.GATv2Conv and cugat.nn.TransformerConv beside PyG's, in what sets them apart."""

import random
import subprocess
import sys

import pytest
import torch
from layers import assert_close, assert_same, pair, random_edges, results
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

from cugat.nn import GATv2Conv, TransformerConv

SPARSE = {"coo": to_torch_coo_tensor, "csr": to_torch_csr_tensor}
pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS|invariant)")
each_kind = pytest.mark.parametrize("kind", ["GATv2Conv", "TransformerConv"])


def pick_options(kind, pick):
    options = {name: pick([True, False]) for name in ("concat", "bias")}
    options |= {"heads": pick([1, 2, 3, 8]), "edge_dim": pick([None, None, 1, 4, 20])}
    if kind == "TransformerConv":
        return options | {"beta": pick([True, False]), "root_weight": pick([True, True, False])}
    options |= {n: pick([True, False]) for n in ("add_self_loops", "residual", "share_weights")}
    options["negative_slope"] = pick([0.2, 0.0, 1.0, -0.5, 3.0])
    options["fill_value"] = pick(["mean", "add", "min", "max", "mul", 0.5, torch.tensor([2.0])])
    return options


@each_kind
@pytest.mark.parametrize("seed", range(50))
def test_sweep_of_the_options(device, kind, seed):
    torch.manual_seed(seed)
    pick = random.Random(seed).choice
    options, bipartite = pick_options(kind, pick), pick([False, True])
    sources = pick([1, 7, 40])
    targets = pick([1, 7, 40]) if bipartite else sources
    channels = (5, 3 if bipartite and not options.get("share_weights") else 5)
    loops = options.get("add_self_loops")
    if loops and targets > sources:  # PyG cannot reduce edge features into more targets than loops.
        options["fill_value"] = 0.5
    layers = pair(channels, pick([1, 4, 7, 8, 33]), kind=kind, device=device, **options)

    leaves = [
        torch.randn(rows, columns, device=device, requires_grad=True)
        for rows, columns in zip((sources, targets), channels, strict=True)
    ]
    x = tuple(leaves) if bipartite else leaves[0]
    forms = ["int64", "int64", "EdgeIndex"]
    if not (loops and options["edge_dim"]):
        forms += ["coo", "csr"]
    form, edges = pick(forms), random_edges(sources, targets, pick([3, 30, 300]), device)
    if form in SPARSE:
        edges = edges.unique(dim=1)
    edge_attr = None
    if options["edge_dim"]:
        flat = options["edge_dim"] == 1 and kind == "GATv2Conv" and pick([False, True])
        shape = () if flat else (options["edge_dim"],)
        edge_attr = torch.rand(edges.size(1), *shape, device=device) / options["edge_dim"] ** 0.5
        leaves.append(edge_attr.requires_grad_())
    if form in SPARSE:
        edges = SPARSE[form](edges.flip(0), size=(targets, sources))
    elif form == "EdgeIndex":
        edges = EdgeIndex(edges, sparse_size=(sources, targets))
    assert_same(*layers, x, edges, edge_attr, pick([None, False, True]), leaves=leaves)


def test_transformer_takes_a_sparse_matrixs_values_as_edge_features():
    edges = random_edges(9, 9, 40).unique(dim=1)
    adjacency = to_torch_coo_tensor(edges, torch.randn(edges.size(1), 3), size=9)
    assert_same(*pair(4, 5, 2, edge_dim=3, kind="TransformerConv"), torch.randn(9, 4), adjacency)


def test_transformer_returns_the_weights_before_dropout(device):
    ours, theirs = pair(4, 5, heads=2, dropout=0.5, kind="TransformerConv", device=device)
    inputs = (torch.randn(9, 4, device=device), random_edges(9, 9, 40, device), None, True)
    (dropped, (_, weights)), (whole, (_, expected)) = ours(*inputs), theirs.eval()(*inputs)
    assert_close(weights, expected)
    assert (dropped - whole).abs().max() > 0.01


def test_gatv2_returns_the_weights_after_dropout(device):
    layer = GATv2Conv(4, 5, heads=2, dropout=0.5).to(device)
    inputs = (torch.randn(9, 4, device=device), random_edges(9, 9, 40, device), None, True)
    (_, (_, dropped)), (_, (_, whole)) = layer(*inputs), layer.eval()(*inputs)
    assert 0.3 < (dropped == 0).float().mean() < 0.7
    assert_close(dropped, 2 * whole * (dropped != 0))


@each_kind
def test_large_scores_stay_finite(device, kind):
    ours, theirs = pair(4, 8, heads=2, kind=kind, device=device)
    x, edges = 300 * torch.randn(9, 4, device=device), random_edges(9, 9, 40, device)
    found = results(ours, x, edges)
    assert all(tensor.isfinite().all() for tensor in found.values())
    assert_close(found["output"] / 300, theirs(x, edges) / 300)


@pytest.mark.filterwarnings("ignore:cugat")
def test_transformer_without_edge_dim_adds_edge_attr_as_pyg_does():
    layers = pair(4, 5, heads=2, kind="TransformerConv")
    inputs = (torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 2, 5))
    assert_same(*layers, *inputs, fused=False)


@pytest.mark.parametrize(
    ("layer", "change", "message"),
    [
        (GATv2Conv(4, 5), {"edge_attr": torch.zeros(40, 3)}, "edge features, but has no edge_dim"),
        (GATv2Conv(4, 5), {"x": (torch.zeros(9, 4), None)}, r"x\[1\] is None"),
        (GATv2Conv(4, 5, edge_dim=3), {"edge_attr": torch.zeros(40, 2, 3)}, "80 rows"),
        (TransformerConv(4, 5, edge_dim=3), {}, "has an edge_dim, so it needs edge_attr"),
        (TransformerConv(4, 5), {"x": torch.zeros(2, 9, 4)}, r"not \[2, 9, 4\]"),
        (TransformerConv(4, 5, edge_dim=3), {"edge_attr": torch.zeros(39, 3)}, "39 rows"),
    ],
)
def test_bad_arguments(layer, change, message):
    with pytest.raises(ValueError, match=message):
        layer(**({"x": torch.zeros(9, 4), "edge_index": random_edges(9, 9, 40)} | change))


ONE_STEP = """
import re, torch, cugat.nn

def resident(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])

edges, edge_attr = torch.randint(500, (2, 200_000)), torch.randn(200_000, 4, requires_grad=True)
before = resident("VmRSS")
for kind in cugat.nn.GATv2Conv, cugat.nn.TransformerConv:
    layer = kind(8, 64, heads=8, edge_dim=4)
    layer(torch.randn(500, 8), edges, edge_attr).square().sum().backward()
assert edge_attr.grad.abs().sum() > 0
print(resident("VmHWM") - before)
"""


def test_edge_features_make_no_message_tensor():
    """One would take 410 MB."""
    assert 5e6 < int(subprocess.check_output([sys.executable, "-c", ONE_STEP])) < 150e6
