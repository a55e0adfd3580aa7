"""Models pass between the command line and Python, in both directions."""

import json
import re
import subprocess

import numpy as np
import pytest
import torch
import torch_geometric.nn
from layers import assert_close, random_edges
from safetensors.torch import load_file, save_file
from torch_geometric.io import read_planetoid_data
from torch_geometric.utils import to_undirected

import cugat
from cugat._model._preprocessing import scale_features

NODES = 60


@pytest.fixture
def tables(tmp_path):
    """Two graphs, also as CSV files. The features have an empty row and a constant column."""
    x = torch.rand(NODES, 6)
    x[3], x[:, 2] = 0, 0
    half = NODES // 2
    edges = torch.cat([random_edges(half, half, 40), half + random_edges(half, half, 40)], dim=1)
    rows = ["id,graph,label,split,a,b,c,d,e,f"]
    for node, features in enumerate(x.tolist()):
        label, split = ("ant", "bee", "cat")[node % 3], ("train", "train", "val", "test")[node % 4]
        rows.append(",".join(map(str, [node, node // half, label, split, *features])))
    (tmp_path / "nodes.csv").write_text("\n".join(rows))
    lines = [f"{source},{target}" for source, target in edges.T.tolist()]
    (tmp_path / "edges.csv").write_text("\n".join(["source,target", *lines]))
    return x, edges, torch.arange(NODES) // half


def predict(cli, folder, model):
    logits = folder / "logits.npy"
    command = [cli, "predict", folder, "--model", model, "--logits", logits, "--device", "cpu"]
    subprocess.run(command, check=True)
    return torch.from_numpy(np.load(logits))


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize(
    "options",
    [
        "--normalize rows",
        "--normalize standard --directed",
        "--normalize none --hidden 4,4,5 --heads 1,3,2,4 --residual",
        "--hidden none --heads 3",
        "--hops 3 --directed",
        "--hops all",
        "--attention const",
        "--attention gcn --directed",
        "--checkpoint",
    ],
)
def test_a_trained_model_gives_the_same_logits(device, cli, tables, tmp_path, options):
    file = tmp_path / "model.safetensors"
    output = [] if options == "--checkpoint" else ["--save"]
    train = [cli, "train", tmp_path, "--device", "cpu", "--epochs", "10", "--lr", "0.05"]
    preset = ["--preset", "gcn" if "gcn" in options else "cora"]
    subprocess.run([*train, *preset, *options.split(), *output, file], check=True)
    x, edges, batch = (tensor.to(device) for tensor in tables)
    model = cugat.load_model(file).to(device)
    assert (model.class_names, model.feature_names) == (["ant", "bee", "cat"], list("abcdef"))
    expected = predict(cli, tmp_path, file)
    assert_close(model(x, model.graph(edges, NODES, batch)).cpu(), expected)
    if options != "--hops all":
        assert_close(model(x, edges).cpu(), expected)


@pytest.mark.parametrize("options", [{}, {"residual": True}, {"bias": False}])
def test_a_pyg_state_dict_runs_without_python(cli, tables, tmp_path, options):
    hidden = torch_geometric.nn.GATConv(6, 4, heads=3, **options)
    last = torch_geometric.nn.GATConv(12, 3, heads=2, concat=False, **options)
    theirs = torch.nn.ModuleDict({"layers": torch.nn.ModuleList([hidden, last])})
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    file = tmp_path / "pyg.safetensors"
    save_file(theirs.state_dict(), file)

    x, edges, _ = tables
    inputs, both_ways = torch.nn.functional.normalize(x, p=1), to_undirected(edges)
    expected = last(torch.nn.functional.elu(hidden(inputs, both_ways)), both_ways)
    assert_close(predict(cli, tmp_path, file), expected)
    assert_close(cugat.load_model(file)(x, edges), expected)


def pyg_gat(**options):
    model = torch_geometric.nn.models.GAT(6, 8, 2, out_channels=3, heads=2, act="elu", **options)
    return model, {n.replace("convs", "layers"): t for n, t in model.state_dict().items()}


@pytest.mark.parametrize(
    "older",
    [
        {"lin.": ["lin_src.", "lin_dst."]},
        {"lin.": ["lin_src."]},  # As safetensors' save_model leaves two names of one tensor.
        {"lin.": ["lin_l.", "lin_r."], "att_src": ["att_l"], "att_dst": ["att_r"]},
    ],
)
def test_the_key_names_of_earlier_pyg_releases(cli, tables, tmp_path, older):
    theirs, state = pyg_gat()
    for part, names in older.items():
        for key in [key for key in state if part in key]:
            tensor = state.pop(key)
            state |= {key.replace(part, name): tensor.clone() for name in names}
    save_file(state, file := tmp_path / "older.safetensors")
    x, edges, _ = tables
    expected = theirs(torch.nn.functional.normalize(x, p=1), to_undirected(edges))
    assert_close(predict(cli, tmp_path, file), expected)
    assert_close(cugat.load_model(file)(x, edges), expected)


def in_layers(layer):
    return {"layers.0." + name: tensor for name, tensor in layer.state_dict().items()}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: pyg_gat()[0].state_dict(), "in convs, as in .*activation.*rename convs to layers"),
        (lambda: pyg_gat(v2=True)[0].state_dict(), "is of a GATv2Conv"),
        (lambda: pyg_gat(edge_dim=2)[1], "reads edge features"),
        (lambda: in_layers(torch_geometric.nn.TransformerConv(6, 3)), "is of a TransformerConv"),
        (lambda: in_layers(torch_geometric.nn.GATConv((6, 6), 3)), "sources and targets apart"),
    ],
)
def test_what_a_state_dict_cannot_reproduce_is_named(cli, tables, tmp_path, state, message):
    save_file(state(), file := tmp_path / "other.safetensors")
    with pytest.raises(ValueError, match=message):
        cugat.load_model(file)
    done = subprocess.run(
        [cli, "predict", tmp_path, "--model", file], capture_output=True, text=True
    )
    assert done.returncode != 0
    assert re.search(message, done.stderr)


def test_the_authors_checkpoint(real_device, data, reference):
    cora = read_planetoid_data(str(data / "planetoid"), "cora").to(real_device)
    model = cugat.load_model(reference / "cora_official.safetensors").to(real_device)
    expected = load_file(reference / "cora_official_expected.safetensors", real_device)
    logits = model(cora.x, cora.edge_index)
    assert (logits.argmax(1) == cora.y)[cora.test_mask].sum() == 844
    loss = torch.nn.functional.cross_entropy(logits[cora.train_mask], cora.y[cora.train_mask])
    (loss + sum(5e-4 * weight.square().sum() / 2 for weight in model.parameters())).backward()
    found = {"logits": logits} | {f"grad.{n}": p.grad for n, p in model.named_parameters()}
    for name, tensor in found.items():
        assert (tensor - expected[name]).norm() <= 1e-4 * expected[name].norm(), name


def described(**layer):
    sizes = {"inputs": 2, "heads": 1, "width": 3, "residual": "none"} | layer
    model = {"layers": [sizes], "attention": "learned", "class_names": [], "feature_names": []}
    return {"cugat_format": "1", "cugat_model": json.dumps(model)}


@pytest.mark.parametrize(
    ("change", "metadata", "message"),
    [
        ({"layers.0.lin.weight": None}, None, "has no 'layers.0.lin.weight'"),
        ({"layers.0.att_dst": None}, None, "Missing.*layers.0.att_dst"),
        ({"layers.0.att_edge": torch.ones(1, 1, 3)}, None, "att_edge reads edge features"),
        ({"layers.0.scale": torch.ones(3)}, None, "Unexpected.*layers.0.scale"),
        ({"layers.0.bias": torch.ones(4)}, None, "size mismatch for layers.0.bias"),
        ({}, {"cugat_format": "5"}, "format '5'"),
        ({}, {"cugat_format": "1", "cugat_model": "{"}, "Expecting"),
        ({}, described(inputs=2**40), "size mismatch for layers.0.lin.weight"),
    ],
)
def test_other_files_are_refused(tmp_path, change, metadata, message):
    shapes = {"lin.weight": (3, 2), "att_src": (1, 1, 3), "att_dst": (1, 1, 3)}
    tensors = {f"layers.0.{name}": torch.ones(shape) for name, shape in shapes.items()} | change
    file = tmp_path / "other.safetensors"
    save_file({name: t for name, t in tensors.items() if t is not None}, file, metadata)
    with pytest.raises(ValueError, match=f"(?s)other.safetensors is not a cugat model.*{message}"):
        cugat.load_model(file)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(ValueError, match="is not a cugat model"):
        cugat.load_model(file)


def mixed_table(folder, task):
    """Has skew, ties, an offset, missing cells, a 0/1 column, loops and a node with no edge."""
    x = torch.randn(NODES, 5, dtype=torch.float64)
    x[:, 0] = (3 * x[:, 0]).exp().float()
    x[:, 1] = (2 * x[:, 1]).round()
    x[:, 2] = 1_700_000_000 + 30 * x[:, 2]
    x[:, 3] = x[:, 3] > 0
    x[::7, 0], x[::5, 2] = torch.nan, torch.nan
    y = {
        "classes": torch.arange(NODES).view(-1, 1) % 3,
        "multilabel": (torch.rand(NODES, 3) > 0.5).double(),
        "regression": torch.randn(NODES, 2, dtype=torch.float64) * torch.tensor([20, 0.01]),
    }[task]
    if task == "regression":
        y[:, 0] += 1e7
    if task != "classes":
        y[::8, 1] = torch.nan
    edges = random_edges(NODES - 1, NODES, 150)

    labels = [f"label_{index}" for index in range(y.size(1))]
    rows = [["id", "split", *"abcde", *labels]]
    for node in range(NODES):
        split = ("train", "train", "val", "test")[node % 4]
        rows.append([node, split, *x[node].tolist(), *y[node].tolist()])
    for name, table in ("nodes", rows), ("edges", [["source", "target"], *edges.T.tolist()]):
        lines = (",".join(map(str, row)).replace("nan", "") for row in table)
        (folder / f"{name}.csv").write_text("\n".join(lines))
    y[torch.arange(NODES) % 4 > 1] = -1 if task == "classes" else torch.nan
    return x, edges, y.squeeze(1)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("classes", "--preset general"),
        (
            "classes",
            "--preset general --label-inputs --bidirectional --depth 1 --width 15 --heads 3",
        ),
        ("classes", "--preset general --hops 2 --normalize standard"),
        ("classes", "--preset general --hops all --attention const"),
        ("classes", "--preset general --attention gcn --directed"),
        ("multilabel", "--preset general --label-inputs"),
        ("regression", "--preset general --label-inputs"),
        ("regression", "--preset cora --normalize standard"),
    ],
)
def test_the_general_recipe_and_its_inputs(device, cli, tmp_path, task, options):
    x, edges, known = (tensor.to(device) for tensor in mixed_table(tmp_path, task))
    file = tmp_path / "model.safetensors"
    train = [cli, "train", tmp_path, "--device", "cpu", "--epochs", "10", "--no-baselines"]
    subprocess.run([*train, "--task", task, *options.split(), "--save", file], check=True)
    model = cugat.load_model(file).to(device)
    assert model.state_dict().keys() == load_file(file).keys()
    labels = known if "--label-inputs" in options else None
    logits = model(x, model.graph(edges, NODES), labels=labels).cpu()
    expected = predict(cli, tmp_path, file)
    # `predict` shows the training labels to the held-out nodes, and other ones to the rest.
    rows = torch.arange(NODES) % 4 > (-1 if labels is None else 1)
    if task == "regression":  # A tolerance relative to the offset would hide any error.
        offset = torch.tensor([1e7, 0], dtype=torch.float64)
        assert (logits - expected.double())[rows, 0].abs().max() <= 1  # float32's step at 1e7
        assert (logits - offset)[:, 0].std() > 1
        logits, expected = 100 * logits[:, 1].float(), 100 * expected[:, 1].float()
    assert_close(logits[rows], expected[rows])
    if labels is None:
        with pytest.raises(ValueError, match="without label inputs"):
            model(x, edges, labels=known)
    else:
        assert not torch.equal(model(x, edges), model(x, edges, labels=labels))
        with pytest.raises(ValueError, match="labels must have shape"):
            model(x, edges, labels=known[1:])


def test_ranks_at_ties_and_past_the_ends():
    knots = [0.0] * 33 + [float(knot) for knot in range(1, 65)]
    description = {"normalization": "ranks", "mean": [0, 1], "deviation": [1, 2]}
    description |= {"feature_offsets": [0, 100], "quantiles": [[], knots]}
    column = torch.tensor([99, 100, 100.5, 116, 164, 165, torch.nan])
    inputs = scale_features(description, torch.stack([column, column], dim=1))
    expected = [[5] * 6 + [0], [-1, -0.5, -0.25, 5, 5, 5, 0], [-3, -2, -1 + 1 / 32, 0, 3, 3, 0]]
    assert_close(inputs, torch.tensor(expected, dtype=torch.float64).T, tolerance=1e-12)
