"""The operators under PyTorch's compilers, modes and transforms."""

import pytest
import torch
from layers import KINDS, assert_close, classes, each_kind, pair, random_edges, results
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint
from torch_geometric.nn import Sequential

import cugat
from cugat.nn import GATConv

ops = torch.ops.cugat


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize("full", [False, True])
def test_opcheck(device, full):
    edges, loops = random_edges(9, 7, 40, device), 7 if full else None
    count = cugat.Graph(edges, (9, 7), add_self_loops=full).edge_index.size(1)
    values = torch.randn(9, 2, 4, device=device)
    scores = [torch.randn(rows, 2, device=device) for rows in (9, 7, count)]
    scores[2] = scores[2] if full else None
    seed = torch.tensor([5], device=device)
    graph = (edges, loops, 0.2)
    dropout = (0.5, seed) if full else (0.0, None)
    output, saved = ops.attention(values, *scores, *graph, *dropout, True)
    weights = ops.weights(*scores, *graph, count)

    def leaves(*tensors):
        return [None if tensor is None else tensor.clone().requires_grad_() for tensor in tensors]

    for op, args in [
        (ops.attention, (*leaves(values, *scores), *graph, *dropout, True)),
        (ops.attention_backward, (values, *scores, *graph, *dropout, output, saved, output + 1)),
        (ops.weights, (*leaves(*scores), *graph, count)),
        (ops.weights_backward, (*scores, *graph, weights, weights + 1)),
        (ops.dropout_factors, (edges, loops, 9, 7, count, 2, 0.5, seed)),
    ]:
        assert set(torch.library.opcheck(op, args).values()) == {"SUCCESS"}


@pytest.mark.parametrize("gatv2", [False, True])
def test_opcheck_of_dynamic_attention_and_edge_features(device, gatv2):
    edges, loops = random_edges(9, 7, 40, device), 7
    count = cugat.Graph(edges, (9, 7), add_self_loops=True).edge_index.size(1)
    shapes = [(7, 2, 4), (9, 2, 4), (9, 2, 4), (2, 4), (count, 3), (3, 8)]
    arrays = [torch.randn(shape, device=device) for shape in shapes]
    arrays[2 if gatv2 else 3] = None
    leaves = [None if array is None else array.clone().requires_grad_() for array in arrays]
    options = (edges, loops, 0.2, 0.5, torch.tensor([5], device=device))
    output, _, *saved = ops.dynamic_attention(*arrays, *options, None, True)
    grad_scores = torch.randn(count, 8, device=device)
    for op, args in [
        (ops.dynamic_attention, (*leaves, *options, count if gatv2 else None, True)),
        (ops.dynamic_attention_backward, (*arrays, *options, output, *saved, -output, gatv2)),
        (ops.edge_scores, (*leaves[4:], edges, loops, 9, 7)),
        (ops.edge_scores_backward, (*arrays[4:], edges, loops, 9, 7, grad_scores, gatv2)),
        (ops.listed_edges, (edges, loops, count)),
    ]:
        assert set(torch.library.opcheck(op, args).values()) == {"SUCCESS"}


def test_compile_with_inductor(real_device):
    """One model of all three kinds, because each compilation takes seconds."""
    steps = [(classes(kind)[0](4, 2, heads=2), "x, edges -> x") for kind in KINDS]
    layer = Sequential("x, edges", steps).to(real_device)
    compiled = torch.compile(layer, fullgraph=True)
    x, edges = torch.randn(9, 4, device=real_device), random_edges(9, 9, 40, real_device)
    for _ in range(2):
        found, expected = results(compiled, x, edges), results(layer, x, edges)
        assert_close(list(found.values()), list(expected.values()))
        edges.copy_(random_edges(9, 9, 40))


@each_kind
@pytest.mark.parametrize("edge_dim", [None, 3])
def test_one_compilation_serves_graphs_of_any_size(real_device, edge_dim, kind):
    layer = classes(kind)[0](4, 8, heads=2, edge_dim=edge_dim).to(real_device)
    options = {"return_attention_weights": True} if edge_dim else {}
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    for nodes, count in (9, 40), (21, 77):
        inputs = [torch.randn(nodes, 4), random_edges(nodes, nodes, count), torch.randn(count, 3)]
        inputs = [tensor.to(real_device) for tensor in inputs[: 3 if edge_dim else 2]]
        with torch.compiler.set_stance("default" if nodes == 9 else "fail_on_recompile"):
            found = results(compiled, *inputs, **options)
        assert_close(list(found.values()), list(results(layer, *inputs, **options).values()))


