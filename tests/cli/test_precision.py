"""--precision. tests/model/precision_test.cpp checks its numbers."""

import pytest

SMALL = ("train", "synthetic", "--depth", 1, "--width", 8, "--heads", 1, "--no-baselines")


def losses(result):
    return result["runs"][0]["history"]["train_loss"]


def test_bf16_trains_nearly_as_fp32_and_a_resumed_run_keeps_it(cugat, tmp_path):
    exact = losses(cugat.json(*SMALL, "--epochs", 4))
    rounded = losses(cugat.json(*SMALL, "--epochs", 4, "--precision", "bf16"))
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=1e-2)

    run = tmp_path / "run"
    cugat(*SMALL, "--epochs", 2, "--precision", "bf16", "--checkpoint", run)
    resume = ("train", "synthetic", "--resume", run, "--epochs", 4, "--no-baselines")
    assert losses(cugat.json(*resume)) == rounded
    assert "precision" in cugat.error(*resume, "--precision", "fp32")


def test_fp16_is_refused_with_the_choices(cugat):
    assert "bf16" in cugat.error(*SMALL, "--precision", "fp16", status=2)
