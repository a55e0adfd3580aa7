"""A failure is one line that names the cause, and changes no file."""

import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from cli_support import Graph, shared, snapshot


@pytest.fixture
def fails(cugat, data, model):
    shutil.copytree(data, "data")
    shutil.copy(model, "model")
    Path("earlier").write_text("an earlier result")

    def check(*words, program=cugat, **options):
        before = snapshot()
        line = program.error(*words, **options)
        assert snapshot() == before
        return line

    return check


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_truncated_model(fails, kept):
    Path("cut.safetensors").write_bytes(Path("model").read_bytes()[:kept])
    line = fails("predict", "data", "--model", "cut.safetensors", "--output", "earlier")
    assert "cut.safetensors" in line


@pytest.mark.parametrize("flag", ["--init", "--resume"])
@pytest.mark.parametrize("file", ["data/nodes.csv", "data", "absent"])
def test_foreign_file(fails, flag, file):
    assert file in fails("train", "data", flag, file, "--save", "earlier")


def test_a_model_is_not_data_or_a_checkpoint(fails):
    assert "model" in fails("train", "model", "--save", "earlier")
    assert "checkpoint" in fails("train", "data", "--resume", "model", "--save", "earlier")


def test_truncated_pickle(fails):
    Path("cut").mkdir()
    for file in shared("planetoid").glob("ind.cora.*"):
        Path("cut", file.name).write_bytes(
            file.read_bytes()[: 1000 if file.suffix == ".tx" else None]
        )
    assert "ind.cora.tx" in fails("train", "cut", "--save", "earlier")


def test_a_name_with_no_copy_says_which_files_to_put_where(fails, tmp_path):
    line = fails("train", "pubmed", env={"CUGAT_DATA": str(tmp_path)})
    assert "ind.pubmed." in line
    assert str(tmp_path / "planetoid") in line


def test_a_model_that_does_not_fit(fails):
    line = fails("predict", "synthetic", "--model", "model", "--output", "earlier")
    assert "4" in line and "300" in line
    line = fails("train", "synthetic", "--init", "model", "--save", "earlier")
    assert "no node of the data has one of the model's classes, 'blue'" in line
    assert "'c'" in fails("predict", Graph().without("c").write("other"), "--model", "model")


def test_bad_cell(fails):
    graph = Graph()
    graph.columns["b"][5] = "tall"
    line = fails("train", graph.write("other"), "--save", "earlier")
    assert all(part in line for part in ("nodes.csv", "line 7", "'b'", "'tall'"))


def test_no_labels(fails):
    assert "label" in fails("train", Graph().without("label").write("other"), "--save", "earlier")


def test_cuda_without_a_gpu(fails):
    words = ("train", "data", "--device", "cuda", "--save", "earlier")
    assert "GPU" in fails(*words, env={"CUDA_VISIBLE_DEVICES": ""})


def test_a_job_too_large_for_the_host(fails):
    line = fails("train", "synthetic", "--hidden", "30000,30000", "--save", "earlier")
    assert "bytes" in line and "free" in line


def test_a_job_too_large_for_the_device(fails, emulated):
    words = ("train", "synthetic", "--save", "earlier")
    line = fails(*words, program=emulated, env={"CUGAT_EMULATED_MEMORY": "500000"})
    assert "bytes" in line and "free" in line


def test_a_loss_that_is_not_finite(fails, either):
    line = fails(
        "train", "data", "--lr", "1e30", "--epochs", 9, "--save", "earlier", program=either
    )
    assert "loss" in line and "epoch" in line


@pytest.mark.parametrize("flag", ["--save", "--checkpoint", "--report"])
def test_a_full_disk(fails, flag):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    line = fails(
        "train", "data", "--epochs", 1, flag, "earlier", stdout=subprocess.DEVNULL, preexec_fn=limit
    )
    assert "cannot write earlier" in line


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train data --save absent/model", "absent/model"),
        ("train data --save data", "data"),
        ("train data --save data/nodes.csv", "overwrite"),
        ("train data/nodes.csv --report ./data/edges.csv", "overwrite"),
        ("train data --save earlier --report ./earlier", "--save"),
        ("train data --report earlier --report-node nobody", "'nobody'"),
        ("train data --runs 2 --checkpoint earlier", "run"),
        ("predict data --model model --output data/nodes.csv", "overwrite"),
        ("predict data --model model --logits model", "--model"),
        ("predict data --model model --output earlier --logits absent/out.npy", "absent/out.npy"),
    ],
)
def test_outputs_are_checked_before_the_work(fails, line, cause):
    assert cause in fails(*line.split())


def test_standard_output_is_full(fails):
    with open("/dev/full", "w") as full:
        assert "standard output" in fails("info", "data", stdout=full)


def test_messages_cannot_steer_a_terminal(fails):
    line = fails("info", "a\x1b[2Jb\nc")
    assert "a?[2Jb?c" in line