def test_compiled_calls_draw_their_own_masks(device):
    graph = cugat.Graph(random_edges(9, 9, 40, device), 9)
    scores = torch.randn(9, 2, device=device)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def twice(values):
        return [cugat.gat_attention(graph, values, scores, scores, dropout=0.5) for _ in range(2)]

    values = torch.randn(9, 2, 4, device=device, requires_grad=True)
    outputs = twice(values) + twice(values)
    assert len(torch.stack(outputs).detach().unique(dim=0)) == 4
    (grad,) = torch.autograd.grad(outputs[0].sum(), values)
    assert_close((grad * values).sum(), outputs[0].sum())  # Linear in the values, under one mask.


def test_dispatch_modes_see_both_passes():
    layer, edges = GATConv(4, 8, heads=2).requires_grad_(False), random_edges(9, 9, 40)

    def gradient(x, edges):
        return torch.autograd.grad(layer(x, edges).square().sum(), x)

    traced = make_fx(gradient)(torch.randn(9, 4, requires_grad=True), edges)
    assert "cugat.attention_backward" in traced.code
    inputs = (torch.randn(9, 4, requires_grad=True), random_edges(9, 9, 40))
    assert_close(traced(*inputs), gradient(*inputs))


@each_kind
def test_export(kind):
    layer, inputs = classes(kind)[0](4, 8, heads=2), (torch.randn(9, 4), random_edges(9, 9, 40))
    program = torch.export.export(layer, inputs)
    assert ("cugat.attention" if kind == "GATConv" else "cugat.dynamic_attention") in str(program)
    other = (inputs[0], random_edges(9, 9, 40))
    assert_close(program.module()(*other), layer(*other))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 5e-3), (torch.bfloat16, 4e-2)])
def test_autocast(device, dtype, tolerance, bias):
    layers = pair(4, 8, heads=2, edge_dim=3, bias=bias, negative_slope=1.0, device=device)
    inputs = [torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 3)]
    inputs = [tensor.to(device) for tensor in inputs]
    with torch.autocast(device, dtype):
        found, expected = [results(layer, *inputs, None, True) for layer in layers]
    largest = max(tensor.norm() for name, tensor in expected.items() if name.startswith("grad att"))
    assert torch.equal(found.pop("edges"), expected.pop("edges"))
    for name, tensor in expected.items():
        assert found[name].dtype == tensor.dtype
        scale = largest if name.startswith("grad att") else tensor.norm()
        assert (found[name] - tensor).norm() <= tolerance * scale, name


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 5e-3), (torch.bfloat16, 4e-2)])
def test_autocast_of_the_dynamic_layers(device, dtype, tolerance, kind):
    """Values are compared with float32, and dtypes with what PyG gives under autocast."""
    options = {"negative_slope": 0.9} if kind == "GATv2Conv" else {}  # Rounding may cross the kink.
    ours, theirs = pair(4, 8, heads=2, edge_dim=3, kind=kind, device=device, **options)
    inputs = [torch.randn(9, 4), random_edges(9, 9, 40), torch.randn(40, 3)]
    inputs = [*(tensor.to(device) for tensor in inputs), True]
    exact = results(theirs, *inputs)
    with torch.autocast(device, dtype):
        found, narrow = results(ours, *inputs), results(theirs, *inputs)
    assert torch.equal(found.pop("edges"), exact.pop("edges"))
    largest = max(tensor.norm() for name, tensor in exact.items() if name.startswith("grad"))
    for name, tensor in exact.items():
        assert found[name].dtype == narrow[name].dtype
        scale = largest if name.startswith("grad") else tensor.norm()
        assert (found[name] - tensor).norm() <= tolerance * scale, name


@each_kind
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_sees_the_same_mask(device, reentrant, kind):
    layer = classes(kind)[0](4, 8, heads=2, dropout=0.5).to(device)
    x, edges = torch.randn(9, 4, device=device), random_edges(9, 9, 40, device)
    grads = []
    for call in layer, lambda *args: checkpoint(layer, *args, use_reentrant=reentrant):
        torch.manual_seed(1)
        leaf = x.clone().requires_grad_()
        call(leaf, edges).square().sum().backward()
        grads.append(leaf.grad)
    assert torch.equal(*grads)


