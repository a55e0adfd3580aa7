"""Each release's models, checkpoints and converted folders give that release's results."""

import numpy as np
import pytest
from cli_support import read_tensors
from release_support import RELEASES, assert_holds, assert_logits, entries, metadata_of, record


def corrected(expected, actual):
    """The first release pooled several targets in one R^2, which hid the smaller ones' errors.

    It is now the mean of each target's own. The loss, from which the pooled figure follows, stays.
    The second mixed in the links to nodes with no training link, which flattered its scores.
    Its headline for links was the ROC-AUC, which now has only its own key.
    """
    expected = dict(expected)
    if "test_lists" in actual:
        for key in ("metric", "val_metric", "test_metric"):
            value = expected.pop(key, None)
            assert key == "metric" or value == expected.get(key.replace("metric", "roc_auc"))
    if "val_unseen_links" in actual or "test_unseen_links" in actual:
        return {
            key: value for key, value in expected.items() if not key.startswith(("val", "test"))
        }
    for part in ("train", "val", "test"):
        if len(each := actual.get(f"{part}_r2_each", [])) > 1 and f"{part}_metric" in expected:
            expected[f"{part}_metric"] = float(np.mean(each))
    return expected


def data_of(stem, entry):
    return stem.parents[1] / "data" / entry["data"]


def assert_predicts(program, data, stem, entry):
    output = entry.get("output", "--logits")
    result = program.json("predict", data, "--model", f"{stem}.safetensors", output, "out.npy")
    assert_logits(np.load("out.npy"), stem, 1e-5)
    expected = corrected(entry["metrics"], result)
    if entry["data"].startswith("bare"):  # Its equal nodes tie, and rounding decides their order.
        expected = {key: value for key, value in expected.items() if "precision" not in key}
    assert_holds(result, expected, 1e-4)


@pytest.mark.parametrize(("stem", "entry"), entries("files"))
def test_a_file_predicts_as_it_did(each_device, stem, entry):
    assert_predicts(each_device, data_of(stem, entry), stem, entry)


@pytest.mark.parametrize(
    ("stem", "entry"), [each for each in entries("files") if "state-dict" not in each.id]
)
def test_a_file_is_read_whole(cpu, stem, entry):
    data, model = data_of(stem, entry), f"{stem}.safetensors"
    cpu("train", data, "--init", model, "--epochs", 0, "--save", "again")
    before, after = read_tensors(model), read_tensors("again")
    assert sorted(after) == sorted(name for name in before if not name.startswith("checkpoint."))
    for name, tensor in after.items():
        assert np.array_equal(tensor, before[name]), name
    assert_holds(metadata_of("again")["cugat_model"], metadata_of(model)["cugat_model"])
    output = entry.get("output", "--logits")
    cpu("predict", data, "--model", "again", "--no-all-edges", output, "out.npy")
    assert_logits(np.load("out.npy"), stem, 1e-5)


@pytest.mark.parametrize(("stem", "entry"), entries("resumed"))
def test_a_checkpoint_resumes_as_it_did(each_device, stem, entry):
    data, epochs = data_of(stem, entry), entry["recipe"]["epochs"]
    train = ("train", data, "--no-baselines", "--resume")
    # By way of a checkpoint of this build, which must carry on what the old one held.
    first = ("--epochs", epochs - 2, "--checkpoint", "between")
    each_device(*train, f"{stem}.safetensors", *first, env={"CUGAT_VARIANTS": "cublas_products"})
    result = each_device.json(*train, "between", "--epochs", epochs, "--save", "last")
    assert "cublas_products" not in result.get("variants", "")
    assert_holds(result["recipe"], entry["recipe"])
    assert_holds(result["runs"], [corrected(entry["run"], result["runs"][0])], 1e-4)
    output = "--embeddings" if result["level"] == "links" else "--logits"
    each_device("predict", data, "--model", "last", output, "out.npy")
    assert_logits(np.load("out.npy"), f"{stem}-resumed", 1e-4)


@pytest.mark.parametrize("name", record("folders", RELEASES[1]))
def test_a_converted_folder_opens_whole(cpu, name):
    release = RELEASES[1]
    folder, entry = release / "data" / name, record("folders", release)[name]
    assert_holds(cpu.json("info", folder), entry["info"])
    assert_predicts(cpu, folder, release / entry["model"], record("files", release)[entry["model"]])
    assert cpu.json("train", folder, "--epochs", 2, "--no-baselines")["test_metric_mean"] >= 0
