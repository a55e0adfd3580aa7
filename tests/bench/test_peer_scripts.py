import json
import re
import shutil
import sys

import numpy as np
import pytest
from bench_support import BUILD, ROOT, run, shared_data

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")
sys.path.insert(0, str(ROOT / "bench"))

import accuracy  # noqa: E402
import compare  # noqa: E402
import lookup  # noqa: E402
import publish  # noqa: E402
from common import inputs, records  # noqa: E402
from pages import targets  # noqa: E402
from peers import peer_model  # noqa: E402
from safetensors.torch import load_file  # noqa: E402

RESULTS = ROOT / "bench/results"


def test_compare_verifies_and_times_every_eager_contender(record_of, rings):
    status, record = record_of(
        compare,
        *("powerlaw:200:2000:90@8x8", "absent.npz@2x3", "--epoch", rings, "--sample-time", 1e-4),
        *("--filter", "^(?!.*compile)(?!.*all-rows)"),
    )
    assert status == 0
    timed = {(case["name"][:5], case["contender"]) for case in record["cases"] if "seconds" in case}
    assert timed == {
        *(("epoch", name) for name in ("cugat", "tuned", "stock", "cugat.nn", "tuned dense")),
        *(("layer", name) for name in ("tuned", "stock", "cugat.nn")),
        *((kind, name) for kind in ("gatv2", "dot/p") for name in ("tuned", "stock", "cugat.nn")),
        *(("atten", name) for name in ("cugat", "tuned")),
    }
    assert "absent.npz is neither here nor in" in record["cases"][-1]["reason"]


def test_compare_agrees_with_edge_features_and_on_changing_graphs(record_of):
    shapes = ("powerlaw:200:2000:90@2x4+3", "molecules:40@2x4+3", "sampled:20@2x4")
    status, record = record_of(
        compare, *shapes, "--sample-time", 1e-4, "--filter", "^(?!epoch)(?!.*compile)"
    )
    assert status == 0
    assert [case["status"] for case in record["cases"]] == ["verified"] * 27
    assert "gatv2/molecules:40/2x4+3" in {case["name"] for case in record["cases"]}


def test_dgl_agrees_with_pyg(record_of, rings, python_with):
    status, record = record_of(
        compare,
        *("powerlaw:200:2000:90@2x4", "--epoch", rings, "--sample-time", 1e-4),
        *("--filter", "^(epoch|layer).* (tuned|dgl)$", "--dgl-python", python_with("DGL_PYTHON")),
    )
    assert status == 0
    assert [case["contender"] for case in record["cases"] if "seconds" in case] == [
        "tuned",
        "dgl",
    ] * 2