@each_kind
def test_saved_tensors_may_be_moved(device, kind):
    layer = classes(kind)[0](4, 8, heads=2).to(device)
    x, edges = torch.randn(9, 4, device=device), random_edges(9, 9, 40, device)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda tensor: tensor):
        found = results(layer, x, edges)
    assert_close(found, results(layer, x, edges), tolerance=0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:cugat")
@each_kind
@pytest.mark.parametrize("transform", ["jacrev", "jvp", "trace"])
def test_transforms_that_take_pygs_path(transform, kind):
    x, edges = torch.randn(9, 4), random_edges(9, 9, 40)
    apply = {
        "jacrev": lambda layer: torch.func.jacrev(layer)(x, edges),
        "jvp": lambda layer: torch.func.jvp(lambda x: layer(x, edges), (x,), (x,)),
        "trace": lambda layer: torch.jit.trace(layer, (x, edges))(x + 1, edges),
    }[transform]
    assert_close(*map(apply, pair(4, 8, heads=2, kind=kind)))


class Scriptable(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        return self.layer(x, edge_index)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchscript_compiles_pygs_layer_on_the_same_parameters():
    kind = "TransformerConv"  # Of the three, only this one compiles in PyG 2.8.1 itself.
    layer, x, edges = classes(kind)[0](4, 8, heads=2), torch.randn(9, 4), random_edges(9, 9, 40)
    with pytest.warns(UserWarning, match="because torch.jit.script cannot"):
        scripted = torch.jit.script(Scriptable(layer))
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    assert_close(scripted(x, edges), layer(x, edges))
    assert type(layer) is classes(kind)[0]

    class Mine(type(layer)):
        pass

    with pytest.raises(TypeError, match="cannot compile Mine"):
        torch.jit.script(Mine(4, 8))


def test_distributed_data_parallel(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    steps = [(classes(kind)[0](4, 2, heads=2), "x, edges -> x") for kind in KINDS]
    model, x, edges = Sequential("x, edges", steps), torch.randn(9, 4), random_edges(9, 9, 40)
    expected = torch.autograd.grad(model(x, edges).square().sum(), list(model.parameters()))
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        shared = torch.nn.parallel.DistributedDataParallel(model)
        for _ in range(2):  # The second step fails if the first left a parameter without gradient.
            shared.zero_grad()
            shared(x, edges).square().sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    assert_close(tuple(parameter.grad for parameter in model.parameters()), expected)


@pytest.mark.cuda
def test_work_follows_the_current_stream():
    layer = GATConv(4, 8, heads=2).cuda()
    x, edges = torch.randn(900, 4, device="cuda"), random_edges(900, 900, 4000, "cuda")
    graph = cugat.Graph(edges, 900)
    values, scores = torch.zeros(900, 2, 8, device="cuda"), torch.zeros(900, 2, device="cuda")
    expected = results(layer, x, edges), cugat.gat_attention(graph, values + 1, scores, scores)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)  # A launch on any other stream would overtake the fill.
        late = cugat.gat_attention(graph, values.fill_(1), scores, scores)
        found = results(layer, x, edges), late
    torch.cuda.synchronize()
    assert_close(found, expected, tolerance=1e-6)


@pytest.mark.cuda
@each_kind
def test_work_follows_the_tensors_device(kind):
    last = torch.device("cuda", torch.cuda.device_count() - 1)
    ours, theirs = pair(4, 8, heads=2, kind=kind, device=last)
    x, edges = torch.randn(9, 4, device=last), random_edges(9, 9, 40, last)
    assert_close(results(ours, x, edges), results(theirs, x, edges))
    assert torch.cuda.current_device() == 0


@pytest.mark.cuda
def test_dropout_stays_fresh_under_graph_replay():
    layer = GATConv(4, 8, heads=2, dropout=0.5, bias=False).cuda()
    torch.nn.init.zeros_(layer.att_src)
    torch.nn.init.zeros_(layer.att_dst)
    x, edges = torch.randn(90, 4, device="cuda"), random_edges(90, 90, 400, "cuda")

    def step():
        output = layer(x, edges)
        return output.detach(), torch.autograd.grad(output.sum(), layer.lin.weight)[0]

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        output, grad = step()
    replays = []
    for _ in range(3):
        graph.replay()
        replays.append(output.clone())
        # With equal weights the layer is linear, if both passes see one mask.
        assert_close((grad * layer.lin.weight).sum(), output.sum(), tolerance=1e-3)
    assert len(torch.stack(replays).unique(dim=0)) == 3


@pytest.mark.cuda
@each_kind
def test_a_captured_step_follows_its_inputs(kind):
    options = {} if kind == "TransformerConv" else {"add_self_loops": False}
    layer = classes(kind)[0](4, 8, heads=2, edge_dim=3, **options).cuda()
    x, edge_attr = torch.randn(90, 4, device="cuda"), torch.randn(400, 3, device="cuda")
    edges = random_edges(90, 90, 400, "cuda")

    def step():
        output = layer(x, edges, edge_attr)
        return output.detach(), torch.autograd.grad(output.square().sum(), list(layer.parameters()))

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        replayed = step()
    x.normal_()
    graph.replay()
    assert_close(replayed, step())
