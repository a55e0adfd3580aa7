"""Sparse node features in the layers, and cugat.dropout."""

import pytest
import torch
from layers import assert_close, classes, each_kind, pair, random_edges, results

import cugat
from cugat._ops import _native

pytestmark = [
    pytest.mark.filterwarnings("ignore:Sparse CS. tensor support is in beta"),
    pytest.mark.filterwarnings("error:cugat"),
]
each_layout = pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)


def words(nodes, features, device="cpu"):
    """Mostly zeros, with an empty row, an empty column, a full row and a full column."""
    x = torch.randn(nodes, features) * (torch.rand(nodes, features) < 0.15)
    x[1], x[:, 1] = torch.randn(features), torch.randn(nodes)
    x[0], x[:, 0] = 0, 0
    return x.to(device)


@pytest.fixture
def launched(monkeypatch):
    """The names of the native calls so far."""
    names, invoke = [], _native.Plan.invoke

    def record(plan, name, *arguments):
        names.append(name)
        invoke(plan, name, *arguments)

    monkeypatch.setattr(_native.Plan, "invoke", record)
    return names


def plans(launched):
    return sum(name.startswith("plan") for name in launched)


@each_kind
@each_layout
@pytest.mark.parametrize(("heads", "width"), [(2, 8), (3, 5)])
def test_results_and_gradients_are_the_dense_ones(device, launched, kind, layout, heads, width):
    options = {"beta": True} if kind == "TransformerConv" else {"residual": True}
    ours, theirs = pair(21, width, heads, kind=kind, device=device, **options)
    x, edges = words(30, 21, device), random_edges(30, 30, 90, device)
    found = results(ours, x.to_sparse(layout=layout), edges, return_attention_weights=True)
    assert_close(found, results(theirs, x, edges, return_attention_weights=True))
    maps = {"GATConv": 2, "GATv2Conv": 3, "TransformerConv": 4}[kind]
    assert launched.count("sparse_product") == launched.count("sparse_product_backward") == maps


@each_kind
def test_each_of_a_pair_of_inputs_has_its_own_layout(device, planner, kind):
    ours, theirs = pair((21, 9), 4, 2, kind=kind, device=device)
    sources, targets = words(30, 21, device), words(12, 9, device)
    edges = random_edges(30, 12, 70, device)
    expected = results(theirs, (sources, targets), edges)
    assert_close(results(ours, (sources.to_sparse(), targets), edges), expected)
    assert_close(results(ours, (sources, targets.to_sparse_csr()), edges), expected)


def test_repeated_entries_narrow_indices_and_no_entries(device):
    ours, theirs = pair(21, 4, 2, device=device)
    x, edges = words(30, 21, device), random_edges(30, 30, 90, device)
    coo, csr = x.to_sparse(), x.to_sparse_csr()
    halves = (coo.indices().repeat(1, 2).flip(1), coo.values().repeat(2).flip(0) / 2)
    narrow = (csr.crow_indices().int(), csr.col_indices().int(), csr.values())
    for sparse in (
        torch.sparse_coo_tensor(*halves, x.shape, check_invariants=True),
        torch.sparse_csr_tensor(*narrow, x.shape, check_invariants=True),
        torch.zeros_like(x).to_sparse(),
    ):
        assert_close(results(ours, sparse, edges), results(theirs, sparse.to_dense(), edges))


@each_layout
def test_the_plan_outlives_dropout_but_not_a_change_of_pattern(launched, layout):
    ours, theirs = pair(21, 4, 2)
    x, edges = words(30, 21).to_sparse(layout=layout), random_edges(30, 30, 90)
    for _ in range(3):
        dropped = cugat.dropout(x, 0.5)
        assert_close(results(ours, dropped, edges), results(theirs, dropped.to_dense(), edges))
    assert plans(launched) == 2

    columns = x.indices()[1] if x.is_sparse else x.col_indices()
    columns.numpy()[0] = 0
    assert_close(ours(x, edges), theirs(x.to_dense(), edges))
    assert plans(launched) == 3