def test_changing_graphs_are_planned_at_every_step(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    from cugat._ops import _plans

    step = compare.builder(compare.Case("layer", "molecules:20"), "cugat.nn", "cpu")().step
    freeze, planned = _plans.freeze, []
    monkeypatch.setattr(_plans, "freeze", lambda *args: planned.append(1) or freeze(*args))
    for _ in range(40):
        step()
    assert len(planned) == 40


def test_gatv2_can_look_a_key_up_and_gat_cannot(record_of, tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, "LAYERS", ("GATConv", "GATv2Conv"))
    monkeypatch.setattr(lookup, "BATCH", 16)
    _, record = record_of(lookup, "--keys", 5, "--steps", 500, "--seeds", 1)
    found = {case["name"]: case["runs"][0]["test"] for case in record["cases"]}
    assert found["GATConv"] < 0.6 < 0.99 < found["GATv2Conv"]
    assert f"| {100 * found['GATConv']:.1f} | under 60 |" in publish.sections(tmp_path)["lookup"]


@pytest.mark.parametrize("factor", [1.01, float("nan")])
def test_a_contender_that_disagrees_is_refused(factor):
    with pytest.raises(inputs.BenchError, match="off by"):
        compare.check([torch.ones(3) * factor], [torch.ones(3)])


def test_the_sparse_projection_has_the_dense_gradient():
    x = torch.randn(9, 7) * (torch.rand(9, 7) < 0.3)
    x[-1] = x[:, -1] = 0
    weight, gradient = torch.randn(7, 4, requires_grad=True), torch.randn(9, 4)
    product = peer_model.project(peer_model.SparseFeatures(x), weight, 0.5, training=False)
    torch.testing.assert_close(product, x @ weight)
    torch.testing.assert_close(torch.autograd.grad(product, weight, gradient)[0], x.T @ gradient)


@pytest.mark.parametrize("normalize", ["rows", "standard"])
def test_the_peer_model_is_cugats_model(rings, tmp_path, normalize):
    file = tmp_path / "model.safetensors"
    arguments = ("--epochs", 30, "--heads", "4,2", "--normalize", normalize, "--save", file)
    arguments += ("--no-calibrate",)
    ours = json.loads(run(BUILD / "cugat", "train", rings, *arguments, "--json").stdout)
    data, saved = inputs.load(str(rings), "cpu", normalize), load_file(file)
    model = peer_model.PaperModel(24, 2, ours["recipe"]).eval().requires_grad_(False)
    for index, layer in enumerate(model.layers):
        own = {name.removeprefix(f"layers.{index}."): value for name, value in saved.items()}
        layer.weight.copy_(own["lin.weight"].T)
        layer.vectors.copy_(torch.cat([own["att_src"], own["att_dst"]]))
        layer.score_biases.copy_(torch.stack([own["att_src_bias"], own["att_dst_bias"]]))
        layer.bias.copy_(own["bias"].view_as(layer.bias))
    loss, _ = peer_model.judge(model(data.features, data.edges), data, data.test)
    assert float(loss) == pytest.approx(ours["runs"][0]["test_loss"], rel=1e-4)


def test_accuracy_trains_both_and_is_published(record_of, tmp_path):
    shared_data()
    sizes = ("--seeds", 2, "--peer-seeds", 2, "--epochs", 3)
    _, record = record_of(accuracy, "texas", "paper-cora-gcn", *sizes)
    texas, gcn = record["cases"]
    assert (texas["cugat"]["seeds"], texas["pyg"]["seeds"], "pyg" in gcn) == (2, 2, False)
    assert f"| {100 * texas['pyg']['mean']:.2f} ± " in publish.sections(tmp_path)["accuracy"]


def test_the_general_recipe_is_published_beside_trees(record_of, tmp_path, monkeypatch):
    shared_data()
    monkeypatch.setattr(accuracy.trees, "ROUNDS", 10)
    _, record = record_of(accuracy, "general-bitcoin", "--seeds", 1, "--epochs", 3)
    (case,) = record["cases"]
    assert case["metric"] == "ROC-AUC"
    assert 0.83 < case["trees"] < 0.92  # Without the ratings they stay under 0.8.
    assert f"| {100 * case['trees']:.2f} |" in publish.sections(tmp_path)["general"]


def test_bf16_is_published_beside_fp32(record_of, tmp_path):
    sets = ("fp32-paper-cora", "bf16-paper-cora")
    shared_data()
    cases = record_of(accuracy, *sets, "--seeds", 1, "--epochs", 20)[1]["cases"]
    cells = " | ".join(f"{100 * case['cugat']['mean']:.2f} (1)" for case in cases)
    sections = publish.sections(tmp_path)
    assert f"| paper-cora | accuracy | {cells} |" in sections["precision"]
    assert sections["accuracy"] == "Not measured.\n"


def test_the_ratings_are_published_beside_their_absence(record_of, tmp_path):
    shared_data()
    _, record = record_of(accuracy, "edges-none", "edges-rating", "--seeds", 1, "--epochs", 3)
    without, rated = record["cases"]
    assert (without["edge_features"], rated["edge_features"]) == ([], ["rating"])
    figures = (f"{100 * rated[part]['mean']:.2f} (1)" for part in ("validation", "cugat"))
    sections = publish.sections(tmp_path)
    assert f"| edges-rating | undirected | rating | {' | '.join(figures)} |" in sections["edges"]
    assert "edges-" not in sections["accuracy"]


def test_graphs_and_links_are_published_beside_their_baselines(record_of, tmp_path):
    shared_data()
    _, record = record_of(accuracy, "graphs-proteins", "links-cora", "--seeds", 1, "--epochs", 1)
    proteins, links = record["cases"]
    assert (proteins["metric"], proteins["cugat"]["seeds"]) == ("accuracy", 10)
    assert links["figures"]["ROC-AUC"] == links["cugat"]
    heuristic = links["baselines"]["adamic_adar"]
    assert 0.65 < heuristic["ROC-AUC"] < 0.8
    sections = publish.sections(tmp_path)
    assert "| graphs-proteins | accuracy |" in sections["readouts"]
    for figure in ("ROC-AUC", "MRR", "Recall@20"):
        row = rf"\| Cora \| {figure} \|.* {100 * heuristic[figure]:.2f} \|"
        assert re.search(row, sections["citations"])
    assert sections["accuracy"] == "Not measured.\n"


def test_the_trees_get_the_means_of_each_nodes_edges(tmp_path):
    (tmp_path / "nodes.csv").write_text("id\n02\n01\n03\n")
    (tmp_path / "edges.csv").write_text("source,target,w\n01,02,1\n01,02,2\n02,01,6\n")
    means = accuracy.trees.edge_means(tmp_path)
    assert means[:2].tolist() == [[1.5, 6, 3], [6, 1.5, 3]]
    assert np.isnan(means[2]).all()


def made_up_record(device, name, seconds):
    cases = [
        {"name": "epoch/cora", "contender": who, "seconds": time, "spread": 0.01, "peak_bytes": 1}
        for who, time in seconds.items()
    ]
    hardware = {"device": device, "device_name": name}
    return {"commit": "abc", "date": "2000-01-01", "hardware": hardware, "cases": cases}


def test_targets_take_the_fastest_peer_and_h100_rows_need_an_h100(tmp_path):
    def rows():
        publish.publish(tmp_path, docs)
        page = (tmp_path / "targets.md").read_text("utf-8")
        return dict(re.findall(r"^\| ((?:CPU|H100) \| .*?) \|.*\| (.*) \|$", page, re.MULTILINE))

    def add_gpu(name):
        figures = {"compare": made_up_record("cuda", name, {"cugat": 1, "tuned graph": 7})}
        (tmp_path / f"gpu-check-{name}.json").write_text(json.dumps({"figures": figures}))

    (docs := tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/benchmarks.md", docs)
    shutil.copy(RESULTS / "targets.md", tmp_path)
    (tmp_path / "README.md").write_text("<!-- headlines: from bench/publish.py -->\n<!-- end -->")
    seconds = {"cugat": 2, "stock": 90, "tuned": 50, "tuned dense": 41, "dgl": 30}
    cpu = made_up_record("cpu", "A CPU", seconds)
    (tmp_path / "compare-cpu.json").write_text(json.dumps(cpu))
    add_gpu("NVIDIA A100")
    assert {row: cell for row, cell in rows().items() if cell != "not measured"} == {
        "CPU | Cora epoch, against tuned PyG": "20.5 x",
        "CPU | Cora epoch, against DGL": "15.0 x",
    }
    assert "| 2 s | 30 s: DGL | 15.0 x |" in (tmp_path / "README.md").read_text("utf-8")
    summary = (docs / "benchmarks.md").read_text("utf-8")
    assert "| 2 s | 30 s: DGL | 15.0 x | 1 B / 1 B |" in summary
    assert "| CPU | Cora epoch, against tuned PyG | 45 x | 20.5 x |" in summary  # It is missed.
    assert "15.0 x as fast as" in (docs / "images/benchmarks.svg").read_text("utf-8")
    add_gpu("NVIDIA H100 80GB HBM3")
    assert rows()["H100 | Cora epoch, against PyG in a CUDA graph"] == "7.0 x"
    assert "GPU: NVIDIA A100" in (docs / "images/benchmarks.svg").read_text("utf-8")


def test_a_run_of_some_cases_keeps_the_others_and_their_commit(tmp_path):
    path = tmp_path / "compare-cpu.json"
    first = made_up_record("cpu", "A CPU", {"cugat": 2, "tuned": 50})
    first["cases"].append(first["cases"][0] | {"name": "other"})
    records.write(path, first)
    second = made_up_record("cpu", "A CPU", {"cugat": 1}) | {"commit": "def"}
    records.write(path, records.joined(second, records.cases_in(path)))
    assert publish.sections(tmp_path)["compare"].splitlines()[4:] == [
        "| epoch/cora | cugat | 1 s ± 1% | 1 B |  |",
        "| other | cugat | 2 s ± 1% | 1 B | commit abc |",
    ]


@pytest.mark.parametrize(
    ("target", "measured", "missed"),
    [
        ("45 x", "34.1 x", True),
        ("45 x", "54.8 x", False),
        ("45 x", "54.8 x (AMD), 44.0 x (Intel)", True),
        ("at most 1.5 x", "1.5 x", True),
        ("under 1 GB", "715 MB", False),
        ("at most 50 µs", "1.2 ms", True),
        ("70%", "62%", True),
        ("at most 0.86", "0.866", True),
        ("0.73", "0.741", False),
        ("near 1 x", "1.0 x", False),
        ("fits", "9 GB", False),
        ("5 x", "not measured", False),
    ],
)
def test_a_missed_target_is_known_by_its_figures(target, measured, missed):
    assert targets.is_missed(target, measured) == missed


def test_a_mask_for_each_head_is_published_once_it_is_recorded(tmp_path):
    def table_with(name, mean):
        case = {"name": name, "metric": "accuracy", "most_epochs": None}
        case["cugat"] = {"seeds": 100, "mean": mean, "deviation": 0.01}
        record = made_up_record("cpu", "A CPU", {}) | {"cases": [case]}
        records.write(tmp_path / f"accuracy-{name}.json", record)
        assert name in accuracy.TRIALS
        return publish.sections(tmp_path)["paper"]

    assert "--mask-per-head" not in table_with("paper-cora", 0.5)
    table = table_with("paper-cora-mask-per-head", 0.6)
    assert "| cugat | With `--mask-per-head` | The paper |" in table
    assert "| Cora | 50.00 ± 1.00 (100) | 60.00 ± 1.00 (100) | 83.0 ± 0.7 |" in table


PAGES = [ROOT / "README.md", ROOT / "docs/benchmarks.md", *sorted(RESULTS.glob("*.md"))]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_the_page_is_what_the_records_give(path):
    page = path.read_text("utf-8")
    assert publish.fill(page, RESULTS) == page, "run bench/publish.py"


def test_every_table_is_on_a_page():
    text = "".join(path.read_text("utf-8") for path in PAGES)
    assert set(re.findall(r"<!-- (\w+): from", text)) == set(publish.sections(RESULTS))
