"""The release's model files and checkpoints give the release's results."""

import numpy as np
import pytest
from cli_support import read_tensors
from release_support import FIXTURES, assert_holds, assert_logits, metadata_of, record

FILES, RESUMED = record("files"), record("resumed")


def corrected(expected, actual):
    """The release pooled several targets in one R^2, which hid the smaller ones' errors.

    It is now the mean of each target's own. The loss, from which the pooled figure follows, stays.
    """
    expected = dict(expected)
    for part in ("train", "val", "test"):
        if len(each := actual.get(f"{part}_r2_each", [])) > 1 and f"{part}_metric" in expected:
            expected[f"{part}_metric"] = float(np.mean(each))
    return expected


@pytest.mark.parametrize("stem", FILES)
def test_a_file_predicts_as_it_did(each_device, stem):
    data, model = FIXTURES / "data" / FILES[stem]["data"], FIXTURES / f"{stem}.safetensors"
    result = each_device.json("predict", data, "--model", model, "--logits", "logits.npy")
    assert_logits(np.load("logits.npy"), stem, 1e-5)
    assert_holds(result, corrected(FILES[stem]["metrics"], result), 1e-4)


@pytest.mark.parametrize("stem", [stem for stem in FILES if "state-dict" not in stem])
def test_a_file_is_read_whole(cpu, stem):
    data, model = FIXTURES / "data" / FILES[stem]["data"], FIXTURES / f"{stem}.safetensors"
    cpu("train", data, "--init", model, "--epochs", 0, "--save", "again")
    before, after = read_tensors(model), read_tensors("again")
    assert sorted(after) == sorted(name for name in before if not name.startswith("checkpoint."))
    for name, tensor in after.items():
        assert np.array_equal(tensor, before[name]), name
    assert_holds(metadata_of("again")["cugat_model"], metadata_of(model)["cugat_model"])


@pytest.mark.parametrize("stem", RESUMED)
def test_a_checkpoint_resumes_as_it_did(each_device, stem):
    expected = RESUMED[stem]
    data, epochs = FIXTURES / "data" / expected["data"], expected["recipe"]["epochs"]
    state = FIXTURES / f"{stem}.safetensors"
    result = each_device.json(
        "train", data, "--resume", state, "--epochs", epochs, "--save", "last"
    )
    assert_holds(result["recipe"], expected["recipe"])
    assert_holds(result["runs"], [corrected(expected["run"], result["runs"][0])], 1e-4)
    each_device("predict", data, "--model", "last", "--logits", "logits.npy")
    assert_logits(np.load("logits.npy"), f"{stem}-resumed", 1e-4)