@each_layout
def test_dropout_keeps_its_share_of_the_entries_and_scales_them(real_device, layout):
    dense = words(300, 200, real_device)
    x = dense.to_sparse(layout=layout)
    dropped = cugat.dropout(x, 0.6)
    assert dropped.layout == layout
    kept = dropped.to_dense() != 0
    assert_close(dropped.to_dense(), dense * kept / 0.4)
    assert (kept.sum() / dense.count_nonzero()).item() == pytest.approx(0.4, abs=0.02)
    assert cugat.dropout(x, 0.6, training=False) is x
    assert cugat.dropout(x, 1.0).to_dense().count_nonzero() == 0
    with pytest.raises(ValueError, match="from 0 to 1, not 2"):
        cugat.dropout(x, 2, training=False)


def test_dropout_of_a_dense_tensor_is_torchs():
    x, found = torch.randn(20, 5), []
    for function in cugat.dropout, torch.nn.functional.dropout:
        torch.manual_seed(1)
        found.append(function(x, 0.3))
    assert torch.equal(*found)


@each_kind
def test_a_lazy_layer_takes_its_size(launched, kind):
    layer, x, edges = classes(kind)[0](-1, 4), words(30, 21), random_edges(30, 30, 90)
    assert_close(layer(x.to_sparse(), edges), layer(x, edges))
    assert "sparse_product" in launched


def test_second_derivatives():
    x, edges, found = words(30, 21), random_edges(30, 30, 90), []
    for layer, given in zip(pair(21, 3, 2), (x.to_sparse(), x), strict=True):
        loss, weight = layer(given, edges).square().mean(), layer.lin.weight
        (first,) = torch.autograd.grad(loss, weight, create_graph=True)
        found.append((first, *torch.autograd.grad(first.square().sum(), weight)))
    assert_close(*found)


def test_sixteen_bits_and_autocast_give_the_dense_dtype(real_device):
    layer, _ = pair(21, 4, 2, device=real_device)
    x, edges = words(30, 21, real_device), random_edges(30, 30, 90, real_device)
    with torch.autocast(real_device, torch.bfloat16):
        assert_close(layer(x.to_sparse_csr(), edges), layer(x, edges), tolerance=3e-2)
    layer, x = layer.bfloat16(), x.bfloat16()
    assert_close(layer(x.to_sparse_csr(), edges), layer(x, edges), tolerance=3e-2)


def test_a_compiled_model_takes_it(launched):
    ours, theirs = pair(21, 4, 2)
    x, edges = words(30, 21), random_edges(30, 30, 90)
    ours.compile(backend="eager")
    assert_close(results(ours, x.to_sparse(), edges), results(theirs, x, edges))
    assert "sparse_product_backward" in launched


@pytest.mark.parametrize("reason", ["not a plain COO or CSR", "needs a gradient", "is hooked"])
def test_torch_projects_what_the_kernels_cannot(reason):
    ours, theirs = pair(21, 4, 2)
    x, edges = words(30, 21), random_edges(30, 30, 90)
    sparse = x.to_sparse_csc() if "COO" in reason else x.to_sparse()
    learns = "gradient" in reason
    if "hooked" in reason:
        for layer in ours, theirs:
            layer.lin.register_forward_hook(lambda module, inputs, output: 2 * output)
    with pytest.warns(UserWarning, match="cugat: torch projects a sparse x.*" + reason):
        found = results(ours, sparse, edges, leaves=[sparse.requires_grad_()] if learns else [])
    assert_close(found, results(theirs, x, edges, leaves=[x.requires_grad_()] if learns else []))


def test_a_wrong_matrix_is_named():
    layer, edges = pair(21, 4)[0], random_edges(30, 30, 90)
    with pytest.raises(ValueError, match=r"\[nodes, 21\], not \[30, 20\]"):
        layer(words(30, 20).to_sparse(), edges)
    with pytest.raises(TypeError, match=r"float32, as the layer is, not torch\.int64"):
        layer(words(30, 21).long().to_sparse(), edges)
    outside = torch.sparse_coo_tensor([[0], [21]], [1.0], (30, 21), check_invariants=False)
    with pytest.raises(IndexError, match="index 21"):
        layer(outside, edges)
